import { DecisionLog } from './audit/decision-log.ts'
import { Masker } from './audit/masker.ts'
import type { Sink } from './audit/sink.ts'
import { Authenticator } from './caller/authenticator.ts'
import { openIssuer } from './caller/issuer.ts'
import { fixedKeys, type KeySource } from './caller/key-set.ts'
import { credentialsOf } from './config/credentials.ts'
import type { Config } from './config/schema.ts'
import { Authorizer } from './decide/authorizer.ts'
import { Policies } from './decide/policies.ts'
import type { Clock, Logger } from './model/runtime.ts'
import type { PolicySource } from './policy/operator-policy.ts'
import { StockPolicy } from './policy/stock.ts'
import { Approvals } from './runs/approvals.ts'
import { Runs } from './runs/runs.ts'
import type { Store } from './store/store.ts'
import { GATEWAY_ISSUER } from './token/claims.ts'
import type { SigningKey } from './token/keys.ts'
import { Upstream } from './upstream/connection.ts'
import { VERSION } from './version.ts'

export interface PolicyMeters {
  evaluated(seconds: number): void
  reloaded(result: 'ok' | 'failed'): void
}

export interface CoreOptions {
  store: Store
  sink: Pick<Sink, 'write'>
  signingKeys: SigningKey[]
  adminToken?: string
  onPolicyReload?: () => void
  meters?: PolicyMeters
  clock: Clock
  log: Logger
}

/** Everything that decides, with no listener. Commands use it too, on a store and a log that they throw away. */
export interface Core {
  authenticator: Authenticator
  authorizer: Authorizer
  runs: Runs
  approvals: Approvals
  decisionLog: DecisionLog
  masker: Masker
  issuers: Map<string, KeySource>
  upstreams: Map<string, Upstream>
  policy?: PolicySource
  close(): Promise<void>
}

export async function openCore(config: Config, options: CoreOptions): Promise<Core> {
  const { store, sink, clock, log, meters, adminToken = '' } = options
  // First, because a bad policy is fatal.
  const policy = config.policy && (await openPolicy(config.policy, options))
  const issuers = new Map(
    await Promise.all(config.issuers.map(async (it) => [it.issuer, await openIssuer(it, clock, log)] as const)),
  )
  const ownKeys = fixedKeys(options.signingKeys.map(({ publicJwk }) => publicJwk))
  const authenticator = new Authenticator({
    audience: config.audience,
    issuers: new Map([...issuers, [GATEWAY_ISSUER, ownKeys]]),
    clock,
  })

  const masker = new Masker(config.decision_log.arguments, [
    ...credentialsOf(config),
    ...(adminToken.length >= 8 ? [adminToken] : []),
  ])
  const decisionLog = new DecisionLog({ sink, version: VERSION, clock, log })
  const runs = new Runs(store, { limits: config, retention: config.run_retention }, clock)
  const approvals = new Approvals(store, runs, config.approvals.ttl, clock)
  const policies = new Policies(new StockPolicy(config), policy, config, (seconds) => meters?.evaluated(seconds))
  const authorizer = new Authorizer({ policies, runs, approvals, masker, decisionLog, clock, log })

  const upstreamParts = {
    maxResponseBytes: config.limits.max_response,
    version: VERSION,
    mask: (text: string) => masker.text(text),
    clock,
    log,
  }
  const upstreams = new Map(
    Object.entries(config.upstreams).map(([name, it]) => [name, new Upstream(name, it, upstreamParts)]),
  )
  const close = async (): Promise<void> => {
    await Promise.all([policy, ...issuers.values(), ...upstreams.values()].map((it) => it?.close()))
  }
  return { authenticator, authorizer, runs, approvals, decisionLog, masker, issuers, upstreams, policy, close }
}

async function openPolicy(
  settings: NonNullable<Config['policy']>,
  { log, meters, onPolicyReload }: CoreOptions,
): Promise<PolicySource> {
  // Loaded on demand, because its libraries are large.
  const { openPolicySource } = await import('./policy/operator/source.ts')
  return openPolicySource(settings, {
    onReload() {
      meters?.reloaded('ok')
      onPolicyReload?.()
    },
    log: {
      info: (fields, message) => log.info(fields, message),
      warn: (fields, message) => log.warn(fields, message),
      // A source logs one error for each version that it cannot load, and no other.
      error(fields, message) {
        meters?.reloaded('failed')
        log.error(fields, message)
      },
    },
  })
}
