import { Hono } from 'hono'
import { Counter, Gauge } from 'prom-client'
import type { App } from '../../http/listener.ts'
import { LiveAgents } from '../../observe/metrics/live-agents.ts'
import type { Meters } from '../../observe/metrics/meters.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import { VERSION } from '../../version.ts'
import { throttled } from './throttled.ts'

/** `/metrics`: the meters, and gauges that are read at each scrape. */
export function metricsRoutes(runtime: Runtime, meters: Meters): App {
  const { events, upstreams } = runtime.current()
  meters.expect(upstreams.keys())
  events.on('reloaded', () => meters.expect(runtime.current().upstreams.keys()))
  const { registry } = meters
  const registers = [registry]
  const live = new LiveAgents(() => runtime.current().directory, events)

  // While the store is down its gauges read NaN, and the scrape still shows the failures.
  const gauge = (name: string, help: string, read: () => number | Promise<number>): Gauge =>
    new Gauge({
      name,
      help,
      registers,
      async collect() {
        this.set(await Promise.resolve(read()).catch(() => Number.NaN))
      },
    })
  const gaugeBy = <T>(
    label: string,
    name: string,
    help: string,
    of: () => ReadonlyMap<string, T>,
    read: (it: T) => number,
  ) =>
    new Gauge({
      name,
      help,
      registers,
      labelNames: [label],
      collect() {
        this.reset()
        for (const [key, it] of of()) this.set({ [label]: key }, read(it))
      },
    })

  const pending = async (): Promise<number> =>
    (await runtime.current().approvals.list()).filter((it) => it.status === 'pending').length
  const countLive = (): Promise<number> => live.count()
  gauge('remit_subagents_live', 'Sub-agents that have neither ended nor expired.', throttled(countLive))
  gauge('remit_approvals_pending', 'Actions that wait for a person.', throttled(pending))
  gauge('remit_policy_stale', '1 while the newest policy cannot be loaded.', () =>
    runtime.current().policy?.status().error ? 1 : 0,
  )
  gauge('remit_config_stale', '1 while the newest configuration is refused.', () => (runtime.status.error ? 1 : 0))
  gaugeBy(
    'issuer',
    'remit_issuer_keys',
    'Keys that verify its tokens.',
    () => runtime.current().issuers,
    (it) => it.keys().length,
  )
  gaugeBy(
    'issuer',
    'remit_issuer_failing',
    '1 while its keys cannot be reloaded.',
    () => runtime.current().issuers,
    (it) => (it.error() ? 1 : 0),
  )
  gaugeBy(
    'upstream',
    'remit_upstream_failing',
    '1 while it cannot be reached.',
    () => runtime.current().upstreams,
    (it) => (it.connection.health.status === 'failing' ? 1 : 0),
  )
  gaugeBy(
    'version',
    'remit_build_info',
    'Always 1.',
    () => new Map([[VERSION, 1]]),
    (it) => it,
  )
  gauge('process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss())
  gauge('process_start_time_seconds', 'When the process started.', () => Math.round(performance.timeOrigin / 1000))
  new Counter({
    name: 'process_cpu_seconds_total',
    help: 'User and system CPU time.',
    registers,
    collect() {
      const { user, system } = process.cpuUsage()
      this.reset()
      this.inc((user + system) / 1e6)
    },
  })

  const app: App = new Hono()
  return app.get('/metrics', async (c) =>
    c.body(await registry.metrics(), 200, { 'content-type': registry.contentType }),
  )
}
