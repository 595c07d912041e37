import { execFile } from 'node:child_process'
import { resolve } from 'node:path'
import { promisify } from 'node:util'
import { type JsonObject, tryParse } from '../../../json/value.ts'
import { plainName } from '../../mcp-names.ts'
import { findFlag, takeFlag } from '../../setup/arguments.ts'
import { REMIT_COMMAND } from '../../setup/hook-settings.ts'
import type { HostCommand, Servers } from '../../setup/installer.ts'
import { objectAt, stringsAt } from '../../setup/json-file.ts'
import { literal, reference, sortServers } from '../../setup/servers.ts'
import { failed, whyNot } from './app-server.ts'

export interface CodexServer {
  name: string
  enabled: boolean
  auth_status?: string
  transport: JsonObject
}

const TIMEOUT_MS = 60_000

/** Codex, with those of the user's flags that decide what its configuration is. */
function configured(command: HostCommand | undefined): string[] {
  const flags = (...names: string[]): string[] =>
    takeFlag(command?.args ?? [], names).values.flatMap((value) => [names[0] ?? '', value])
  return [...(command?.program ?? ['codex']), ...flags('-p', '--profile'), ...flags('-c', '--config')]
}

export async function listServers(command?: HostCommand): Promise<CodexServer[]> {
  // Such a run has none of the user's servers, and `mcp list` has no flag to say so.
  if (findFlag(command?.args ?? [], ['--ignore-user-config'])) return []
  const [program = 'codex', ...args] = configured(command)
  const cwd = takeFlag(command?.args ?? [], ['-C', '--cd']).values.at(-1)
  const { stdout } = await promisify(execFile)(program, [...args, 'mcp', 'list', '--json'], {
    cwd,
    timeout: TIMEOUT_MS,
  }).catch((error: { stderr?: string }) => Promise.reject(failed('mcp list', error.stderr?.trim() || whyNot(error))))
  const servers = tryParse(stdout)
  if (Array.isArray(servers)) return servers
  throw failed('mcp list', 'it printed no list in JSON. Upgrade Codex.')
}

export async function findServers(command?: HostCommand): Promise<Servers> {
  const servers = (await listServers(command)).filter(({ enabled }) => enabled)
  const whyOutside = ({ name }: CodexServer): string | undefined => {
    if (command && name.includes('.')) return "Codex's -c flag cannot reach a name with a dot in it"
    const twin = servers.find((it) => it.name !== name && plainName(it.name) === plainName(name))
    return twin && `Codex renames its tools, to tell them from those of ${twin.name}. Rename one of the two`
  }
  return sortServers(
    servers.map((it) => [it.name, whyOutside(it) ?? upstreamOf(it.transport), /^o_?auth$/i.test(it.auth_status ?? '')]),
  )
}

/** The stdio server that stands in for an upstream. */
export function relayOf(upstream: string, connectionFile: string): { command: string; args: string[] } {
  const [command = '', ...args] = REMIT_COMMAND
  return { command, args: [...args, 'relay', upstream, '--connection', connectionFile] }
}

function upstreamOf(transport: JsonObject): JsonObject | string {
  const { type, url, command, cwd, bearer_token_env_var: bearer } = transport
  const mapped = (key: string, change: (value: string) => string): [string, string][] =>
    Object.entries(objectAt(transport, key)).map(([name, value]) => [name, change(String(value))])
  if (type === 'stdio') {
    const passed = stringsAt(transport, 'env_vars').filter((name) => process.env[name])
    const folder = resolve(typeof cwd === 'string' ? cwd : '.')
    return {
      command: literal(String(command).includes('/') ? resolve(folder, String(command)) : String(command)),
      args: stringsAt(transport, 'args').map(literal),
      env: Object.fromEntries([...passed.map((name) => [name, reference(name)]), ...mapped('env', literal)]),
      cwd: literal(folder),
    }
  }
  if (type !== 'streamable_http') return `Remit does not speak its transport, ${type}`
  if (transport.http_headers_helper) return 'only Codex can make its credential'
  const headers = [
    ...mapped('http_headers', literal),
    ...mapped('env_http_headers', (name) => (process.env[name] ? reference(name) : '')).filter(([, value]) => value),
    ...(typeof bearer === 'string' ? [['Authorization', `Bearer ${reference(bearer)}`]] : []),
  ]
  return { url: literal(String(url)), headers: Object.fromEntries(headers) }
}
