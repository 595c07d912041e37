import type { IncomingMessage } from 'node:http'
import type { Caller } from '../caller/caller.ts'
import { whyEnded } from '../decide/admit.ts'
import { hasArrived, meterBody } from '../http/body.ts'
import { Refusal } from '../http/refusal.ts'
import { BODIES } from '../model/memory.ts'
import type { Rule } from '../model/rules.ts'
import type { Snapshot } from '../runtime/snapshot.ts'

/** An agent with a low limit must still be able to answer and cancel. */
const MIN_UNREAD = 100

/** How many of each agent's requests are still arriving. */
const unread = new Map<string, number>()

/**
 * Counts a request before its body is read, and puts a large body under the memory budget. Returns what to call when
 * the request is over. A small request that has already arrived, as most have, needs neither. Throws a `Refusal`.
 */
export function countUnread(now: Snapshot, caller: Caller, incoming: IncomingMessage): (() => void) | undefined {
  if (hasArrived(incoming)) return undefined
  const { agentKey } = caller
  const most = Math.max(now.config.limits.max_requests_per_agent, MIN_UNREAD)
  if ((unread.get(agentKey) ?? 0) >= most) {
    const message = `This agent has ${most} requests that are still arriving (limits.max_requests_per_agent).`
    throw new Refusal(429, 'limit-exceeded', message, { headers: { 'retry-after': '1' } })
  }
  let counted = true
  const uncount = (): void => {
    const left = (unread.get(agentKey) ?? 0) - Number(counted)
    counted = false
    if (left > 0) unread.set(agentKey, left)
    else unread.delete(agentKey)
  }
  unread.set(agentKey, (unread.get(agentKey) ?? 0) + 1)
  if (incoming.method !== 'POST') uncount()
  incoming.once('end', uncount)
  const hold = BODIES.hold(agentKey)
  meterBody(incoming, hold, async () => {
    const ended = await whyEnded(now, caller)
    if (ended) throw new Refusal(403, ended.rule as Rule, ended.message)
  })
  return () => {
    uncount()
    hold.release()
  }
}
