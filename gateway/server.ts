import { hkdfSync } from 'node:crypto'
import { join } from 'node:path'
import { Hono } from 'hono'
import { destination, pino } from 'pino'
import { LogKeeper } from './audit/keeper.ts'
import { Sink } from './audit/sink.ts'
import type { Config } from './config/schema.ts'
import { generatedAdminToken, generatedSigningKey, statePath } from './config/state-dir.ts'
import { openCore } from './core.ts'
import { consoleFiles } from './doors/admin/console-files.ts'
import { healthRoutes } from './doors/admin/health.ts'
import { metricsRoutes } from './doors/admin/metrics.ts'
import { adminRoutes } from './doors/admin/routes.ts'
import { viewRoutes } from './doors/admin/views/routes.ts'
import { apiDoor } from './doors/api/door.ts'
import { openHosts } from './doors/hooks/index.ts'
import { mcpDoor } from './doors/mcp/door.ts'
import { OpenStreams } from './doors/mcp/open-streams.ts'
import { Ownership } from './doors/mcp/ownership.ts'
import { SessionIds } from './doors/mcp/session-ids.ts'
import { type Address, type App, type Listener, type ListenerParts, listen } from './http/listener.ts'
import { messageOf, RemitError } from './model/errors.ts'
import type { Clock, Logger } from './model/runtime.ts'
import type { History } from './observe/history/history.ts'
import { Meters } from './observe/metrics/meters.ts'
import { RunDirectory } from './runs/directory.ts'
import type { RunEvents } from './runs/events.ts'
import type { Store } from './store/store.ts'
import type { SigningKey } from './token/keys.ts'
import { VERSION } from './version.ts'

export interface GatewayOptions {
  clock?: Clock
  /** In place of the one that the configuration names. The caller closes it. */
  store?: Store
  /** The operational log. By default, JSON lines on stderr. */
  log?: Logger
}

export interface Gateway {
  url: string
  adminUrl: string
  healthUrl?: string
  adminToken: string
  /** Opens the console already signed in. It holds the admin token, so show it only to the operator. */
  consoleUrl: string
  /** Follows a decision log that was renamed now, and not within the next second. */
  reopenLog(): void
  /** Stops listening, lets calls in flight finish within `drain_timeout`, and stops every stdio server. */
  close(): Promise<void>
}

/** Starts a gateway. It is listening when this resolves. */
export async function createGateway(config: Config, options: GatewayOptions = {}): Promise<Gateway> {
  const closers: (() => unknown)[] = []
  let closing: Promise<void> | undefined
  const closeAll = async (): Promise<void> => {
    for (const close of closers.toReversed()) await close()
  }
  try {
    const started = await start(
      config,
      options,
      (close) => closers.push(close),
      () => closing !== undefined,
    )
    return { ...started, close: () => (closing ??= closeAll()) }
  } catch (error) {
    await closeAll()
    throw error
  }
}

