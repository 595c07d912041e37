// Mistakes that a schema cannot see, and that would leave a limit unenforced without a word.
import type { Config } from '../config/schema.ts'
import { valueAt } from '../json/value.ts'
import { fitsPattern, statedOf } from '../model/pattern.ts'
import type { Upstream } from '../upstream/upstream.ts'
import type { Snapshot } from './snapshot.ts'

/** An upstream may put these on any result. */
const STATED_LABELS = ['private', 'untrusted']

/** A sentence for each key of an upstream's `tools` that fits none of the tools that it lists. */
export function strayOverrides({ name, settings }: Pick<Upstream, 'name' | 'settings'>, listed: unknown[]): string[] {
  const names = listed.map((it) => String(valueAt(it, 'name')))
  return Object.keys(settings.tools ?? {})
    .filter((key) => !statedOf(settings.tools, key)?.unlisted && !names.some((tool) => fitsPattern(key, tool)))
    .map(
      (key) =>
        `upstreams.${name}.tools.${key} names no tool of ${name}, so it has no effect. Check its spelling against \`remit tools ${name} --all\`.`,
    )
}

/** A sentence for each pattern of a flow that is about this upstream alone, and fits none of the tools that it lists. */
export function strayFlowTools({ flows = [] }: Config, upstream: string, listed: unknown[]): string[] {
  const names = listed.map((it) => `${upstream}/${valueAt(it, 'name')}`)
  return flows.flatMap(({ tools = [] }, i) =>
    tools
      .filter((pattern) => pattern.startsWith(`${upstream}/`) && !names.some((name) => fitsPattern(pattern, name)))
      .map((pattern) => `flows[${i}] limits ${pattern}, which fits no tool of ${upstream}. Check its spelling.`),
  )
}

/** A sentence for each label that a flow waits for, and that nothing can give. */
export function strayLabels({ config, policies }: Pick<Snapshot, 'config' | 'policies'>): string[] {
  if (!config.flows || policies.judgeResult) return []
  const given = new Set([...STATED_LABELS, ...configuredLabels(config)])
  return config.flows.flatMap(({ after }, i) =>
    after.flatMap((it) =>
      given.has(it) ? [] : `flows[${i}] waits for the label ${it}, which no upstream or tool has, so it has no effect.`,
    ),
  )
}

/** Logs those mistakes, and tools that differ from their pins. Only an upstream with overrides or pins is asked for its list. */
export function warnOfMistakes(now: Snapshot, previous?: Snapshot): void {
  const { config, log } = now
  for (const message of strayLabels(now)) log.warn({}, message)
  const asked = ({ config, upstreams }: Snapshot, name: string): string =>
    JSON.stringify([config.pins, config.flows, Object.keys(upstreams.get(name)?.settings.tools ?? {})])
  for (const upstream of now.upstreams.values()) {
    const { name, connection, settings } = upstream
    const checked =
      previous?.upstreams.get(name)?.connection === connection && asked(previous, name) === asked(now, name)
    if (checked || (!settings.tools && !config.pins && !config.flows)) continue
    const report = (listed: unknown[]): void => {
      const strays = [...strayOverrides(upstream, listed), ...strayFlowTools(config, name, listed)]
      for (const message of strays) log.warn({ upstream: name }, message)
      const tools = upstream.changedTools()
      if (tools) log.warn({ upstream: name, tools }, 'these tools differ from their pins; `remit tools` shows how')
    }
    // A server may have only one session to give. One that wants a session, or is down, is checked when a client lists its tools.
    const view = settings.health_check === 'handshake' ? undefined : { modern: false, noHandshake: true }
    const wait = (): void => connection.seen.onNextList(report)
    if (settings.tools || config.pins) void connection.listTools(view).then(report, wait)
    else wait()
  }
}

function configuredLabels({ upstreams, hosts }: Config): string[] {
  const holders = Object.values(upstreams).flatMap((it) => [it, ...Object.values(it.tools ?? {})])
  return [...holders, ...Object.values(hosts.tools)].flatMap((it) => it.labels ?? [])
}
