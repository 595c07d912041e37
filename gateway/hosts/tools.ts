import { placeWrites, toolChanges } from '../facts/changes.ts'
import { readPatch } from '../facts/patch.ts'
import { describeCommand, type ShellOptions } from '../facts/shell/index.ts'
import { MAX_LENGTH } from '../facts/shell/limits.ts'
import { isScratchPath } from '../facts/shell/paths.ts'
import { powerShellAsBash } from '../facts/shell/powershell.ts'
import { HOST_SERVER } from '../model/action.ts'
import { type Changes, NO_CHANGES } from '../model/changes.ts'
import type { Access } from '../model/grant.ts'
import { labelsOf } from '../model/labels.ts'
import { offload } from '../model/offload.ts'
import { statedOf } from '../model/pattern.ts'
import type { ToolFacts, ToolSettings } from '../model/policy-input.ts'
import type { BuiltInTool } from './host.ts'
import { HOSTS } from './registry.ts'

export interface HostSettings {
  /** By a built-in tool's name, or by `server/tool` for an MCP tool that is not behind Remit. */
  tools: Record<string, ToolSettings>
  /** By a command's leading words. */
  commands: ShellOptions['commands']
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
  changes: Changes
}

interface Whereabouts extends Pick<ShellOptions, 'cwd' | 'cwdMayDiffer'> {
  planFolder?: string
}

// A grant says `host/Edit` and names no host, so every door reads the same joined table.
const BUILT_IN = new Map(HOSTS.flatMap(({ tools }) => Object.entries(tools)))
/** Up to this many characters, the hardest command takes a few tens of milliseconds. */
const LONG_COMMAND = 4096
const UNREAD: Changes = { ...NO_CHANGES, unread: true }
const UNKNOWN = 'Remit does not know what this tool does. The operator can state its access under hosts.tools.'

/** The facts about a tool that is not behind the MCP door. One that nobody has described is `destructive`. */
export function describeHostTool(...asked: Parameters<typeof describeAccess>): HostTool {
  const [server, name, , { tools }] = asked
  const brings = labelsOf(tools, namesOf(server, name))
  // A tool that passes takes nothing from its run, so one that brings labels is decided as any other.
  return brings ? { ...describeAccess(...asked), brings, passes: false } : describeAccess(...asked)
}

/** The same, but a long shell command is read in a worker, since that can take a second. */
export async function readHostTool(...asked: Parameters<typeof describeAccess>): Promise<HostTool> {
  const [server, name, args, settings, where] = asked
  const key = server === HOST_SERVER ? BUILT_IN.get(name)?.command : undefined
  const command = key && args[key]
  if (!key || typeof command !== 'string' || command.length <= LONG_COMMAND) return describeHostTool(...asked)
  const own = { [key]: command.slice(0, MAX_LENGTH + 1) }
  return offload<typeof describeHostTool>('hosts/tools.js', 'describeHostTool', server, name, own, settings, where)
}

/** The keys under which `hosts.tools` may know a tool. */
function namesOf(server: string, name: string): string[] {
  return server === HOST_SERVER ? [`${server}/${name}`, name] : [`${server}/${name}`]
}

function describeAccess(
  server: string,
  name: string,
  args: Record<string, unknown>,
  settings: HostSettings,
  where: Whereabouts = {},
): HostTool {
  const builtIn = server === HOST_SERVER
  const known = builtIn ? BUILT_IN.get(name) : undefined
  const stated = statedOf(settings.tools, ...namesOf(server, name))
  const found = known
    ? describeKnown(known, args, settings, where)
    : { access: 'destructive' as const, local: builtIn, hint: UNKNOWN, changes: NO_CHANGES }
  const { access, ...rest } = found
  const tool = factsOf(server, name, stated?.access ?? access)
  const added =
    known && !stated
      ? NO_CHANGES
      : toolChanges({ ...tool, effects: stated?.effects, path_arguments: stated?.writes }, args, where.cwd)
  const changes = joinChanges(found.changes, added)
  if (!stated?.access) return { ...rest, tool, changes }
  return {
    tool,
    local: builtIn && !known?.remote,
    changes: { ...changes, opaque: changes.opaque && { ...changes.opaque, known: stated.access } },
  }
}