async function start(
  config: Config,
  { clock = Date.now, log = stderrLog(), store: given }: GatewayOptions,
  onClose: (close: () => unknown) => void,
  isDraining: () => boolean,
): Promise<Omit<Gateway, 'close'>> {
  const [signingKey = generatedSigningKey(config.state_dir), ...olderKeys] = config.signing_keys ?? []
  const signingKeys = [signingKey, ...olderKeys]
  const adminToken = config.admin.token ?? generatedAdminToken(config.state_dir)
  const sink = openSink(config.decision_log.file)
  onClose(() => sink.close())
  const meters = new Meters(Object.keys(config.upstreams))
  const store = meters.store(given ?? (await openStore(config, clock, log)))
  if (!given) onClose(() => store.close())

  let streams: OpenStreams | undefined
  const core = await openCore(config, {
    store,
    sink: meters.sink(sink),
    meters,
    signingKeys,
    adminToken,
    clock,
    log,
    onPolicyReload: () => streams?.toolsChanged(),
  })
  const keeper = new LogKeeper(config.decision_log, { ...core, sink, key: signingKey, clock, log })
  onClose(() => keeper.close())
  onClose(core.close)
  const history = await openHistory(config, meters, clock, log)
  if (history) core.decisionLog.listen((record, line) => history.logged(record, line))
  onClose(() => history?.close())
  const open = new OpenStreams(core.authorizer, core.authenticator)
  streams = open
  const events: RunEvents = { ended: (run) => open.sweep(run), regranted: (run) => open.toolsChanged(run) }
  const shared = {
    ...core,
    store,
    events,
    signingKey,
    settings: config,
    origins: config,
    limits: config.limits,
    clock,
    log,
  }
  const hosts = openHosts(shared)

  const doors = mount(
    mcpDoor({
      ...shared,
      streams,
      attribute: hosts.attribute,
      ownership: new Ownership(),
      sessionIds: new SessionIds(signingKeys.map(sessionKey)),
    }),
    apiDoor({
      ...shared,
      audience: config.audience,
      hosts: config.hosts,
      upstreamNames: new Set(core.upstreams.keys()),
    }),
    hosts.door,
  )
  const directory = new RunDirectory(store, config, clock)
  const health = mount(
    healthRoutes({ ...core, store, version: VERSION, isDraining }),
    metricsRoutes({ ...core, store, directory, meters, version: VERSION }),
  )
  const views = viewRoutes({ ...shared, directory, history, version: VERSION })
  const admin = adminRoutes({ ...shared, token: adminToken, directory, views })

  const serve = async (app: App, address: Address, key: string, more?: Partial<ListenerParts>): Promise<Listener> => {
    const listener = await listen(app, address, key, config, { log, ...more })
    onClose(listener.close)
    return listener
  }
  const main = await serve(doors, config.listen, 'listen', {
    onRefusal: ({ reason }) => core.authorizer.refuse(undefined, { kind: 'request' }, reason),
  })
  const adminUrl = (await serve(mount(health, admin, consoleFiles()), config.admin.listen, 'admin.listen')).url
  const healthUrl = config.health && (await serve(mount(health), config.health.listen, 'health.listen')).url
  onClose(() => {
    main.stop()
    return open.drain(config.drain_timeout * 1000)
  })
  for (const upstream of core.upstreams.values()) void upstream.watch()
  const consoleUrl = `${adminUrl}/console/#token=${encodeURIComponent(adminToken)}`
  return { url: main.url, adminUrl, healthUrl, adminToken, consoleUrl, reopenLog: () => keeper.tick() }
}

function mount(...parts: App[]): App {
  const app: App = new Hono()
  for (const part of parts) app.route('/', part)
  const message = 'No such route. MCP is at /mcp/<upstream>; health and /admin are on the admin listener.'
  return app.notFound((c) => c.json({ error: { code: 'not-found', message } }, 404))
}

// Each store is loaded on demand, so that a gateway pays only for the one that it uses.
async function openStore({ store, state_dir }: Config, clock: Clock, log: Logger): Promise<Store> {
  if (store.url)
    return (await import('./store/valkey.ts')).openValkey({ url: store.url, caFile: store.ca_file, clock, log })
  return (await import('./store/sqlite.ts')).openSqlite({
    path: statePath(state_dir, 'state.db'),
    maxBytes: store.max_size,
    clock,
  })
}

async function openHistory(config: Config, meters: Meters, clock: Clock, log: Logger): Promise<History | undefined> {
  if (!config.history.enabled) return undefined
  const { History } = await import('./observe/history/history.ts')
  return new History({
    path: join(config.state_dir, 'history.db'),
    maxBytes: config.history.max_size,
    retention: config.run_retention,
    onDropped: (count) => meters.droppedFromHistory(count),
    clock,
    log,
  })
}

function openSink(file: string | undefined): Sink {
  try {
    return new Sink(file)
  } catch (error) {
    throw new RemitError(
      'invalid-config',
      `decision_log.file: cannot open it (${messageOf(error)}). Name a writable file.`,
    )
  }
}

/** Derived from the signing key, so that gateways which share that accept each other's sessions. */
function sessionKey({ privateKey }: SigningKey): Buffer {
  return Buffer.from(
    hkdfSync('sha256', privateKey.export({ type: 'pkcs8', format: 'der' }), '', 'remit session ids', 32),
  )
}

function stderrLog(): Logger {
  const stream = destination({ dest: 2, sync: true }).on('error', () => {})
  return pino(
    { base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    stream,
  )
}
