import { isDeepStrictEqual } from 'node:util'
import type { DecisionLog } from '../audit/decision-log.ts'
import { Masker } from '../audit/masker.ts'
import { Authenticator } from '../caller/authenticator.ts'
import type { Caller } from '../caller/caller.ts'
import { type IssuerSettings, openIssuer } from '../caller/issuer.ts'
import { fixedKeys, type KeySource } from '../caller/key-set.ts'
import { credentialsOf } from '../config/credentials.ts'
import type { Config } from '../config/schema.ts'
import type { Credentials } from '../credentials/credentials.ts'
import { admit, type Deciding, refuse } from '../decide/admit.ts'
import type { Call } from '../decide/call.ts'
import type { Events } from '../decide/events.ts'
import { Policies } from '../decide/policies.ts'
import { Recorder } from '../decide/recorder.ts'
import { openScreen, type ScreeningParts } from '../decide/screening.ts'
import { isLoopback } from '../http/headers.ts'
import type { Action, UnreadAction } from '../model/action.ts'
import type { Decision, Reason } from '../model/decision.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import type { PolicySource } from '../policy/operator-policy.ts'
import { StockPolicy } from '../policy/stock.ts'
import { Approvals } from '../runs/approvals.ts'
import { RunDirectory } from '../runs/directory.ts'
import { Runs } from '../runs/runs.ts'
import type { Store } from '../store/store.ts'
import { GATEWAY_ISSUER } from '../token/claims.ts'
import type { SigningKey } from '../token/keys.ts'
import { Connection } from '../upstream/connection.ts'
import { needsCredential } from '../upstream/credential.ts'
import { Upstream } from '../upstream/upstream.ts'
import type { ApprovalWatch } from './approval-watch.ts'
import type { CredentialKeeper } from './credential-keeper.ts'
import type { OpenStreams } from './open-streams.ts'

/** What every snapshot shares, because it survives a reload. */
export interface Resources {
  store: Store
  decisionLog: DecisionLog
  events: Events
  streams: OpenStreams
  approvalWatch: ApprovalWatch
  /** The first signs, and all verify. */
  signingKeys: [SigningKey, ...SigningKey[]]
  /** Masks with the credentials of the snapshot that is current. */
  mask(text: string): string
  /** The main listener's address. It is empty until that listens, and in a command. */
  ownUrl(): string
  clock: Clock
  log: Logger
}

/** One configuration, ready to serve. It never changes, and a call keeps the one that it began with. */
export interface Snapshot extends Resources, Deciding, ScreeningParts {
  config: Config
  /** The keys of each issuer and identity provider. */
  issuers: ReadonlyMap<string, KeySource>
  upstreams: ReadonlyMap<string, Upstream>
  policy?: PolicySource
  directory: RunDirectory
  /** Both are absent until an upstream needs more than fixed `headers` and `env`. */
  credentials?: Credentials
  credentialKeeper?: CredentialKeeper
  /** Where clients reach the gateway, with no slash at its end. Only its operator knows that of one that is exposed. */
  publicUrl(): string | undefined
  /** Throws `invalid-token`. `upstream` is that of an MCP route. */
  authenticate(token: string, upstream?: string): Promise<Caller>
  admit(caller: Caller, action: Action): Promise<Call>
  refuse(caller: Caller | undefined, action: Action | UnreadAction, why: Reason): Promise<Decision>
}

/** Credentials that a reload replaced stay masked, up to this many, the latest first. */
const MAX_OLD_CREDENTIALS = 1000

