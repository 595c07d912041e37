// `remit setup claude-code` changes only files that are the user's own, never ones that a team shares.

import { existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { JsonObject } from '../../../json/value.ts'
import { hooksFor, missingHooks, withHooks, withoutHooks } from '../../setup/hook-settings.ts'
import type { Changes, Wiring } from '../../setup/installer.ts'
import { objectAt, readJsonFile, writeJsonFile } from '../../setup/json-file.ts'
import { proxyBypass } from '../../setup/servers.ts'
import { projectRoot } from '../../setup/state.ts'
import { readAgentFiles } from '../agent-files/index.ts'
import { configDir, localSettingsFile, settingsFiles, stateFile } from './files.ts'
import { environment, routedServers } from './servers.ts'

/** A call's result shows that its agent started or stopped, or that the user said yes. Plain reads are spared the hook. */
const NOT_READS = '^(?!(Read|Glob|Grep|LS|LSP|WebSearch|WebFetch|ToolSearch|TodoWrite|Task(Create|Get|List|Update))$)'
const EVENTS = {
  SessionStart: undefined,
  SessionEnd: 'clear',
  UserPromptSubmit: undefined,
  UserPromptExpansion: undefined,
  PreToolUse: undefined,
  PreSkillShellCommand: undefined,
  PostToolUse: NOT_READS,
  PostToolUseFailure: NOT_READS,
  SubagentStart: undefined,
  SubagentStop: undefined,
  Stop: undefined,
}

export function hooksOf({ connectionFile }: Wiring): JsonObject {
  return hooksFor('claude-code', EVENTS, connectionFile)
}

export async function install(wiring: Wiring, save: (changes: Changes) => void): Promise<string[]> {
  const file = localSettingsFile()
  const settings = readJsonFile(file)
  const before = localServers()
  const replaced = Object.fromEntries(wiring.upstreams.map((name) => [name, before[name] ?? null]))
  const { url } = wiring.connection
  const bypass = wiring.upstreams.length > 0 ? proxyBypass(environment()) : {}
  const env = Object.keys(bypass).length > 0 ? { ...objectAt(settings, 'env'), ...bypass } : settings.env
  save({
    file,
    url,
    replaced,
    bypass,
    env: settings.env,
    hadSettings: existsSync(file),
    disableAllHooks: settings.disableAllHooks,
  })
  writeJsonFile(file, { ...withHooks(settings, hooksOf(wiring)), disableAllHooks: false, env })
  if (wiring.upstreams.length === 0) return [file]
  // A project's local servers outrank those of .mcp.json and the user's, so neither has to be edited.
  setLocalServers(routedServers(wiring))
  return [file, stateFile()]
}

export async function uninstall(changes: Changes): Promise<void> {
  const file = String(changes.file)
  if (existsSync(file)) {
    const settings = withoutHooks(readJsonFile(file))
    if (settings.disableAllHooks === false) settings.disableAllHooks = changes.disableAllHooks
    for (const [name, value] of Object.entries(objectAt(changes, 'bypass'))) {
      const env = objectAt(settings, 'env')
      if (env[name] === value) env[name] = objectAt(changes, 'env')[name]
      if (JSON.stringify(env) === '{}') settings.env = changes.env && {}
    }
    if (changes.hadSettings || JSON.stringify(settings) !== '{}') {
      writeJsonFile(file, settings)
    } else {
      rmSync(file)
      if (readdirSync(dirname(file)).length === 0) rmdirSync(dirname(file))
    }
  }
  // A server that the user has since replaced or removed is theirs.
  const local = localServers()
  const routed = Object.entries(objectAt(changes, 'replaced')).filter(
    ([name]) => objectAt(local, name).url === `${changes.url}/mcp/${name}`,
  )
  if (routed.length > 0) setLocalServers(Object.fromEntries(routed))
}

export async function inspect(wiring: Wiring): Promise<string[]> {
  const missing = missingHooks(readJsonFile(localSettingsFile()), hooksOf(wiring))
  const stated = Object.values(settingsFiles()).findLast((file) => readJsonFile(file).disableAllHooks !== undefined)
  const local = localServers()
  const direct = Object.entries(routedServers(wiring)).filter(([name, it]) => !isDeepStrictEqual(local[name], it))
  const again = 'Run `remit setup claude-code` again.'
  return [
    ...(missing.length > 0
      ? [`${localSettingsFile()} lacks this installation's hooks for ${missing.join(', ')}. ${again}`]
      : []),
    ...(stated && readJsonFile(stated).disableAllHooks ? [`${stated} sets disableAllHooks. Remove it.`] : []),
    ...direct.map(([name]) => `MCP server ${name} does not point at the gateway. ${again}`),
    ...readAgentFiles({ projectDir: process.cwd(), configDir: configDir() }).problems.map(
      (it) => `${it.file}: ${it.message}`,
    ),
  ]
}

function localServers(): JsonObject {
  return objectAt(objectAt(objectAt(readJsonFile(stateFile()), 'projects'), projectRoot()), 'mcpServers')
}

/** Null removes a server. */
function setLocalServers(servers: JsonObject): void {
  const state = readJsonFile(stateFile())
  const projects = objectAt(state, 'projects')
  const project = objectAt(projects, projectRoot())
  const all = Object.entries({ ...objectAt(project, 'mcpServers'), ...servers }).filter(([, it]) => it !== null)
  const changed = { ...project, mcpServers: Object.fromEntries(all) }
  writeJsonFile(stateFile(), { ...state, projects: { ...projects, [projectRoot()]: changed } })
}
