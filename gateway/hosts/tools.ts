import { classifyCommand } from '../facts/shell/index.ts'
import { isScratchPath } from '../facts/shell/paths.ts'
import { HOST_SERVER } from '../model/action.ts'
import type { Access } from '../model/grant.ts'
import { labelsOf } from '../model/labels.ts'
import { entriesFitting } from '../model/pattern.ts'
import type { ToolFacts } from '../model/policy-input.ts'
import { HOSTS } from './registry.ts'

export interface HostSettings {
  /** By a built-in tool's name, or by `server/tool` for an MCP tool that is not behind Remit. */
  tools: Record<string, { access?: Access; labels?: string[] }>
  /** By a command's leading words. */
  commands: Record<string, { access: Access; remote?: boolean }>
  scratch_dirs: string[]
}

export interface HostTool {
  tool: ToolFacts
  /** It acts only on the agent's own machine. */
  local: boolean
  /** Why it does not count as reading. */
  hint?: string
  /** It needs no grant and spends no budget. */
  passes?: boolean
  /** The labels that its caller takes. */
  brings?: string[]
}

// A grant says `host/Edit` and names no host, so every door reads the same joined table.
const BUILT_IN = new Map(HOSTS.flatMap(({ tools }) => Object.entries(tools)))
const UNKNOWN = 'Remit does not know what this tool does. The operator can state its access under hosts.tools.'

/** The facts about a tool that is not behind the MCP door. One that nobody has described is `destructive`. */
export function describeHostTool(...asked: Parameters<typeof describeAccess>): HostTool {
  const [server, name, , { tools }] = asked
  const brings = labelsOf(tools, namesOf(server, name))
  // A tool that passes takes nothing from its run, so one that brings labels is decided as any other.
  return brings ? { ...describeAccess(...asked), brings, passes: false } : describeAccess(...asked)
}

/** The keys under which `hosts.tools` may know a tool. */
export function namesOf(server: string, name: string): string[] {
  return server === HOST_SERVER ? [`${server}/${name}`, name] : [`${server}/${name}`]
}

function describeAccess(
  server: string,
  name: string,
  args: Record<string, unknown>,
  settings: HostSettings,
  { cwd, planFolder }: { cwd?: string; planFolder?: string } = {},
): HostTool {
  const builtIn = server === HOST_SERVER
  const known = builtIn ? BUILT_IN.get(name) : undefined
  const stated = entriesFitting(settings.tools, ...namesOf(server, name)).find((it) => it.access)?.access
  const local = builtIn && !known?.remote
  if (stated) return { tool: factsOf(server, name, stated), local }
  const [command, file] = [known?.command, known?.file].map((it) => (it === undefined ? undefined : args[it]))
  if (typeof command === 'string') {
    const options = { commands: settings.commands, scratchDirs: settings.scratch_dirs, cwd }
    const { access, remoteWrite, hint } = classifyCommand(command, options)
    return { tool: factsOf(server, name, access), local: !remoteWrite, hint }
  }
  // A shell command that could not be read might do anything, anywhere.
  if (!known || known.command)
    return { tool: factsOf(server, name, 'destructive'), local: local && !known, hint: UNKNOWN }
  const harmless = typeof file === 'string' && isScratchPath(file, [settings.scratch_dirs, planFolder ?? []].flat())
  return { tool: factsOf(server, name, harmless ? 'read' : known.access), local, passes: known.passes }
}

function factsOf(server: string, name: string, access: Access): ToolFacts {
  const hints = { readOnlyHint: access === 'read', destructiveHint: access === 'destructive' }
  return { server, name, access, annotations: { ...hints, idempotentHint: false, openWorldHint: true } }
}
