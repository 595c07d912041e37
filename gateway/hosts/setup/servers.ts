import { expand } from '../../config/expand.ts'
import { upstreamName, upstreamSchema } from '../../config/upstream-schema.ts'
import { pathFrom } from '../../config/values.ts'
import type { JsonObject } from '../../json/value.ts'
import { check, summarise } from '../../model/problems.ts'
import type { UpstreamSettings } from '../../upstream/transport.ts'
import type { Servers } from './installer.ts'

const PROBE_TIMEOUT_MS = 3000

/** Sorts a host's servers by whether a gateway can stand in front of them. A string is a reason why not. */
export async function sortServers(found: [name: string, upstream: JsonObject | string][]): Promise<Servers> {
  const faults = await Promise.all(found.map(([name, it]) => (typeof it === 'string' ? it : faultOf(name, it))))
  const servers: Servers = { upstreams: {}, outside: {} }
  for (const [i, [name, upstream]] of found.entries()) {
    if (faults[i] === undefined && typeof upstream !== 'string') servers.upstreams[name] = upstream
    else servers.outside[name] = faults[i] ?? ''
  }
  return servers
}

/** Text that remit.yaml will not expand. */
export function literal(text: string): string {
  return text.split('${').join('$${')
}

export function reference(variable: string): string {
  return `\${${variable}}`
}

export function describeOutside(outside: Servers['outside']): string[] {
  return Object.entries(outside).map(
    ([name, why]) => `MCP server ${name} is not behind Remit: ${why}. Its tools count as destructive.`,
  )
}

/** An entry of `upstreams` as a gateway in `folder` would read it, or what is wrong with it. */
export function settingsOf(upstream: JsonObject, folder: string): UpstreamSettings | string {
  const { value, problems } = expand(upstream, folder, process.env)
  if (problems.length > 0) return summarise(problems)
  const result = check(upstreamSchema(folder, pathFrom(folder)), value)
  return result.ok ? result.value : summarise(result.problems)
}

async function faultOf(name: string, upstream: JsonObject): Promise<string | undefined> {
  const named = check(upstreamName, name)
  if (!named.ok) return summarise(named.problems)
  const settings = settingsOf(upstream, process.cwd())
  if (typeof settings === 'string') return settings
  const { url, headers } = settings
  return url && !headers?.authorization && (await wantsSignIn(url, headers))
    ? 'it needs a sign-in that only the host holds'
    : undefined
}

async function wantsSignIn(url: string, headers: Record<string, string> | undefined): Promise<boolean> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: '{"jsonrpc":"2.0","id":0,"method":"ping"}',
    redirect: 'manual',
    signal: AbortSignal.timeout(PROBE_TIMEOUT_MS),
  }).catch(() => undefined)
  await response?.body?.cancel().catch(() => {})
  return response?.status === 401
}
