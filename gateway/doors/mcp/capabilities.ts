import { replaceAt } from '../../json/text.ts'
import { valueAt } from '../../json/value.ts'
import { META_CAPABILITIES, type Message } from '../../upstream/transport.ts'

// A request about a task names no tool, so the gateway could not judge it. Neither side is told that tasks exist.
const TASKS = [['tasks'], ['extensions', 'io.modelcontextprotocol/tasks']]

/** The message without the client capabilities that the upstream must not see. */
export function withoutCapabilities(message: Message, allowRoots: boolean): Message {
  const stripped = allowRoots ? TASKS : [...TASKS, ['roots']]
  let text = strip(message.text, message.value, ['params', '_meta', META_CAPABILITIES], stripped)
  if (message.method === 'initialize') text = strip(text, message.value, ['params', 'capabilities'], stripped)
  return text === message.text ? message : { ...message, text }
}

/** The answer to `initialize` or `server/discover`, without tasks. */
export function withoutServerTasks(text: string, value: unknown): string {
  return strip(text, value, ['result', 'capabilities'], TASKS)
}

function strip(text: string, value: unknown, at: string[], names: string[][]): string {
  const capabilities = valueAt(value, ...at)
  if (capabilities === undefined) return text
  const present = names.filter((name) => valueAt(capabilities, ...name) !== undefined)
  return present.reduce((json, name) => replaceAt(json, [...at, ...name], undefined), text)
}
