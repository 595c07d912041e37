import { Refusal } from '../../http/refusal.ts'
import { valueAt } from '../../json/value.ts'
import type { Awaited, Ownership } from './ownership.ts'
import type { McpRequest } from './request.ts'

export interface Claim {
  /** For a GET that resumes a stream, the request whose answer is due on it. */
  resumed?: Awaited
  /** Its client has cancelled the request before it could be forwarded. */
  cancelled: boolean
  release(): void
}

/** Holds a request's id while it is being decided, or two agents could both find it free. Throws a `Refusal`. */
export function claimOwnership(request: McpRequest, ownership: Ownership): Claim {
  const { message, session, agent } = request.exchange
  const claim: Claim = { resumed: checkOwnership(request, ownership), cancelled: false, release() {} }
  if (message?.id === undefined || message.method === undefined || session === undefined) return claim
  const release = ownership.begin(request.scope, message.id, { agent, cancelled: () => (claim.cancelled = true) })
  claim.release = () => release(true)
  return claim
}

/**
 * Refuses a message that reaches for another agent's request, stream or question.
 * For a GET that resumes this agent's own stream, returns the request whose answer is due on it.
 */
function checkOwnership({ exchange, incoming, scope }: McpRequest, ownership: Ownership): Awaited | undefined {
  const { message, agent, session, modern } = exchange
  if (!message) {
    const eventId = exchange.verb === 'GET' ? incoming.headers['last-event-id'] : undefined
    const owner = typeof eventId === 'string' ? ownership.eventOwner(scope, eventId) : undefined
    // An event that is not remembered could be anyone's, so the client gets a fresh stream with nothing replayed.
    if (!owner) return undefined
    if (owner.agent !== agent) throw notOwner('That stream belongs to another agent.')
    exchange.headers['last-event-id'] = String(eventId)
    return owner.last || owner.request?.abandoned ? undefined : owner.request
  }
  if (message.method === undefined) {
    if (!ownership.takeQuestion(scope, message.id, agent))
      throw notOwner('This agent has no open question with that id.')
  } else if (message.method === 'notifications/cancelled') {
    const id = valueAt(message.value, 'params', 'requestId')
    if (ownership.takenByAnother(scope, id, agent)) throw notOwner('That request belongs to another agent.')
  } else if (message.id !== undefined && session !== undefined && !modern) {
    if (ownership.takenByAnother(scope, message.id, agent)) throw idTaken()
  }
  return undefined
}

function idTaken(): Refusal {
  return new Refusal(400, 'not-owner', 'Another agent in this session has a request with this id. Use a new id.', {
    code: -32600,
  })
}

function notOwner(message: string): Refusal {
  return new Refusal(403, 'not-owner', message)
}
