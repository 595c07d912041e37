// What the commands share with hook.cts, which repeats the values so that it need import nothing.
import { readJsonFile } from './json-file.ts'

/** What `remit exec` and `remit setup` leave for hooks, in a file that only the user can read. */
export interface Connection {
  url: string
  token: string
  /** A configuration that reaches the admin listener. */
  admin_config?: string
  /** What the user types to run Remit. */
  command?: string
  /** The `source` that the host reports for the MCP servers that were routed to the gateway. */
  mcp_source?: string
  /** The script that runs a command in a sandbox, if this machine can. */
  confine?: string
  /** `remit setup` wrote this file, and not `remit exec`. */
  lasting?: boolean
}

/** Names the connection file of the `remit exec` that started the host. */
export const EXEC_VARIABLE = 'REMIT_EXEC'

/** What each host's folder exports from its hook.cts. */
export interface HookClient {
  /** The events that exit code 2 blocks. For any other it means something else, such as "keep working". */
  blockingEvents: string[]
  /** The members that an answer may have. A host lets the call run on output that it does not understand. */
  answerKeys: string[]
  /** Facts from the host's machine, which go to the gateway under the event's `remit`. */
  context?(event: Record<string, unknown>): object
}

export function readConnection(file: string): Connection {
  const { url, token } = readJsonFile(file, { required: true })
  return { url: String(url), token: String(token) }
}
