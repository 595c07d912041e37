import { expand } from '../../config/expand.ts'
import { upstreamName, upstreamSchema } from '../../config/upstream-schema.ts'
import { pathFrom } from '../../config/values.ts'
import { type JsonObject, tryParse, valueAt } from '../../json/value.ts'
import { check, summarise } from '../../model/problems.ts'
import { HttpClient } from '../../outbound/client.ts'
import type { UpstreamSettings } from '../../upstream/transport.ts'
import type { Servers } from './installer.ts'

const PROBE = { timeoutMs: 3000, maxBytes: 64 * 1024 }

/** A server's entry, or the reason why it has none. `signedIn` says that the host holds a sign-in for it. */
type Found = [name: string, upstream: JsonObject | string, signedIn?: boolean]

/** Sorts a host's servers by whether a gateway can stand in front of them. */
export async function sortServers(found: Found[]): Promise<Servers> {
  const servers: Servers = { upstreams: {}, outside: {} }
  for (const { name, upstream, fault } of await Promise.all(found.map(examine))) {
    if (upstream?.auth) servers.signIn = { ...servers.signIn, [name]: upstream }
    if (upstream && fault === undefined) servers.upstreams[name] = upstream
    else servers.outside[name] = fault ?? ''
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

async function examine([name, upstream, signedIn]: Found): Promise<{
  name: string
  upstream?: JsonObject
  fault?: string
}> {
  if (typeof upstream === 'string') return { name, fault: upstream }
  const named = check(upstreamName, name)
  if (!named.ok) return { name, fault: summarise(named.problems) }
  const settings = settingsOf(upstream, process.cwd())
  if (typeof settings === 'string') return { name, fault: settings }
  const { url, headers } = settings
  if (!url || headers?.authorization || !(signedIn || (await wantsSignIn(url, headers)))) return { name, upstream }
  // The host's own tokens are never borrowed: refreshing one would sign the host out.
  const auth = { oauth: {} }
  const connected = await (await import('./logins.ts')).hasLogin(name, { ...settings, auth })
  return {
    name,
    upstream: { ...upstream, auth },
    fault: connected ? undefined : `it needs a sign-in; run \`remit login ${name}\` once`,
  }
}

/** Some servers ask for a sign-in only at a tool call. They still publish who signs their users in (RFC 9728, section 3.1). */
async function wantsSignIn(url: string, headers: Record<string, string> | undefined): Promise<boolean> {
  const client = new HttpClient()
  const ask = (at: string, more: object) =>
    client.request(at, { method: 'GET', ...PROBE, ...more }).catch(() => undefined)
  try {
    const ping = await ask(url, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
      body: '{"jsonrpc":"2.0","id":0,"method":"ping"}',
    })
    // A server that is given headers of the user's own most likely signs them in by those.
    if (!ping || ping.status === 401 || Object.keys(headers ?? {}).length > 0) return ping?.status === 401
    const { origin, pathname } = new URL(url)
    const paths = [...new Set([pathname.replace(/\/$/, ''), ''])]
    const answers = await Promise.all(
      paths.map((it) => ask(`${origin}/.well-known/oauth-protected-resource${it}`, { timeoutMs: 1000 })),
    )
    return answers.some(
      (it) => it?.status === 200 && valueAt(tryParse(it.body.toString()), 'authorization_servers') !== undefined,
    )
  } finally {
    await client.close()
  }
}

/** Variables that keep a host's calls to a gateway on this machine away from the user's proxy. */
export function proxyBypass(env: Record<string, unknown>): Record<string, string> {
  if (!Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name) && env[name])) return {}
  const listed = [env.NO_PROXY, env.no_proxy].flatMap((it) => String(it ?? '').split(/[\s,]+/)).filter(Boolean)
  const hosts = listed.includes('*') ? '*' : [...new Set([...listed, '127.0.0.1'])].join(',')
  return { NO_PROXY: hosts, no_proxy: hosts }
}
