// One entry of `mcpServers`, as in `.mcp.json`.
import { join } from 'node:path'
import { isObject, type JsonObject } from '../../../json/value.ts'
import { objectAt, stringsAt } from '../../setup/json-file.ts'
import { literal, reference } from '../../setup/servers.ts'

export interface Surroundings {
  /** The project's, where a stdio server starts. */
  folder: string
  /** The `env` of Claude Code's settings, which outranks the process's own. */
  env?: JsonObject
  /** A stdio server gets every variable of this process, as it would from Claude Code. */
  inherit?: boolean
}

/** A lasting gateway may start outside the desktop session, so these are copied. None of them is a secret. */
const DESKTOP = ['DISPLAY', 'WAYLAND_DISPLAY', 'XAUTHORITY', 'XDG_RUNTIME_DIR', 'DBUS_SESSION_BUS_ADDRESS']
const VARIABLE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g

/** The entry of `upstreams` that reaches the same server, or the reason why there is none. */
export function upstreamOf(server: unknown, around: Surroundings): JsonObject | string {
  if (!isObject(server)) return 'its entry is not an object'
  const { type = server.url ? 'http' : 'stdio', url, command } = server
  const text = (value: unknown): string => translate(value, around)
  const texts = (key: string): JsonObject => mapValues(objectAt(server, key), text)
  if (server.oauth || server.headersHelper) return 'only Claude Code can make its credential'
  if (type === 'http' || type === 'streamable-http') return { url: text(url), headers: texts('headers'), roots: true }
  if (type !== 'stdio') return `Remit does not speak its transport, ${type}`
  const inherited = Object.keys(around.inherit ? process.env : {}).filter(
    (name) => /^[A-Za-z_]\w*$/.test(name) && process.env[name],
  )
  const desktop = around.inherit === false ? DESKTOP.filter((name) => process.env[name]) : []
  const folder = literal(around.folder)
  const env = {
    ...Object.fromEntries(inherited.map((name) => [name, reference(name)])),
    ...Object.fromEntries(desktop.map((name) => [name, literal(process.env[name] ?? '')])),
    ...mapValues(around.env ?? {}, (value) => literal(String(value))),
    CLAUDE_PROJECT_DIR: folder,
    ...texts('env'),
  }
  const program = text(command)
  return {
    command: /^[^/$~].*\/|^\./.test(program) ? join(folder, program) : program,
    args: stringsAt(server, 'args').map(text),
    env,
    cwd: folder,
    roots: true,
  }
}

/** From Claude Code's `${VAR:-default}` to remit.yaml's `${VAR}`, so that no secret is copied from the environment. */
function translate(value: unknown, { folder, env = {} }: Surroundings): string {
  const filled = String(value ?? '').replace(VARIABLE, (match, name: string, fallback?: string) => {
    if (Object.hasOwn(env, name)) return String(env[name])
    if (process.env[name]) return `\0${name}\0`
    if (name === 'CLAUDE_PROJECT_DIR') return folder
    return fallback ?? (process.env[name] === '' ? '' : match)
  })
  // The text is escaped as a whole, since pieces that are each harmless could join into a reference to a file.
  return literal(filled).replace(/\0(\w+)\0/g, (_, name: string) => reference(name))
}

function mapValues(object: JsonObject, change: (value: unknown) => string): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]))
}
