import { replaceAt } from '../../json/text.ts'
import { isObject, valueAt } from '../../json/value.ts'
import { META_CAPABILITIES, type Message } from '../../upstream/transport.ts'

// A request about a task names no tool, so the gateway could not judge it. Neither side is told that tasks exist.
const TASKS = [['tasks'], ['extensions', 'io.modelcontextprotocol/tasks']]
/** Where drafts of the Skills extension put it. Its files stay readable as resources. */
const SKILLS = [['skills'], ['experimental', 'io.modelcontextprotocol/skills']]
/** The extensions that are known to add no method. Any other may, and a method that cannot be judged is refused. */
const WITHOUT_METHODS = ['ui', 'oauth-client-credentials', 'enterprise-managed-authorization'].map(
  (name) => `io.modelcontextprotocol/${name}`,
)

/** The message without the client capabilities that the upstream must not see. */
export function withoutCapabilities(message: Message, allowRoots: boolean): Message {
  const stripped = allowRoots ? TASKS : [...TASKS, ['roots']]
  let text = strip(message.text, message.value, ['params', '_meta', META_CAPABILITIES], stripped)
  if (message.method === 'initialize') text = strip(text, message.value, ['params', 'capabilities'], stripped)
  return text === message.text ? message : { ...message, text }
}

/** The answer to `initialize` or `server/discover`, without the offers that the gateway would not let a client take up. */
export function withRelayedCapabilities(text: string, value: unknown, allowed: readonly string[] = []): string {
  const offered = valueAt(value, 'result', 'capabilities', 'extensions')
  const unknown = Object.keys(isObject(offered) ? offered : {}).filter(
    (name) => !WITHOUT_METHODS.includes(name) && !allowed.includes(name),
  )
  return strip(
    text,
    value,
    ['result', 'capabilities'],
    [...TASKS, ...SKILLS, ...unknown.map((name) => ['extensions', name])],
  )
}

function strip(text: string, value: unknown, at: string[], names: string[][]): string {
  const capabilities = valueAt(value, ...at)
  if (capabilities === undefined) return text
  const present = names.filter((name) => valueAt(capabilities, ...name) !== undefined)
  return present.reduce((json, name) => replaceAt(json, [...at, ...name], undefined), text)
}
