import { randomUUID } from 'node:crypto'
import { z } from 'zod'
import type { Caller } from '../../caller/caller.ts'
import { readRequest } from '../../http/json-request.ts'
import { Refusal } from '../../http/refusal.ts'
import { type Chain, nameSchema, proseSchema } from '../../model/chain.ts'
import { durationSchema } from '../../model/duration.ts'
import { ACCESS_LEVELS, type Grant, grantSchema } from '../../model/grant.ts'
import { fields } from '../../runs/records.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { newLink } from '../../token/link.ts'
import { control } from './control.ts'
import { signChain } from './launch.ts'
import type { ApiHandler } from './route.ts'

const startSchema = z.strictObject({
  instruction: z
    .string()
    .max(1024 * 1024)
    .pipe(proseSchema)
    .optional(),
  grant: grantSchema.optional(),
  run: nameSchema.optional(),
  ttl: durationSchema.optional(),
})

/** `POST /v1/runs`: trades a user's access token for the root token of a run. Naming the run again renews it. */
export const startRun: ApiHandler = async (request) => {
  const { now, caller: user } = request
  if (!user.principal.signedByProvider)
    throw new Refusal(403, 'not-owner', "Only an identity provider's access token can start or renew a run.")
  const { value } = await readRequest(request.incoming, startSchema, now.config.limits)
  const provider = now.config.identity_providers.find((it) => it.issuer === user.principal.issuer)
  const onlyRun = provider?.run_claim && user.principal.run
  const { run = onlyRun ?? randomUUID(), ttl } = value
  if (onlyRun && run !== onlyRun)
    throw new Refusal(
      403,
      'not-owner',
      `This access token has one run, ${onlyRun}. Leave run out, to start or renew it.`,
    )
  const { chain: signedIn } = user.principal
  const earlier = await earlierTerms(now, user.as({ ...user.principal, run }))
  // A renewal that states no grant keeps the one that the run has, and does not fall back to the provider's.
  const grant = withinAccess(value.grant ?? earlier.grant, signedIn[0].grant)
  const chain: Chain = [newLink({ agent: signedIn[0].agent, grant, ttl }, now.clock(), signedIn)]
  const root = user.as({ ...user.principal, run, chain, instruction: value.instruction ?? earlier.instruction })
  const token = await signChain(root.principal, chain, now)
  return control({ ...request, caller: root }, { start: grant }, async () => {
    // A token that the gateway signed counts only for an agent that the store knows.
    await now.runs.transact(root, (state) => state.admit((link) => now.masker.link(link)))
    await now.credentials?.keepSubject(root)
    const answer = { token, run, expires_at: chain[0].exp }
    return Response.json(answer, { status: 201, headers: { 'cache-control': 'no-store' } })
  })
}

/** What the run was last started with, if it is known. Throws if it has ended. */
function earlierTerms(now: Snapshot, root: Caller): Promise<{ grant?: Grant; instruction?: string }> {
  const about = fields.agentDescription([root.chain[0].agent])
  return now.runs.transact(root, async (state) => {
    if (state.ended || state.links[0]?.ended) throw new Refusal(403, 'revoked', 'This run has ended. Start another.')
    await state.load([about, fields.runDescription])
    return { grant: state.draft.get(about)?.grant, instruction: state.draft.get(fields.runDescription)?.instruction }
  })
}

/** The root must state its access. All of the provider's grant binds each call besides, as the principal's `ceiling`. */
function withinAccess(wanted: Grant | undefined, ceiling: Grant | undefined): Grant {
  const access = ACCESS_LEVELS.find((level) => level === wanted?.access || level === ceiling?.access)
  return { ...(wanted ?? ceiling), access }
}
