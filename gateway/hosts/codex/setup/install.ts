// `remit setup codex`. Codex edits config.toml itself, which keeps the user's comments.
import { existsSync, rmSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { isObject, type JsonObject, valueAt } from '../../../json/value.ts'
import { RemitError } from '../../../model/errors.ts'
import { isRemitHook } from '../../disk.ts'
import { hooksFor, missingHooks, withHooks, withoutHooks } from '../../setup/hook-settings.ts'
import type { Changes, Wiring } from '../../setup/installer.ts'
import { objectAt, readJsonFile, stringsAt, writeJsonFile } from '../../setup/json-file.ts'
import { type Ask, type CodexHook, isLive, listAllHooks, listRemitHooks, withAppServer } from './app-server.ts'
import { listServers, relayOf } from './servers.ts'

const EVENTS = {
  SessionStart: undefined,
  UserPromptSubmit: undefined,
  PreToolUse: undefined,
  PostToolUse: '.*(spawn|close)_agent',
  SubagentStart: undefined,
  SubagentStop: undefined,
  Stop: undefined,
}

/** The keys of a server's entry that say how to reach it. Others, such as its enabled tools, are kept. */
const TRANSPORT = /^(command|args|env|env_vars|cwd|url|bearer_token.*|.*http_headers.*|oauth.*|scopes)$/

export function hooksFile(): string {
  return homeFile('hooks.json')
}

export function hooksOf({ connectionFile }: Wiring): JsonObject {
  return hooksFor('codex', EVENTS, connectionFile)
}

export async function install(wiring: Wiring, save: (changes: Changes) => void): Promise<string[]> {
  const file = hooksFile()
  const settings = readJsonFile(file)
  const known = (await listServers()).map(({ name }) => name)
  await withAppServer(['codex'], async (ask) => {
    const own = await userServers(ask)
    const foreign = wiring.upstreams.find((name) => known.includes(name) && !Object.hasOwn(own, name))
    if (foreign) {
      const advice = `Move it to ${homeFile('config.toml')}, or use \`remit exec\`.`
      throw new RemitError(
        'invalid-config',
        `MCP server ${foreign} is set by a project, which would go round Remit. ${advice}`,
      )
    }
    const replaced = Object.fromEntries(wiring.upstreams.map((name) => [name, own[name] ?? null]))
    save({ replaced, connectionFile: wiring.connectionFile, hadHooks: existsSync(file) })
    writeJsonFile(file, withHooks(settings, hooksOf(wiring)))
    const routes = wiring.upstreams.flatMap((name) =>
      reroute(name, objectAt(own, name), relayOf(name, wiring.connectionFile)),
    )
    const hooks = await listRemitHooks(ask, 'user')
    await write(ask, [
      ...routes,
      ...hooks.map((it): Edit => [['hooks', 'state', it.key], { trusted_hash: it.currentHash }]),
    ])
  })
  return [file, homeFile('config.toml')]
}

export function uninstall(changes: Changes): Promise<void> {
  return withAppServer(['codex'], async (ask) => {
    const own = await userServers(ask)
    const servers = Object.entries(objectAt(changes, 'replaced')).flatMap(([name, before]): Edit[] => {
      const now = objectAt(own, name)
      // A server that the user has since replaced or removed is theirs.
      if (!stringsAt(now, 'args').includes(String(changes.connectionFile))) return []
      return isObject(before) ? reroute(name, now, before) : [[['mcp_servers', name], null]]
    })
    const before = await listAllHooks(ask, 'user')
    const states = objectAt(objectAt(await userConfig(ask), 'hooks'), 'state')
    const settings = withoutHooks(readJsonFile(hooksFile()))
    if (changes.hadHooks || Object.keys(settings).length > 0) writeJsonFile(hooksFile(), settings)
    else rmSync(hooksFile(), { force: true })
    await write(ask, [...servers, ...moveTrust(before, await listAllHooks(ask, 'user'), states)])
  })
}

/** Changes a server's transport key by key, which leaves the entry's other keys and its comments. */
function reroute(name: string, from: JsonObject, to: JsonObject): Edit[] {
  const keys = Object.keys({ ...from, ...to }).filter((key) => TRANSPORT.test(key))
  return keys.map((key) => [['mcp_servers', name, key], to[key] ?? null])
}

/** Codex trusts a hook by its position, and would skip in silence one of the user's that has moved up. */
function moveTrust(before: CodexHook[], after: CodexHook[], states: JsonObject): Edit[] {
  const theirs = before.filter((hook) => !isRemitHook(hook))
  const moved = new Map(after.map(({ key }, i) => [key, theirs[i]?.key ?? key]))
  return before
    .filter(({ key }) => moved.get(key) !== key)
    .map(({ key }) => [['hooks', 'state', key], states[moved.get(key) ?? ''] ?? null])
}

export async function inspect(wiring: Wiring): Promise<string[]> {
  const missing = missingHooks(readJsonFile(hooksFile()), hooksOf(wiring))
  const live = (await withAppServer(['codex'], (ask) => listRemitHooks(ask, 'user'))).filter(isLive)
  const routed = (await listServers()).filter(({ transport }) => String(transport.args).includes(wiring.connectionFile))
  const again = 'Run `remit setup codex` again.'
  const skipped = missing.length === 0 && live.length < Object.keys(EVENTS).length
  return [
    ...(missing.length > 0
      ? [`${hooksFile()} lacks this installation's hooks for ${missing.join(', ')}. ${again}`]
      : []),
    ...(skipped
      ? [`Codex skips Remit's hooks, as untrusted or turned off. See that features.hooks is not false. ${again}`]
      : []),
    ...wiring.upstreams
      .filter((name) => !routed.some((it) => it.name === name))
      .map((name) => `MCP server ${name} does not point at the gateway. ${again}`),
  ]
}

/** Null removes the key. */
type Edit = [path: string[], value: unknown]

function write(ask: Ask, edits: Edit[]): Promise<unknown> {
  const keyOf = (path: string[]): string =>
    path.map((key) => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key))).join('.')
  return ask('config/batchWrite', {
    edits: edits.map(([path, value]) => ({ keyPath: keyOf(path), value, mergeStrategy: 'replace' })),
  })
}

async function userConfig(ask: Ask): Promise<JsonObject> {
  const layers = valueAt(await ask('config/read', { includeLayers: true }), 'layers')
  const user = Array.isArray(layers) ? layers.find((it) => valueAt(it, 'name', 'type') === 'user') : undefined
  return objectAt(user, 'config')
}

async function userServers(ask: Ask): Promise<JsonObject> {
  return objectAt(await userConfig(ask), 'mcp_servers')
}

function homeFile(name: string): string {
  return join(process.env.CODEX_HOME || join(homedir(), '.codex'), name)
}