/** Takes over from `previous` each policy, issuer and connection whose settings are the same, and opens the others. */
export async function openSnapshot(config: Config, resources: Resources, previous?: Snapshot): Promise<Snapshot> {
  const { store, events, clock, log } = resources
  const stock = new StockPolicy(config)
  const [pinsOf, screen] = [await openPins(config), await openScreen(config.results)]
  const credentialKeeper = previous?.credentialKeeper ?? (await openCredentials(config, resources))
  const { policy, issuers } = await openSources(config, resources, previous).catch(async (error: unknown) => {
    // A refused configuration is tried again every few seconds, so it must leave no store open.
    if (credentialKeeper !== previous?.credentialKeeper) await credentialKeeper?.close()
    throw error
  })
  // A shorter token would match ordinary text too often to be masked wherever it appears.
  const adminToken = config.admin.token?.match(/.{8,}/) ?? []
  const credentials = [
    ...credentialsOf(config),
    ...adminToken,
    ...(previous?.masker.literals.slice(0, MAX_OLD_CREDENTIALS) ?? []),
  ]
  const masker = new Masker(config.decision_log.arguments, [...new Set(credentials)])
  const ownKeys = fixedKeys(resources.signingKeys.map(({ publicJwk }) => publicJwk))
  const trusted = new Map([...issuers, [GATEWAY_ISSUER, ownKeys]])
  const publicUrl = (): string | undefined =>
    config.oauth?.public_url ?? ((isLoopback(config.listen.host) && resources.ownUrl()) || undefined)
  const authenticator = new Authenticator({
    audience: config.audience,
    issuers: trusted,
    settings: config,
    publicUrl,
    masker,
    clock,
  })
  const runs = new Runs(store, { limits: config, retention: config.run_retention }, clock)
  const upstreams = Object.entries(config.upstreams).map(([name, settings]) => {
    const kept = previous?.upstreams.get(name)?.connection
    const limit = config.limits.max_response
    const connection = kept?.serves(settings) ? kept : new Connection(name, settings, limit, resources)
    return [name, new Upstream(settings, connection, pinsOf?.(name))] as const
  })
  const now: Snapshot = {
    ...resources,
    credentialKeeper,
    credentials: credentialKeeper?.credentials(config),
    config,
    issuers,
    upstreams: new Map(upstreams),
    policy,
    policies: new Policies(stock, policy, config, (seconds) => events.emit('evaluated', seconds)),
    masker,
    screen,
    recorder: new Recorder({ ...resources, masker, log }, config.decision_log),
    runs,
    approvals: new Approvals(store, runs, config.approvals.ttl, clock, resources.approvalWatch),
    directory: new RunDirectory(store, config, clock),
    publicUrl,
    authenticate: (token, upstream) => authenticator.authenticate(token, upstream),
    admit: (caller, action) => admit(now, caller, action),
    refuse: (caller, action, why) => refuse(now, caller, action, why),
  }
  for (const upstream of now.upstreams.values())
    upstream.connection.ownCredential = now.credentials?.forHealth(upstream)
  return now
}

async function openPins({ pins }: Config): Promise<((upstream: string) => (tool: object) => boolean) | undefined> {
  if (!pins) return undefined
  const { readLock, pinnedAmong } = await import('../upstream/pins.ts')
  const lock = readLock(pins.file)
  return (upstream) => pinnedAmong(lock.get(upstream))
}

async function openCredentials(
  { upstreams, credentials }: Config,
  resources: Resources,
): Promise<CredentialKeeper | undefined> {
  if (!Object.values(upstreams).some(needsCredential)) return undefined
  const { CredentialKeeper } = await import('./credential-keeper.ts')
  return CredentialKeeper.open(credentials?.state_dir, resources)
}

type Sources = Pick<Snapshot, 'policy' | 'issuers'>

/** Closes the policy and the key sources of `old` that `next` has not taken over. */
export async function closeSources(old: Sources, next?: Sources): Promise<void> {
  const kept = new Set([next?.policy, ...(next?.issuers.values() ?? [])])
  await Promise.all([old.policy, ...old.issuers.values()].map((it) => kept.has(it) || it?.close()))
}

async function openSources(config: Config, resources: Resources, previous?: Snapshot): Promise<Sources> {
  const samePolicy = isDeepStrictEqual(config.policy, previous?.config.policy)
  const policy = samePolicy ? previous?.policy : config.policy && (await openPolicy(config.policy, resources))
  const issuers = new Map<string, KeySource>()
  const results = await Promise.allSettled(
    allIssuers(config).map(async (settings) => {
      const same = previous && allIssuers(previous.config).some((it) => isDeepStrictEqual(it, settings))
      const kept = same ? previous?.issuers.get(settings.issuer) : undefined
      return [settings.issuer, kept ?? (await openIssuer(settings, resources.clock, resources.log))] as const
    }),
  )
  for (const result of results) if (result.status === 'fulfilled') issuers.set(...result.value)
  const failed = results.find((result) => result.status === 'rejected')
  if (!failed) return { policy, issuers }
  await closeSources({ policy, issuers }, previous)
  throw failed.reason
}

function allIssuers(config: Config): IssuerSettings[] {
  return [...config.issuers, ...config.identity_providers]
}

async function openPolicy(settings: NonNullable<Config['policy']>, resources: Resources): Promise<PolicySource> {
  const { events, streams, log } = resources
  // It is loaded on demand, because its libraries are large.
  const { openPolicySource } = await import('../policy/operator/source.ts')
  return openPolicySource(settings, {
    onReload() {
      events.emit('reloaded', 'policy', 'ok')
      streams.toolsChanged()
    },
    log: {
      info: (fields, message) => log.info(fields, message),
      warn: (fields, message) => log.warn(fields, message),
      // A source logs one error for each version that it cannot load, and no other.
      error(fields, message) {
        events.emit('reloaded', 'policy', 'failed')
        log.error(fields, message)
      },
    },
  })
}
