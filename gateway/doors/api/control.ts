import { z } from 'zod'
import { faultReason } from '../../decide/faults.ts'
import { readRequest } from '../../http/json-request.ts'
import { Refusal } from '../../http/refusal.ts'
import type { ControlAction } from '../../model/action.ts'
import { agentPath, nameSchema, type Principal } from '../../model/chain.ts'
import { reason } from '../../model/decision.ts'
import { RemitError } from '../../model/errors.ts'
import { narrowingSchema } from '../../model/grant.ts'
import { type ApiHandler, type ApiParts, type ApiRequest, refused } from './route.ts'

const narrowSchema = z.strictObject({ grant: narrowingSchema })

/** `DELETE /v1/delegations/<agent>`: ends one of the caller's children, seen before or not. */
export const endAgent: ApiHandler = (request, parts) => {
  const agent = nameSchema.safeParse(request.params.agent).data
  if (agent === undefined) throw new Refusal(400, 'invalid-request', "An agent's id has 1 to 256 characters.")
  const path = [...agentPath(request.principal.chain), agent]
  return control(request, { end: path }, parts, async (run) => {
    await parts.runs.endAgent(run, path)
    await parts.events.ended(run)
    return new Response(null, { status: 204 })
  })
}

/** `DELETE /v1/run` */
export const endRun: ApiHandler = (request, parts) => {
  requireRoot(request.principal, 'end')
  return control(request, { end: [] }, parts, async (run) => {
    await parts.runs.endRun(run)
    await parts.events.ended(run)
    return new Response(null, { status: 204 })
  })
}

/** `POST /v1/run/narrow` */
export const narrowRun: ApiHandler = async (request, parts) => {
  requireRoot(request.principal, 'narrow')
  const { grant } = (await readRequest(request.request, narrowSchema, parts.limits)).value
  return control(request, { narrow: grant }, parts, async (run) => {
    const id = await parts.runs.narrow(run, grant, 'root')
    parts.events.regranted(run)
    return Response.json({ id }, { status: 201 })
  })
}

/** Logs the change, then makes it. If that fails, the log and the caller both learn that it did not happen. */
async function control(
  { principal, origin }: ApiRequest,
  change: ControlAction['control'],
  parts: ApiParts,
  carryOut: (runId: string) => Promise<Response>,
): Promise<Response> {
  const { decision } = await parts.authorizer.decide(principal, { ...origin, kind: 'control', control: change })
  if (decision.outcome !== 'allow') return refused(decision)
  const started = performance.now()
  try {
    return await carryOut(parts.runs.idOf(principal))
  } catch (error) {
    const full = error instanceof RemitError && error.code === 'conflict'
    const why = full ? reason('limit-exceeded', error.message) : faultReason(error)
    const duration_ms = Math.round(performance.now() - started)
    parts.decisionLog.tryWrite({ outcome_of: decision.id, outcome: 'failed', duration_ms, error: why.message })
    return refused({ ...decision, outcome: 'deny', reasons: [why] })
  }
}

function requireRoot({ chain }: Principal, verb: string): void {
  if (chain.length > 1) throw new Refusal(403, 'not-owner', `Only the root agent's token can ${verb} the run.`)
}