function describeKnown(
  known: BuiltInTool,
  args: Record<string, unknown>,
  settings: HostSettings,
  { cwd, cwdMayDiffer, planFolder }: Whereabouts,
): Omit<HostTool, 'tool'> & { access: Access } {
  if (known.readingActions?.includes(args.action as string)) return { access: 'read', local: true, changes: NO_CHANGES }
  if (known.startsSession?.(args)) return { access: known.access, local: false, changes: UNREAD }
  if (known.command) {
    const command = args[known.command] ?? (known.language === 'input' ? '' : undefined)
    // A shell command that could not be read might do anything, anywhere.
    if (typeof command !== 'string') return { access: 'destructive', local: false, hint: UNKNOWN, changes: UNREAD }
    const options = { commands: settings.commands, scratchDirs: settings.scratch_dirs, cwd, cwdMayDiffer }
    if (known.language) return { access: known.access, ...guessAt(command, known.language, options) }
    const { access, remoteWrite, hint, changes } = describeCommand(command, options)
    return { access, local: !remoteWrite, hint, changes }
  }
  const file = known.file && args[known.file]
  const text = known.patch && (args[known.patch] ?? args.input ?? args.patch)
  const patch = typeof text === 'string' ? readPatch(text) : undefined
  const harmless = typeof file === 'string' && isScratchPath(file, [settings.scratch_dirs, planFolder ?? []].flat())
  const writes = typeof file === 'string' ? [{ path: file, possible: harmless }] : (patch?.writes ?? [])
  const changes: Changes = {
    effects: [...(known.effects ?? []), ...(patch?.deletes ? ['delete' as const] : [])],
    ...placeWrites(writes, cwd),
  }
  if ((known.file || known.patch) && writes.length === 0) changes.unplaced = 'a file that it does not name'
  return { access: harmless ? 'read' : known.access, local: !known.remote, passes: known.passes, changes }
}

/** What a command that is not bash is seen to change. It may do more, so it counts as a program. */
function guessAt(
  command: string,
  language: BuiltInTool['language'],
  options: ShellOptions,
): Pick<HostTool, 'local' | 'changes'> {
  const restates = language === 'powershell' && command.length <= MAX_LENGTH
  const { remoteWrite, changes } = describeCommand(restates ? powerShellAsBash(command) : command, options)
  // Input may be meant for another kind of program, to which `a > b` is no write. So only a denied path refuses it.
  const doubted = language === 'input' && {
    writes: changes.writes.map((write) => ({ ...write, possible: true })),
    unplaced: undefined,
  }
  const opaque = command === '' ? undefined : { known: 'destructive' as const, program: true }
  return { local: !remoteWrite, changes: { ...changes, ...doubted, opaque } }
}

function joinChanges(first: Changes, second: Changes): Changes {
  if (second === NO_CHANGES) return first
  const effects = [...new Set([...first.effects, ...second.effects])]
  return { ...first, effects, writes: [...first.writes, ...second.writes], unplaced: first.unplaced ?? second.unplaced }
}

function factsOf(server: string, name: string, access: Access): ToolFacts {
  const hints = { readOnlyHint: access === 'read', destructiveHint: access === 'destructive' }
  return { server, name, access, annotations: { ...hints, idempotentHint: false, openWorldHint: true } }
}

/** Whether a tool needs no grant, unless the operator says otherwise. */
export function passesAlways({ server, name, access }: Pick<ToolFacts, 'server' | 'name' | 'access'>): boolean {
  return server === HOST_SERVER && access === 'read' && BUILT_IN.get(name)?.passes === true
}
