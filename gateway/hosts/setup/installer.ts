import type { JsonObject } from '../../json/value.ts'
import type { Connection } from './connection.ts'

/** A command line, split where Remit's own flags go. */
export interface HostCommand {
  /** Such as `claude`, or `npx @openai/codex`. */
  program: [string, ...string[]]
  args: string[]
}

/** The MCP servers that a host would connect to. */
export interface Servers {
  /** As entries of `upstreams` in remit.yaml. */
  upstreams: Record<string, JsonObject>
  /** Those that cannot go behind a gateway, each with the reason. */
  outside: Record<string, string>
  /** Those that need a sign-in, whether or not `remit login` has made one. */
  signIn?: Record<string, JsonObject>
}

/** How a host is to reach its gateway. */
export interface Wiring {
  connection: Connection
  connectionFile: string
  upstreams: string[]
}

/** What `remit setup` changed, in whatever shape the host's `uninstall` needs. */
export type Changes = JsonObject

/** What the commands need of each host. */
export interface Installer {
  name: string
  /** What people type to start it. */
  program: string
  /** Matches the word of a command line that starts it. */
  pattern: RegExp
  /** Whether `remit setup` is for one project, or for all of the user's. */
  scope: 'project' | 'user'
  /** The `source` that its hook events give for a server that each command has routed. */
  mcpSources?: { exec: string; setup: string }
  /** The arguments that open a session again. */
  resumeArgs(session: string): string[]
  /** The arguments that stop a session which runs in the background, where the host has such sessions. */
  stopArgs?(session: string): string[]
  /** Whether the host has saved a session, and so can open it again. */
  isSaved?(session: string): boolean
  /** Where `remit setup` puts its hooks, if the host keeps them in a JSON file. */
  hooksFile?(): string
  /** `command` is absent for `remit setup`. */
  findServers(command?: HostCommand): Promise<Servers>
  /** The arguments and variables that guard one process. Files that it needs go in `folder`. */
  guard(command: HostCommand, wiring: Wiring, folder: string): Promise<{ args: string[]; env?: Record<string, string> }>
  /** Calls `save` before it changes anything, so that a failure halfway can be undone. Returns the files changed. */
  install(wiring: Wiring, save: (changes: Changes) => void): Promise<string[]>
  uninstall(changes: Changes): Promise<void>
  /** What is wrong with an installation. */
  inspect(wiring: Wiring): Promise<string[]>
}
