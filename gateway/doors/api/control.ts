import { z } from 'zod'
import { faultReason } from '../../decide/faults.ts'
import { readRequest } from '../../http/json-request.ts'
import { Refusal } from '../../http/refusal.ts'
import type { ControlAction } from '../../model/action.ts'
import { agentPath, nameSchema, type Principal } from '../../model/chain.ts'
import { reason } from '../../model/decision.ts'
import { RemitError } from '../../model/errors.ts'
import { narrowingSchema } from '../../model/grant.ts'
import { type ApiHandler, type ApiRequest, refused } from './route.ts'

const narrowSchema = z.strictObject({ grant: narrowingSchema })

/** `DELETE /v1/delegations/<agent>`: ends one of the caller's children, seen before or not. */
export const endAgent: ApiHandler = (request) => {
  const { now, caller } = request
  const agent = nameSchema.safeParse(request.params.agent).data
  if (agent === undefined) throw new Refusal(400, 'invalid-request', "An agent's id has 1 to 256 characters.")
  const path = [...agentPath(caller.principal.chain), agent]
  return control(request, { end: path }, async () => {
    await now.runs.endAgent(caller.runId, path)
    await now.streams.sweep(caller.runId)
    await now.approvalWatch.sweep(caller.runId, true)
    return new Response(null, { status: 204 })
  })
}

/** `DELETE /v1/run` */
export const endRun: ApiHandler = (request) => {
  const { now, caller } = request
  requireRoot(caller.principal, 'end')
  return control(request, { end: [] }, async () => {
    await now.runs.endRun(caller.runId)
    await now.streams.sweep(caller.runId)
    await now.approvalWatch.sweep(caller.runId, true)
    return new Response(null, { status: 204 })
  })
}

/** `POST /v1/run/narrow` */
export const narrowRun: ApiHandler = async (request) => {
  const { now, caller } = request
  requireRoot(caller.principal, 'narrow')
  const { grant } = (await readRequest(request.incoming, narrowSchema, now.config.limits)).value
  return control(request, { narrow: grant }, async () => {
    const id = await now.runs.narrow(caller.runId, grant, 'root')
    now.streams.toolsChanged(caller.runId)
    return Response.json({ id }, { status: 201 })
  })
}

/** Logs the change, then makes it. If that fails, the log and the caller both learn that it did not happen. */
export async function control(
  { now, caller, origin }: ApiRequest,
  change: ControlAction['control'],
  carryOut: () => Promise<Response>,
): Promise<Response> {
  const call = await now.admit(caller, { ...origin, kind: 'control', control: change })
  if (!call.allowed) return refused(call.decision)
  try {
    return await carryOut()
  } catch (error) {
    const full = error instanceof RemitError && error.code === 'conflict'
    const why = full ? reason('limit-exceeded', error.message) : faultReason(error)
    call.settle({ outcome: 'failed', error: why.message })
    return refused({ ...call.decision, outcome: 'deny', reasons: [why] })
  }
}

function requireRoot({ chain }: Principal, verb: string): void {
  if (chain.length > 1) throw new Refusal(403, 'not-owner', `Only the root agent's token can ${verb} the run.`)
}
