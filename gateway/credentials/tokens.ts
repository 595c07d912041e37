// How each kind of `auth` gets a token from an authorization server.
import { rootCertificates } from 'node:tls'
import { HttpClient } from '../outbound/client.ts'
import { type AuthSettings, BEARER_TOKEN, type TokenEndpointSettings } from '../upstream/credential.ts'
import type { UpstreamSettings } from '../upstream/transport.ts'
import { fencedRequests, OAuthClient, OAuthFailure, type Requests, type Tokens } from './oauth-client.ts'
import type { Stored } from './vault.ts'

const ACCESS_TOKEN = 'urn:ietf:params:oauth:token-type:access_token'
/** The lifetime assumed when the server gives none, for a token that can be fetched again at any time. */
const ASSUMED_SECONDS = 300
const MAX_MARGIN_MS = 300_000

export function requestsTo(allows: (origin: string) => boolean, settings: UpstreamSettings): Requests {
  const httpFor = (origin: string): HttpClient => new HttpClient({ tls: { ca: trustedAt(origin, settings) } })
  return fencedRequests(httpFor, allows, "list it under the upstream's auth.oauth.discovery_origins")
}

/**
 * The CAs to trust at one origin, or undefined for the default. Only `oauth` speaks to the upstream as well as to its
 * authorization server. Each has its own `ca_file`, or else the public CAs, and often the two share a private CA.
 */
export function trustedAt(origin: string, { url, ca, auth }: UpstreamSettings): string | string[] | undefined {
  if (!auth?.oauth) return auth?.ca
  const [own, other] = origin === new URL(url ?? '').origin ? [ca, auth.ca] : [auth.ca, ca]
  return other ? [...(own ? [own] : rootCertificates), other] : own
}

/** `askedAt` is when the request left, so the token is never taken to last longer than it does. */
export function storedFrom({ access_token: token, expires_in }: Tokens, askedAt: number, assumed?: number): Stored {
  if (!BEARER_TOKEN.test(token))
    throw new OAuthFailure('the authorization server gave a token that no header can carry')
  const life = (expires_in || assumed || 0) * 1000
  if (!life) return { token }
  // Servers count in whole seconds, so the last one may already be over.
  return {
    token,
    expiresAt: askedAt + life - Math.min(life / 4, 1000),
    renewAt: askedAt + life - Math.min(life / 2, MAX_MARGIN_MS),
  }
}

/** RFC 6749, section 4.4. */
export function ownToken(settings: UpstreamSettings, endpoint: TokenEndpointSettings, now: number): Promise<Stored> {
  return grantAt(settings, endpoint, 'client_credentials', {}, now)
}

/** RFC 8693, or Entra's on-behalf-of flow, which does the same with RFC 7523's grant. */
export function exchangedToken(
  settings: UpstreamSettings,
  endpoint: NonNullable<AuthSettings['token_exchange']>,
  subject: string,
  now: number,
): Promise<Stored> {
  if (endpoint.mode === 'on_behalf_of') {
    const parameters = { assertion: subject, requested_token_use: 'on_behalf_of' }
    return grantAt(settings, endpoint, 'urn:ietf:params:oauth:grant-type:jwt-bearer', parameters, now)
  }
  const parameters = { subject_token: subject, subject_token_type: ACCESS_TOKEN, requested_token_type: ACCESS_TOKEN }
  return grantAt(settings, endpoint, 'urn:ietf:params:oauth:grant-type:token-exchange', parameters, now)
}

/** RFC 6749, section 6. Undefined means that the user must connect again. */
export async function refreshedToken(
  settings: UpstreamSettings,
  current: Stored,
  now: number,
  refused: boolean,
): Promise<Stored | undefined> {
  const { oauth, about, expiresAt = 0 } = current
  // Some servers refuse to refresh early, so a token that still works is kept, and tried once more at its end.
  const kept = !refused && now < expiresAt ? { ...current, renewAt: expiresAt } : undefined
  if (!oauth?.refreshToken) return kept
  const parameters = { refresh_token: oauth.refreshToken, ...(oauth.resource && { resource: oauth.resource }) }
  try {
    const tokens = await clientOf(settings, oauth).grant('refresh_token', parameters)
    return {
      ...storedFrom(tokens, now),
      about,
      oauth: { ...oauth, refreshToken: tokens.refresh_token ?? oauth.refreshToken },
    }
  } catch (error) {
    const code = error instanceof OAuthFailure ? error.code : undefined
    // A server may forget a client that registered itself. A wrong secret in the configuration must disconnect nobody.
    if (code === 'invalid_grant' || code === 'bad_refresh_token' || (code === 'invalid_client' && oauth.client))
      return kept
    throw error
  }
}

/** The client under which a user connected. It reaches only the endpoints that were allowed then. */
export function clientOf(settings: UpstreamSettings, { server, client }: NonNullable<Stored['oauth']>): OAuthClient {
  const origins = [server.token_endpoint, server.revocation_endpoint].flatMap((it) => (it ? new URL(it).origin : []))
  const requests = requestsTo((it) => origins.includes(it), settings)
  return new OAuthClient(server, client ?? { client_id: '', ...settings.auth?.oauth }, requests)
}

async function grantAt(
  settings: UpstreamSettings,
  endpoint: TokenEndpointSettings,
  type: string,
  parameters: Record<string, string>,
  now: number,
): Promise<Stored> {
  const { token_url, scopes, audience, resource } = endpoint
  const { origin } = new URL(token_url)
  const client = new OAuthClient(
    { issuer: origin, token_endpoint: token_url },
    endpoint,
    requestsTo((it) => it === origin, settings),
  )
  const wanted = {
    ...(scopes?.length && { scope: scopes.join(' ') }),
    ...(audience && { audience }),
    ...(resource && { resource }),
  }
  return storedFrom(await client.grant(type, { ...parameters, ...wanted }), now, ASSUMED_SECONDS)
}
