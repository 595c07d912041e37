// Keeps a held request open until a person answers it, and hears when its client gives up.
import { hash } from 'node:crypto'
import type { ServerResponse } from 'node:http'
import type { Caller } from '../../caller/caller.ts'
import type { Call } from '../../decide/call.ts'
import { textAt } from '../../json/text.ts'
import { valueAt } from '../../json/value.ts'
import type { Action } from '../../model/action.ts'
import type { Decision } from '../../model/decision.ts'
import { Draft } from '../../runs/draft.ts'
import { OPEN_HOLDS } from '../../runs/holds.ts'
import { type Field, RUN_SPACE } from '../../runs/records.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { formatEvent } from '../../upstream/sse.ts'
import { idKey } from '../../upstream/transport.ts'
import { actionOf } from './action.ts'
import type { Claim } from './check-ownership.ts'
import type { CredentialStep } from './credentials/attach.ts'
import { STREAM_HEADERS } from './downstream.ts'
import type { McpRequest } from './request.ts'

const CANCEL_SPACE = 'cancel:'
const CANCELLED_AT: Field<number> = 'at'
const PROGRESS_TOKEN = ['params', '_meta', 'progressToken']
/** A client that asked for no progress gets a stream only after this many beats, and before a 5 s read timeout. */
const QUIET_BEATS = 3

/** Returns the last decision about a held request. */
export function waitForAnswer(
  request: McpRequest,
  action: Action,
  held: Call,
  { response, claim, credentials }: { response: ServerResponse; claim: Claim; credentials?: CredentialStep },
): Promise<Call> {
  const { now, caller, exchange, incoming } = request
  const { message } = exchange
  if (message?.id === undefined) return Promise.resolve(held)
  const since = now.clock()
  const streams = incoming.headers.accept?.includes('text/event-stream')
  const token = textAt(message.text, PROGRESS_TOKEN)
  let beats = 0
  return now.approvalWatch.wait(held, caller, action, {
    left: () => claim.cancelled || response.destroyed || incoming.socket.destroyed,
    reread: (current, who) => reread(request, action, current, who, credentials),
    async leftElsewhere() {
      const draft = new Draft(now.store, cancelSpace(request, message.id))
      await draft.load([CANCELLED_AT])
      // In a session an id is never used twice (MCP, "Requests"), so the gateways' clocks need not agree.
      return (draft.get(CANCELLED_AT) ?? 0) >= (exchange.session === undefined ? since : 1)
    },
    held({ decision }) {
      if (!streams || (++beats <= QUIET_BEATS && !token) || response.writableNeedDrain) return
      if (!response.headersSent) response.writeHead(200, STREAM_HEADERS)
      response.write(formatEvent(token ? progress(token, beats, decision) : { comment: 'waiting for a person' }))
    },
  })
}

/** Moves a request on to `now`, so that it is judged, sent and screened as one that arrived this moment would be. */
async function reread(
  request: McpRequest,
  earlier: Action,
  now: Snapshot,
  caller: Caller,
  credentials: CredentialStep | undefined,
): Promise<Action | undefined> {
  const { name, connection, needsCredential } = request.upstream
  const upstream = now.upstreams.get(name)
  // Its session and its place in the queue belong to the connection that it arrived on.
  if (upstream?.connection !== connection || upstream.needsCredential !== needsCredential) return undefined
  // A stand-in goes on answering for itself.
  if (request.upstream === request.now.upstreams.get(name)) request.upstream = upstream
  request.now = now
  request.caller = caller
  if (credentials && !(await credentials.refresh(request))) return undefined
  const { action, fault } = await actionOf(request)
  request.exchange.reads = action.kind === 'tool' && action.tool.access === 'read'
  // The earlier action also holds what a hook or an earlier round vouched for.
  return fault ? undefined : { ...earlier, ...action }
}

/**
 * A client that times out sends `notifications/cancelled` and may leave its request open. That can reach another gateway,
 * or come with no session to match it by, so it is left in the store for the waiting request to find.
 */
export async function noteCancellation(request: McpRequest): Promise<void> {
  const { now, caller, exchange } = request
  // A host token's calls are in the runs of its sessions, which a cancellation does not name.
  if (!caller.principal.host) {
    const run = new Draft(now.store, RUN_SPACE + caller.runId)
    await run.load([OPEN_HOLDS])
    if (!run.get(OPEN_HOLDS)?.length) return
  }
  const draft = new Draft(now.store, cancelSpace(request, valueAt(exchange.message?.value, 'params', 'requestId')))
  draft.put(CANCELLED_AT, now.clock())
  await draft.commit(now.clock() + (now.config.approvals.wait + 60) * 1000)
}

function cancelSpace({ scope, exchange }: McpRequest, id: unknown): string {
  return CANCEL_SPACE + hash('sha256', `${scope} ${exchange.agent} ${idKey(id)}`, 'base64url')
}

/** Progress must increase (MCP, "Progress"), and the upstream's own follows, so this stays far below its first step. */
function progress(token: string, beats: number, { approval }: Decision): { event: string; data: string } {
  const rest = JSON.stringify({ progress: beats / 1e6, message: `Waiting for a person to approve ${approval?.id}.` })
  const params = `{"progressToken":${token},${rest.slice(1)}`
  return { event: 'message', data: `{"jsonrpc":"2.0","method":"notifications/progress","params":${params}}` }
}
