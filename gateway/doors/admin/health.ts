import { Hono } from 'hono'
import type { App } from '../../http/listener.ts'
import { messageOf } from '../../model/errors.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Store } from '../../store/store.ts'
import { VERSION } from '../../version.ts'

/**
 * `/healthz` answers 200 while the process runs. `/readyz` answers 503 when it would have to refuse every call.
 * One failing upstream or issuer leaves it ready, since the others still work. Both say what is wrong.
 */
export function healthRoutes(runtime: Runtime, isDraining: () => boolean): App {
  const app: App = new Hono()
  return app
    .get('/healthz', async (c) => c.json(await report(runtime, isDraining())))
    .get('/readyz', async (c) => {
      const health = await report(runtime, isDraining())
      return c.json(health, health.ready ? 200 : 503)
    })
}

async function report(runtime: Runtime, draining: boolean): Promise<{ ready: boolean } & Record<string, unknown>> {
  const now = runtime.current()
  const { error, restart_needed } = runtime.status
  const store = await storeHealth(now.store)
  const log = now.decisionLog.check()
  const issuers = [...now.issuers].map(
    ([name, source]) => [name, { keys: source.keys().length, error: source.error() }] as const,
  )
  const upstreams = [...now.upstreams].map(
    ([name, it]) => [name, { ...it.connection.health, changed_tools: it.changedTools() }] as const,
  )
  const policy = now.policy?.status()
  const ready = !draining && store.status !== 'failing' && !log && issuers.some(([, { keys }]) => keys > 0)
  const degraded =
    error ||
    store.error ||
    now.decisionLog.problem ||
    now.decisionLog.upload?.error ||
    policy?.error ||
    issuers.some(([, it]) => it.error) ||
    upstreams.some(([, it]) => it.status === 'failing' || it.changed_tools)
  return {
    status: draining ? 'draining' : !ready ? 'failing' : degraded ? 'degraded' : 'ok',
    ready,
    version: VERSION,
    config: { ...statusOf(error), restart_needed },
    store,
    decision_log: { ...statusOf(log), warning: now.decisionLog.problem, upload_error: now.decisionLog.upload?.error },
    policy,
    issuers: Object.fromEntries(issuers),
    upstreams: Object.fromEntries(upstreams),
  }
}

/** A full store leaves the gateway ready, since calls that need no new state pass, and runs can still be stopped. */
async function storeHealth(store: Store): Promise<{ status: 'ok' | 'full' | 'failing'; error?: string }> {
  try {
    const [why] = await Promise.all([store.whyFull?.(), store.read('health', ['ping'])])
    return why ? { status: 'full', error: `The store is full: ${why}` } : { status: 'ok' }
  } catch (error) {
    return statusOf(messageOf(error))
  }
}

function statusOf(error: string | undefined): { status: 'ok' | 'failing'; error?: string } {
  return { status: error ? 'failing' : 'ok', error }
}
