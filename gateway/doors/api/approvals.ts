import type { IncomingMessage } from 'node:http'
import type { Caller } from '../../caller/caller.ts'
import type { Call } from '../../decide/call.ts'
import { Refusal } from '../../http/refusal.ts'
import { stringifyExact } from '../../json/exact.ts'
import type { Action } from '../../model/action.ts'
import { APPROVAL_STATUSES, type Approval } from '../../model/approval.ts'
import { agentPath } from '../../model/chain.ts'
import type { Decision } from '../../model/decision.ts'
import type { ApiHandler, ApiRequest } from './route.ts'

/** `GET /v1/approvals/<id>`. One that is not the caller's to see reads the same as one that does not exist. */
export const showApproval: ApiHandler = async ({ now, caller, params }) => {
  const found = await now.approvals.find(params.id ?? '')
  if (found && maySee(caller, found.approval, found.successors)) return json({ approval: found.approval })
  const message = 'There is no such approval of this agent or its descendants. One that has ended is kept for an hour.'
  return json({ error: { code: 'not-found', message } }, 404)
}

/** `GET /v1/approvals`: those of the caller and its descendants, oldest first. `?status=` picks one status. */
export const listApprovals: ApiHandler = async ({ now, caller, incoming }) => {
  const wanted = new URLSearchParams(incoming.url?.split('?')[1]).get('status') || 'all'
  if (wanted !== 'all' && !APPROVAL_STATUSES.some((it) => it === wanted))
    throw new Refusal(400, 'invalid-request', `status must be all, or one of: ${APPROVAL_STATUSES.join(', ')}.`)
  const all = await now.approvals.ofRun(caller.runId, (approval, successors) => maySee(caller, approval, successors))
  return json({ approvals: all.filter(({ status }) => wanted === 'all' || status === wanted) })
}

/** Decides an action, and keeps the request open while it is held. `Prefer: wait=<seconds>` shortens that (RFC 7240, 4.3). */
export async function admitOrWait({ now, caller, incoming }: ApiRequest, action: Action): Promise<Call> {
  const call = await now.admit(caller, action)
  if (call.decision.outcome !== 'ask') return call
  const left = (): boolean => incoming.socket.destroyed
  return now.approvalWatch.wait(call, caller, action, { most: preferredWait(incoming), left })
}

/** Tells a client that would not wait how long the gateway would, so that it can ask again with a longer timeout. */
export function waitHeader({ now }: ApiRequest, decision: Decision): Record<string, string> {
  const { wait } = now.config.approvals
  return decision.outcome === 'ask' && wait > 0 ? { 'remit-wait': String(wait) } : {}
}

function preferredWait({ headers }: IncomingMessage): number | undefined {
  const seconds = /(?:^|,)\s*wait\s*=\s*"?(\d+)/i.exec(String(headers.prefer ?? ''))?.[1]
  return seconds === undefined ? undefined : Number(seconds)
}

/** The agent that asked and its ancestors may see an approval. So may a sibling that has asked for the same call. */
function maySee({ runId, shown }: Caller, { run_id, agent }: Approval, successors: string[]): boolean {
  const path = agentPath(shown.chain)
  const asks = (id: string, i: number): boolean =>
    id === agent[i] || (i === agent.length - 1 && successors.includes(id))
  return runId === run_id && path.every(asks)
}

function json(body: object, status = 200): Response {
  const headers = { 'content-type': 'application/json', 'cache-control': 'no-store' }
  return new Response(stringifyExact(body), { status, headers })
}
