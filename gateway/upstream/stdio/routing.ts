import { type JsonObject, valueAt } from '../../json/value.ts'
import { GATEWAY_ITSELF } from '../transport.ts'
import type { Reply } from './reply.ts'

const FOR_THE_SESSION = /^(ping|roots\/list|notifications\/(\w+\/list_changed|resources\/updated))$/

/**
 * The stream for a server's request or notification: `later` if it is the whole session's and must wait for one, and
 * undefined if it could reach the wrong agent. Only progress says which request it belongs to, so anything else that
 * a request may have caused goes out only while a single agent has requests open.
 */
export function streamFor(
  message: JsonObject,
  pending: Iterable<Reply>,
  listener: Reply | undefined,
): Reply | 'later' | undefined {
  // The gateway's own requests, such as for the catalogue, have no client to tell.
  const open = [...pending].filter(({ exchange }) => exchange.agent !== GATEWAY_ITSELF)
  if (message.method === 'notifications/progress') {
    const token = valueAt(message, 'params', 'progressToken')
    const tokenOf = ({ exchange }: Reply): unknown =>
      valueAt(exchange.message?.value, 'params', '_meta', 'progressToken')
    return token === undefined ? undefined : ofOneAgent(open.filter((it) => tokenOf(it) === token))
  }
  if (open.length === 0 || FOR_THE_SESSION.test(String(message.method))) return listener ?? ofOneAgent(open) ?? 'later'
  return ofOneAgent(open) ?? (listener && ofOneAgent([listener, ...open]))
}

function ofOneAgent(replies: Reply[]): Reply | undefined {
  const one = replies.every(({ exchange }) => exchange.agent === replies[0]?.exchange.agent)
  return one ? replies.findLast(({ canStream }) => canStream) : undefined
}
