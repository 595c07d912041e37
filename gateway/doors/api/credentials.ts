// `/v1/credentials`. A user's credentials are for their run's root to manage, and for nobody to read.
import { z } from 'zod'
import { readRequest } from '../../http/json-request.ts'
import { Refusal } from '../../http/refusal.ts'
import { BEARER_TOKEN } from '../../upstream/credential.ts'
import type { Upstream } from '../../upstream/upstream.ts'
import { connectLink } from '../browser/connect-link.ts'
import { control } from './control.ts'
import type { ApiHandler, ApiRequest } from './route.ts'

const credentialSchema = z.strictObject({
  token: z.string().regex(BEARER_TOKEN, 'expected up to 16,384 characters of ASCII, with no spaces and no "Bearer"'),
  expires_at: z
    .union(
      [
        z.number().max(1e11, 'expected seconds since the epoch, not milliseconds'),
        z.iso.datetime({ offset: true }).transform((it) => Date.parse(it) / 1000),
      ],
      'expected seconds since the epoch, or a time as in RFC 3339',
    )
    .nullish(),
})

/** `GET /v1/credentials`: the upstreams that take the user's own credential, and which of them have one. */
export const listCredentials: ApiHandler = async (request) => {
  const { now, caller } = request
  await requireActiveRoot(request)
  const held = (await now.credentials?.list(caller.userKey)) ?? []
  const credentials = [...now.upstreams.values()].flatMap((upstream) => {
    const { per_user, oauth } = upstream.settings.auth ?? {}
    if (!per_user && !oauth) return []
    const { connected_at, expires_at } = held.find((it) => it.upstream === upstream.name && it.current) ?? {}
    const connected = connected_at !== undefined && now.clock() < (expires_at ?? Infinity) * 1000
    const about = { upstream: upstream.name, kind: oauth ? 'oauth' : 'per_user', connected }
    return { ...about, connected_at, expires_at, connect_url: connectLink(now, caller, upstream) }
  })
  return Response.json({ credentials })
}

/** `PUT /v1/credentials/<upstream>` */
export const putCredential: ApiHandler = async (request) => {
  const { now, caller } = request
  await requireActiveRoot(request)
  const upstream = upstreamOf(request)
  if (!upstream.settings.auth?.per_user)
    throw new Refusal(
      400,
      'invalid-request',
      `Upstream ${upstream.name} takes no stored token. That needs auth: { per_user: {} }.`,
    )
  const { token, expires_at } = (await readRequest(request.incoming, credentialSchema, now.config.limits)).value
  const expiresAt = typeof expires_at === 'number' ? expires_at * 1000 : undefined
  return control(request, { connect: upstream.name }, async () => {
    await now.credentials?.connect(caller.principal, upstream, { token, expiresAt })
    return new Response(null, { status: 204 })
  })
}

/** `DELETE /v1/credentials/<upstream>` */
export const deleteCredential: ApiHandler = async (request) => {
  const { now, caller } = request
  await requireActiveRoot(request)
  const { name } = upstreamOf(request)
  return control(request, { disconnect: name }, async () => {
    await now.credentials?.disconnect(caller.userKey, name)
    return new Response(null, { status: 204 })
  })
}

/** A credential serves all of the user's runs, so a run that has ended must not change it. */
async function requireActiveRoot({ now, caller }: ApiRequest): Promise<void> {
  if (caller.chain.length > 1)
    throw new Refusal(403, 'not-owner', "Only the root agent's token can manage the user's credentials.")
  if (caller.chain[0].exp * 1000 <= now.clock()) throw new Refusal(403, 'delegation-expired', 'This run has expired.')
  if (await now.runs.transact(caller, (state) => state.ended || state.links[0]?.ended))
    throw new Refusal(403, 'revoked', 'This run has ended.')
}

function upstreamOf({ now, params }: ApiRequest): Upstream {
  const upstream = now.upstreams.get(params.upstream ?? '')
  if (!upstream) throw new Refusal(404, 'unknown-upstream', 'There is no such upstream.')
  return upstream
}
