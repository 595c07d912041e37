import type { Access, Effect } from '../model/grant.ts'
import type { Wire } from './event.ts'
import type { Installer } from './setup/installer.ts'

/** A program that runs agents and reports what they do through hooks. Its code loads when it is first needed. */
export interface Host {
  /** The name of its folder here, of its route under `/hooks/`, and of its argument on the command line. */
  name: string
  tools: ToolTable
  /** The member of an MCP call's `_meta` that repeats the id which the hook saw. */
  callIdKey?: string
  wire(): Promise<Wire>
  /** Only commands ask for this, so a serving gateway never loads it. */
  installer(): Promise<Installer>
}

/** A host's built-in tools, by the names that grants give them after `host/`. The docs publish each table. */
export type ToolTable = Record<string, BuiltInTool>

export interface BuiltInTool {
  access: Access
  /** It only plans, searches for tools, waits or reports back, so it needs no grant and spends no budget. */
  passes?: boolean
  /** The argument that holds a shell command. When it is there, the command decides the access. */
  command?: string
  /**
   * The command is not bash: it is PowerShell, or input to a running program, which may be a shell. Its effects, paths
   * and commands are looked for, but the tool keeps its access.
   */
  language?: 'powershell' | 'input'
  /** Whether the call starts work in a session of its own, where no limit of this one binds. */
  startsSession?(args: Record<string, unknown>): boolean
  /** The argument that names the one file that it writes. */
  file?: string
  /** The argument that holds a patch, which names the files that it writes. */
  patch?: string
  /** The values of its `action` argument with which it only reads. */
  readingActions?: string[]
  effects?: Effect[]
  /** It may act beyond the agent's own machine. */
  remote?: boolean
}

/** Gives one description to each tool in a list of names. */
export function toolsNamed(names: string, tool: BuiltInTool): ToolTable {
  return Object.fromEntries(names.split(/\s+/).flatMap((name) => (name ? [[name, tool]] : [])))
}
