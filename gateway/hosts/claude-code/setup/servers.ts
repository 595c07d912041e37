import { dirname, join } from 'node:path'
import { type JsonObject, valueAt } from '../../../json/value.ts'
import { readJsonIfThere } from '../../disk.ts'
import { findFlag, takeFlag } from '../../setup/arguments.ts'
import type { HostCommand, Servers, Wiring } from '../../setup/installer.ts'
import { objectAt, parseSettings, readJsonFile, stringsAt } from '../../setup/json-file.ts'
import { sortServers } from '../../setup/servers.ts'
import { projectRoot } from '../../setup/state.ts'
import { configDir, settingsFiles, stateFile } from './files.ts'
import { upstreamOf } from './server-entry.ts'

/** The servers that Claude Code would connect to here. Of two with one name it takes the same one. */
export function findServers(command?: HostCommand): Promise<Servers> {
  const args = command?.args ?? []
  const state = readJsonFile(stateFile())
  const local = objectAt(objectAt(state, 'projects'), projectRoot())
  // People leave a source out so as not to run what it names, such as the servers of a stranger's branch.
  const sources = findFlag(args, ['--restricted'])
    ? []
    : takeFlag(args, ['--setting-sources'])
        .values.at(-1)
        ?.split(/\s*,\s*/)
  const from = (source: string, read: () => JsonObject): JsonObject =>
    sources?.some((it) => it === source) === false ? {} : read()
  const files = Object.entries(settingsFiles()).map(([source, file]) => from(source, () => readJsonFile(file)))
  const settings = [local, ...files, givenSettings(args)]
  const listed = (key: string): string[] => settings.flatMap((it) => stringsAt(it, key))
  const shared = Object.entries(from('project', projectServers)).filter(
    ([name]) => !listed('disabledMcpjsonServers').includes(name),
  )
  const ambient = findFlag(args, ['--strict-mcp-config'])
    ? {}
    : {
        ...from('user', () => objectAt(state, 'mcpServers')),
        ...Object.fromEntries(shared),
        ...from('local', () => objectAt(local, 'mcpServers')),
      }
  const all = Object.entries({ ...ambient, ...givenServers(args) }).filter(
    ([name]) => !stringsAt(local, 'disabledMcpServers').includes(name),
  )

  // Claude Code asks a person at a terminal before it first runs a repository's servers, and Remit must not run them first.
  const asks = command !== undefined && process.stdout.isTTY && !findFlag(args, ['-p', '--print'])
  const trusted = local.hasTrustDialogAccepted === true
  const approved = (name: string): boolean =>
    trusted &&
    (listed('enabledMcpjsonServers').includes(name) || settings.some((it) => it.enableAllProjectMcpServers === true))
  const [prompter] = takeFlag(args, ['--permission-prompt-tool']).values
  const signedIn = signedInServers()
  const whyOutside = (name: string, server: unknown): string | undefined => {
    if (prompter?.startsWith(`mcp__${name}__`)) return 'it answers permission prompts, for which no hook vouches'
    const unapproved = asks && shared.some(([, it]) => it === server) && !approved(name)
    return unapproved ? 'you have not yet approved it in Claude Code' : undefined
  }
  // A variable such as NODE_OPTIONS runs code, so a project's wait until the project is trusted.
  const env = Object.assign({}, ...(asks && !trusted ? files.slice(0, 1) : settings).map((it) => objectAt(it, 'env')))
  const around = { folder: process.cwd(), env, inherit: command !== undefined }
  return sortServers(
    all.map(([name, it]) => [name, whyOutside(name, it) ?? upstreamOf(it, around), signedIn.includes(name)]),
  )
}

/** The names of the servers that Claude Code holds a token for. On macOS it keeps them in the keychain, unseen. */
function signedInServers(): string[] {
  const held = objectAt(readJsonIfThere(join(configDir(), '.credentials.json')), 'mcpOAuth')
  return Object.entries(held).flatMap(([key, it]) => (valueAt(it, 'accessToken') ? key.replace(/\|[^|]*$/, '') : []))
}

/** The variables that Claude Code runs with here: the process's own, under those of its settings. */
export function environment(given: JsonObject = {}): JsonObject {
  const settings = [...Object.values(settingsFiles()).map((file) => readJsonFile(file)), given]
  return Object.assign({}, process.env, ...settings.map((it) => objectAt(it, 'env')))
}

/** From `.mcp.json` here and in each folder above. The nearest wins. */
function projectServers(dir: string = process.cwd()): JsonObject {
  const above = dirname(dir) === dir ? {} : projectServers(dirname(dir))
  return { ...above, ...objectAt(readJsonFile(join(dir, '.mcp.json')), 'mcpServers') }
}

export function givenServers(args: string[]): JsonObject {
  const { values } = takeFlag(args, ['--mcp-config'], true)
  return Object.assign({}, ...values.map((it) => objectAt(readInline(it, '--mcp-config'), 'mcpServers')))
}

export function givenSettings(args: string[]): JsonObject {
  const given = takeFlag(args, ['--settings']).values.at(-1)
  return given === undefined ? {} : readInline(given, '--settings')
}

/** A flag's value: JSON, or the path of a file of it. */
function readInline(value: string, flag: string): JsonObject {
  return value.trimStart().startsWith('{') ? parseSettings(value, flag) : readJsonFile(value, { required: true })
}

export function routedServers({ connection, upstreams }: Wiring): JsonObject {
  const headers = { Authorization: `Bearer ${connection.token}` }
  return Object.fromEntries(
    upstreams.map((name) => [name, { type: 'http', url: `${connection.url}/mcp/${name}`, headers }]),
  )
}
