import type { IncomingMessage } from 'node:http'
import type { Caller } from '../caller/caller.ts'
import { faultReason } from '../decide/faults.ts'
import { bearerOf, checkOrigin } from '../http/headers.ts'
import { Refusal } from '../http/refusal.ts'
import type { Action, UnreadAction } from '../model/action.ts'
import type { Decision } from '../model/decision.ts'
import { messageOf, RemitError } from '../model/errors.ts'
import type { Snapshot } from '../runtime/snapshot.ts'
import { countUnread } from './unread-bodies.ts'

/** What is known of a request so far. A door adds to it as it reads, so that a refusal's record says all that it can. */
export interface Attempt {
  caller?: Caller
  action: Action | UnreadAction
}

/**
 * The way into every door that agents use. It checks the origin and the token, counts the request, and runs `serve`.
 * Whatever is thrown is recorded as a denial and handed to `render`, with the `Refusal` unless it was a fault of the
 * gateway's.
 */
export async function guard<T>(
  now: Snapshot,
  incoming: IncomingMessage,
  attempt: Attempt,
  serve: (caller: Caller) => Promise<T>,
  render: (decision: Decision, refusal?: Refusal) => T,
): Promise<T> {
  let release: (() => void) | undefined
  try {
    checkOrigin(incoming, now.config)
    const token = bearerOf(incoming)
    if (!token) throw unauthorized('Send a delegation token, as Authorization: Bearer <token>.', 'Bearer realm="remit"')
    attempt.caller = await now.authenticate(token, attempt.action.server).catch(challenge)
    release = countUnread(now, attempt.caller, incoming)
    return await serve(attempt.caller)
  } catch (error) {
    const refusal = error instanceof Refusal ? error : undefined
    if (!refusal) now.log.error({ error: now.masker.text(messageOf(error)) }, 'a request failed')
    return render(await now.refuse(attempt.caller, attempt.action, refusal?.reason ?? faultReason(error)), refusal)
  } finally {
    release?.()
  }
}

/** RFC 6750, section 3. */
function challenge(error: unknown): never {
  if (!(error instanceof RemitError)) throw error
  // A message may quote the token's claims, and a header takes only plain ASCII.
  const description = error.message.replace(/[^ !#-[\]-~]/g, "'").slice(0, 200)
  throw unauthorized(error.message, `Bearer error="invalid_token", error_description="${description}"`)
}

function unauthorized(message: string, challenge: string): Refusal {
  return new Refusal(401, 'invalid-token', message, { headers: { 'www-authenticate': challenge } })
}
