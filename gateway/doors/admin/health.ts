import { Hono } from 'hono'
import type { DecisionLog } from '../../audit/decision-log.ts'
import type { KeySource } from '../../caller/key-set.ts'
import type { App } from '../../http/listener.ts'
import { messageOf } from '../../model/errors.ts'
import type { PolicySource } from '../../policy/operator-policy.ts'
import type { Store } from '../../store/store.ts'
import type { Upstream } from '../../upstream/connection.ts'

export interface HealthParts {
  store: Store
  decisionLog: DecisionLog
  issuers: ReadonlyMap<string, KeySource>
  upstreams: ReadonlyMap<string, Upstream>
  policy?: PolicySource
  version: string
  isDraining(): boolean
}

/**
 * `/healthz` answers 200 while the process runs. `/readyz` answers 503 when it would have to refuse every call.
 * One failing upstream or issuer leaves it ready, since the others still work. Both say what is wrong.
 */
export function healthRoutes(parts: HealthParts): App {
  const app: App = new Hono()
  return app
    .get('/healthz', async (c) => c.json(await report(parts)))
    .get('/readyz', async (c) => {
      const health = await report(parts)
      return c.json(health, health.ready ? 200 : 503)
    })
}

async function report(parts: HealthParts): Promise<{ ready: boolean } & Record<string, unknown>> {
  const store = await parts.store.read('health', ['ping']).then(() => undefined, messageOf)
  const log = parts.decisionLog.check()
  const issuers = [...parts.issuers].map(
    ([name, source]) => [name, { keys: source.keys().length, error: source.error() }] as const,
  )
  const upstreams = [...parts.upstreams].map(([name, { health }]) => [name, health] as const)
  const policy = parts.policy?.status()
  const draining = parts.isDraining()
  const ready = !draining && !store && !log && issuers.some(([, { keys }]) => keys > 0)
  const degraded =
    policy?.error || issuers.some(([, it]) => it.error) || upstreams.some(([, it]) => it.status === 'failing')
  return {
    status: draining ? 'draining' : !ready ? 'failing' : degraded ? 'degraded' : 'ok',
    ready,
    version: parts.version,
    store: statusOf(store),
    decision_log: statusOf(log),
    policy,
    issuers: Object.fromEntries(issuers),
    upstreams: Object.fromEntries(upstreams),
  }
}

function statusOf(error: string | undefined): { status: 'ok' | 'failing'; error?: string } {
  return { status: error ? 'failing' : 'ok', error }
}
