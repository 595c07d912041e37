import { EventEmitter } from 'node:events'
import { join } from 'node:path'
import { Hono } from 'hono'
import { DecisionLog } from './audit/decision-log.ts'
import { LogKeeper } from './audit/keeper.ts'
import { Sink } from './audit/sink.ts'
import type { Config } from './config/schema.ts'
import { generatedAdminToken, generatedSigningKey, statePath } from './config/state-dir.ts'
import type { Events } from './decide/events.ts'
import { consoleFiles } from './doors/admin/console-files.ts'
import { healthRoutes } from './doors/admin/health.ts'
import { metricsRoutes } from './doors/admin/metrics.ts'
import { adminRoutes } from './doors/admin/routes.ts'
import { apiDoor } from './doors/api/door.ts'
import { browserDoor } from './doors/browser/door.ts'
import { fleetDoor } from './doors/fleet.ts'
import { hookDoor } from './doors/hooks/door.ts'
import { Tickets } from './doors/hooks/tickets.ts'
import { mcpDoor } from './doors/mcp/door.ts'
import { ownAddress } from './fleet/address.ts'
import { Fleet } from './fleet/fleet.ts'
import { type Address, type App, type Listener, type ListenerParts, listen } from './http/listener.ts'
import { messageOf, RemitError } from './model/errors.ts'
import type { Clock, Logger } from './model/runtime.ts'
import type { History } from './observe/history/history.ts'
import { Meters } from './observe/metrics/meters.ts'
import { stderrLog } from './observe/stderr-log.ts'
import { warnOfMistakes } from './runtime/config-checks.ts'
import { type ConfigSource, ConfigWatcher } from './runtime/config-watcher.ts'
import { startExporters } from './runtime/exporters.ts'
import { notifyOfApprovals } from './runtime/notifications.ts'
import { Runtime } from './runtime/runtime.ts'
import type { Resources } from './runtime/snapshot.ts'
import type { Store } from './store/store.ts'
import { VERSION } from './version.ts'

export interface GatewayOptions {
  clock?: Clock
  /** In place of the one that the configuration names. The caller closes it. */
  store?: Store
  /** The operational log. By default, JSON lines on stderr. */
  log?: Logger
  /** The file that the configuration came from. The gateway then follows its changes. */
  watch?: ConfigSource
  /** Where it emits what it decides, for a caller that wants to listen. */
  events?: Events
}

export interface Gateway {
  url: string
  adminUrl: string
  healthUrl?: string
  adminToken: string
  /** Opens the console already signed in. It holds the admin token, so show it only to the operator. */
  consoleUrl: string
  /** Serves another configuration, or reads the watched file now. If that rejects, the last good one still serves. */
  reload(config?: Config): Promise<void>
  /** Follows a decision log that was renamed now, and not within the next second. */
  reopenLog(): void
  /** Stops listening, lets calls in flight finish within `drain_timeout`, and stops every stdio server. */
  close(): Promise<void>
}

/** Starts a gateway. It is listening when this resolves. */
export async function createGateway(config: Config, options: GatewayOptions = {}): Promise<Gateway> {
  const closers: (() => unknown)[] = []
  let closing: Promise<void> | undefined
  try {
    const started = await start(
      config,
      options,
      (close) => closers.push(close),
      () => closing !== undefined,
    )
    return { ...started, close: () => (closing ??= closeAll(closers)) }
  } catch (error) {
    await closeAll(closers).catch(() => {})
    throw error
  }
}

/** Runs every closer, the last first, even if some throw. Rejects with the first error. */
async function closeAll(closers: (() => unknown)[]): Promise<void> {
  const errors: unknown[] = []
  for (const close of closers.toReversed()) {
    try {
      await close()
    } catch (error) {
      errors.push(error)
    }
  }
  if (errors.length > 0) throw errors[0]
}

