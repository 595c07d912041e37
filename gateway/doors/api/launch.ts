import { z } from 'zod'
import { readRequest } from '../../http/json-request.ts'
import { Refusal } from '../../http/refusal.ts'
import {
  agentPath,
  type Chain,
  lastLink,
  MAX_CHAIN_LINKS,
  nameSchema,
  type Principal,
  proseSchema,
} from '../../model/chain.ts'
import { durationSchema } from '../../model/duration.ts'
import { RemitError } from '../../model/errors.ts'
import { grantSchema } from '../../model/grant.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { GATEWAY_ISSUER } from '../../token/claims.ts'
import { newLink } from '../../token/link.ts'
import { mintToken } from '../../token/mint.ts'
import { admitOrWait, waitHeader } from './approvals.ts'
import { type ApiHandler, refused } from './route.ts'

/** Some 250,000 model tokens. All of it is screened while other calls wait. */
const MAX_HANDOFF_CHARACTERS = 1024 * 1024

const launchSchema = z.strictObject({
  // A URL's path cannot carry these two, so such an agent could never be ended.
  agent: nameSchema.refine((id) => id !== '.' && id !== '..', 'expected an id other than . and ..').optional(),
  type: nameSchema.optional(),
  task: proseSchema.optional(),
  context: z.unknown().optional(),
  grant: grantSchema.optional(),
  self_grant: grantSchema.optional(),
  quarantine: z.boolean().optional(),
  ttl: durationSchema.optional(),
})

/** `POST /v1/delegations`: launches a sub-agent of the caller, or renews one. */
export const launch: ApiHandler = async (request) => {
  const { now, caller, incoming, origin } = request
  const { principal } = caller
  const { value, text } = await readRequest(incoming, launchSchema, now.config.limits)
  if (text.length > MAX_HANDOFF_CHARACTERS) {
    throw new Refusal(
      413,
      'limit-exceeded',
      `A launch takes up to ${MAX_HANDOFF_CHARACTERS} characters. Hand over a path instead.`,
    )
  }
  if (principal.chain.length >= MAX_CHAIN_LINKS)
    throw new Refusal(403, 'too-deep', `A chain has at most ${MAX_CHAIN_LINKS} links.`)
  const { context, ...wanted } = value
  const link = newLink(wanted, now.clock(), principal.chain)
  // The token is signed before the decision, so that a launch whose token would be too large takes no number.
  const token = await signChain(principal, [...principal.chain, link], now)
  const action = { ...origin, kind: 'launch' as const, link, context, request: text }
  const { decision, launched } = await admitOrWait(request, action)
  if (!launched) return refused(decision, waitHeader(request, decision))
  await now.credentials?.keepSubject(caller)
  // A renewal need not repeat the task for the log to go on showing it.
  const task =
    launched.renewed && link.task === undefined
      ? await now.runs.taskOf(caller.runId, agentPath([...principal.chain, link])).catch(() => undefined)
      : undefined
  const answer = {
    token:
      task === undefined
        ? token
        : await signChain(principal, [...principal.chain, { ...link, task }], now).catch(() => token),
    agent: link.agent,
    number: launched.number,
    expires_at: link.exp,
    decision,
  }
  return Response.json(answer, { status: launched.renewed ? 200 : 201, headers: { 'cache-control': 'no-store' } })
}

/** A token of the gateway's own for `chain`, in the principal's run. */
export async function signChain(
  principal: Principal,
  chain: Chain,
  { config, signingKeys, clock }: Snapshot,
): Promise<string> {
  const { user, run, instruction, issuer } = principal
  const claims = {
    iss: GATEWAY_ISSUER,
    aud: config.audience,
    sub: user,
    iat: Math.floor(clock() / 1000),
    exp: lastLink(chain).exp,
  }
  try {
    return await mintToken(
      { ...claims, remit: { v: 1, run, instruction, root_iss: issuer, claims: principal.claims, chain } },
      signingKeys[0],
    )
  } catch (error) {
    throw error instanceof RemitError ? new Refusal(400, 'limit-exceeded', error.message) : error
  }
}
