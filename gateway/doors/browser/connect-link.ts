// The link that a user opens to connect an upstream. It only names the user, and is worth nothing to anyone else.
import { hash } from 'node:crypto'
import type { Caller } from '../../caller/caller.ts'
import type { ProviderSettings } from '../../caller/provider.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { HOST_ISSUER } from '../../token/claims.ts'
import type { Upstream } from '../../upstream/upstream.ts'

/** There is no link unless whoever opens it can be made to sign in. */
export function connectLink(now: Snapshot, { principal, userKey }: Caller, upstream: Upstream): string | undefined {
  const { issuers, identity_providers: providers } = now.config
  const issuer = issuers.find((it) => it.issuer === principal.issuer)?.users_of ?? principal.issuer
  const provider = providers.find((it) => it.issuer === issuer && it.sign_in)
  const url = now.publicUrl()
  return (
    provider &&
    url &&
    upstream.settings.auth?.oauth &&
    `${url}/connect/${upstream.name}/${providerKey(provider)}/${userKey}`
  )
}

export function providerKey({ issuer }: ProviderSettings): string {
  return hash('sha256', issuer, 'base64url').slice(0, 6)
}

/** A sentence for an agent to pass on. */
export function howToConnect(now: Snapshot, caller: Caller, upstream: Upstream): string {
  const { name, settings } = upstream
  if (settings.auth?.per_user)
    return `The run's root must store the user's token first, with PUT /v1/credentials/${name}.`
  if (!settings.auth?.oauth) return 'Report this to the operator.'
  const link = connectLink(now, caller, upstream)
  if (link) return `Ask the user to open ${link} and then try again.`
  return caller.principal.issuer === HOST_ISSUER
    ? `Ask the user to run \`remit login ${name}\` in a terminal, and then try again.`
    : `The user connects it with \`remit login ${name} --user <their name>\`, where the gateway's configuration is.`
}