async function start(
  given: Config,
  { clock = Date.now, log = stderrLog(), store: givenStore, watch, events = new EventEmitter() }: GatewayOptions,
  onClose: (close: () => unknown) => void,
  isDraining: () => boolean,
): Promise<Omit<Gateway, 'close'>> {
  const [signingKey = generatedSigningKey(given.state_dir), ...olderKeys] = given.signing_keys ?? []
  const adminToken = given.admin.token ?? generatedAdminToken(given.state_dir)
  const complete = (it: Config): Config => ({
    ...it,
    admin: { ...it.admin, token: it.admin.token ?? generatedAdminToken(given.state_dir) },
  })
  const config = complete(given)
  const meters = new Meters(events)
  const sink = openSink(config.decision_log.file)
  onClose(() => sink.close())
  const store = meters.store(givenStore ?? (await openStore(config, clock, log)))
  if (!givenStore) onClose(() => store.close())
  const decisionLog = new DecisionLog({ sink: meters.sink(sink), version: VERSION, clock, log })
  const keeper = new LogKeeper(config.decision_log, { decisionLog, sink, key: signingKey, clock, log })
  let stopExporters: (() => Promise<void>) | undefined
  onClose(() => keeper.close().then(stopExporters))
  const history = await openHistory(config, events, meters, store, clock, log)
  onClose(() => history?.close())
  const signingKeys: Resources['signingKeys'] = [signingKey, ...olderKeys]
  const runtime = await Runtime.open(config, { store, decisionLog, events, signingKeys, clock, log })
  onClose(() => runtime.close())
  stopExporters = await startExporters(runtime, keeper, meters.registry)

  const tickets = new Tickets(store, clock)
  const fleet = new Fleet({ store, signingKeys, clock, log })
  onClose(() => fleet.close())
  const doors = mount(
    fleetDoor(fleet),
    mcpDoor(runtime, tickets, fleet),
    apiDoor(runtime),
    browserDoor(runtime),
    hookDoor(runtime, tickets),
  )
  const health = mount(healthRoutes(runtime, isDraining), metricsRoutes(runtime, meters))
  const admin = mount(health, adminRoutes(runtime, history), consoleFiles())
  const serve = async (app: App, address: Address, key: string, more?: Partial<ListenerParts>): Promise<Listener> => {
    const listener = await listen(app, address, key, config, { log, ...more })
    onClose(listener.close)
    return listener
  }
  const main = await serve(doors, config.listen, 'listen', {
    onRefusal: ({ reason }) => runtime.current().refuse(undefined, { kind: 'request' }, reason),
  })
  runtime.url = main.url
  if (config.fleet?.enabled !== false)
    await fleet.join(async () => config.fleet?.advertise ?? ownAddress(main.url, config.listen.host, config.store.url))
  const adminUrl = (await serve(admin, config.admin.listen, 'admin.listen')).url
  const healthUrl = config.health && (await serve(mount(health), config.health.listen, 'health.listen')).url
  onClose(() => {
    const now = runtime.current()
    main.stop()
    now.approvalWatch.stop()
    return now.streams.drain(now.config.drain_timeout * 1000)
  })
  for (const { connection, settings } of runtime.current().upstreams.values()) connection.adopt(settings)
  warnOfMistakes(runtime.current())
  void runtime.current().approvalWatch.resume()
  onClose(notifyOfApprovals(runtime, adminUrl))
  const apply = (load: () => Config): Promise<void> => runtime.reload(() => complete(load()))
  const watcher = watch && new ConfigWatcher(watch, runtime, apply)
  onClose(() => watcher?.close())
  return {
    url: main.url,
    adminUrl,
    healthUrl,
    adminToken,
    consoleUrl: `${adminUrl}/console/#token=${encodeURIComponent(adminToken)}`,
    reload: async (next) => (next ? apply(() => next) : watcher?.reload()),
    reopenLog: () => keeper.tick(),
  }
}

function mount(...parts: App[]): App {
  const app: App = new Hono()
  for (const part of parts) app.route('/', part)
  const message = 'No such route. MCP is at /mcp/<upstream>; health and /admin are on the admin listener.'
  return app.notFound((c) => c.json({ error: { code: 'not-found', message } }, 404))
}

// Each store is loaded on demand, so that a gateway pays only for the one that it uses.
export async function openStore({ store, state_dir }: Config, clock: Clock, log: Logger): Promise<Store> {
  const { url, ca_file: caFile, min_replicas: minReplicas, nodes, sentinel, cluster } = store
  if (url) {
    const { openValkey } = await import('./store/valkey.ts')
    return openValkey({ url, caFile, nodes, sentinel, cluster, minReplicas, clock, log })
  }
  return (await import('./store/sqlite.ts')).openSqlite({
    path: statePath(state_dir, 'state.db'),
    maxBytes: store.max_size,
    clock,
  })
}

async function openHistory(
  config: Config,
  events: Events,
  meters: Meters,
  store: Store,
  clock: Clock,
  log: Logger,
): Promise<History | undefined> {
  if (!config.history.enabled) return undefined
  const { History } = await import('./observe/history/history.ts')
  return new History({
    path: join(config.state_dir, 'history.db'),
    maxBytes: config.history.max_size,
    retention: config.run_retention,
    steadyTime: store.steadyTime,
    onDropped: (count) => meters.droppedFromHistory(count),
    events,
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
