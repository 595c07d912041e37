// Where in the vault each credential belongs.
import { hash } from 'node:crypto'
import type { UpstreamSettings } from '../upstream/transport.ts'
import { CREDENTIAL_SPACE, type Slot } from './vault.ts'

/** No user's key is this short. */
export const GATEWAY_OWNER = 'gateway'

export function spaceOf(owner: string): string {
  return CREDENTIAL_SPACE + owner
}

/**
 * The field names the server and the kind of credential as well as the upstream. So when a reload points the name at
 * another server, that one never gets what was stored for the first.
 */
export function slotOf(owner: string, name: string, { url, command, args = [], auth = {} }: UpstreamSettings): Slot {
  const { client_secret: _, client_auth: __, ...endpoint } = auth.client_credentials ?? auth.token_exchange ?? {}
  const kind = auth.oauth ? ['oauth', auth.oauth.client_id] : auth.per_user ? 'per_user' : endpoint
  return { space: spaceOf(owner), field: `${name} ${digest([url ?? [command, args], kind])}` }
}

/** The provider's token with which a run was started, for `token_exchange`. */
export function subjectSlot(runId: string): Slot {
  return { space: `subject:${runId}`, field: 'token' }
}

/** The client that the gateway registered for itself. */
export function clientSlot(issuer: string, redirectUri: string): Slot {
  return { space: spaceOf(GATEWAY_OWNER), field: `client:${digest([issuer, redirectUri])}` }
}

function digest(value: unknown): string {
  return hash('sha256', JSON.stringify(value), 'base64url').slice(0, 22)
}
