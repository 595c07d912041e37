// MCP's authorization flow (2026-07-28, Authorization), by which a user connects an upstream with `auth.oauth`.
import * as oauth from 'oauth4webapi'
import type { DiscoverySettings } from '../caller/discovery.ts'
import { isObject, type JsonObject, tryParse } from '../json/value.ts'
import type { UpstreamSettings } from '../upstream/transport.ts'
import {
  type AuthorizationServer,
  type ClientSettings,
  explained,
  OAuthClient,
  OAuthFailure,
  type PendingFlow,
  type Requests,
} from './oauth-client.ts'
import { clientOf, requestsTo, storedFrom } from './tokens.ts'
import type { Stored } from './vault.ts'

/** What connecting must remember while the browser is at the authorization server. */
export interface PendingConnection {
  oauth: NonNullable<Stored['oauth']>
  redirectUri: string
  flow: PendingFlow
}

export interface Connecting {
  redirectUri: string
  /** Whether discovery may lead to an origin other than the upstream's own. */
  allows(origin: string): boolean
  /** Lets the caller reuse a client that was registered earlier at this issuer. */
  registered?(issuer: string, register: () => Promise<ClientSettings>): Promise<ClientSettings>
}

/** The origins, beside the upstream's own, that the configuration lets its discovery lead to. */
export function allowedOrigins({ auth }: UpstreamSettings, providers: readonly DiscoverySettings[]): string[] {
  const ofProviders = providers.flatMap(({ issuer, discovery_origins = [] }) => [
    ...(/^https?:/.test(issuer) ? [new URL(issuer).origin] : []),
    ...discovery_origins,
  ])
  return [...(auth?.oauth?.discovery_origins ?? []), ...ofProviders]
}

/** Returns the address to send the user's browser to. Throws `OAuthFailure`. */
export function beginConnecting(
  settings: UpstreamSettings,
  how: Connecting,
): Promise<{ url: string; pending: PendingConnection }> {
  return explained(async () => {
    const { redirectUri, allows, registered = (_, register) => register() } = how
    const own = settings.auth?.oauth ?? {}
    const upstream = new URL(settings.url ?? '')
    const requests = requestsTo((it) => it === upstream.origin || allows(it), settings)
    const found = await findResource(upstream, requests)
    const server = await findServer(found.issuer, requests)
    const client = own.client_id
      ? undefined
      : await registered(server.issuer, () => register(server, redirectUri, requests))
    const resource = own.omit_resource ? undefined : found.resource
    const scope = own.scopes?.join(' ') ?? withOfflineAccess(found.scope, server)
    const parameters = { ...(resource && { resource }), ...(scope && { scope }) }
    // OpenID Connect Core, section 11: offline access is granted only with this prompt.
    const prompt = scope?.split(' ').includes('offline_access') && { prompt: 'consent' }
    const { url, flow } = await new OAuthClient(server, client ?? { client_id: '', ...own }, requests).begin(
      redirectUri,
      { ...parameters, ...prompt },
    )
    return { url, pending: { oauth: { server: essentials(server, requests), client, resource }, redirectUri, flow } }
  })
}

/** `callback` is the query with which the browser came back. Throws `OAuthFailure`. */
export async function finishConnecting(
  settings: UpstreamSettings,
  pending: PendingConnection,
  callback: URLSearchParams,
  now: number,
): Promise<Stored> {
  const { oauth: grant, redirectUri, flow } = pending
  const tokens = await clientOf(settings, grant).finish(
    callback,
    redirectUri,
    flow,
    grant.resource ? { resource: grant.resource } : {},
  )
  return { ...storedFrom(tokens, now), oauth: { ...grant, refreshToken: tokens.refresh_token } }
}

/** RFC 9728: the address in the upstream's challenge, or else the well-known ones. */
async function findResource(
  upstream: URL,
  requests: Requests,
): Promise<{ issuer: string; resource: string; scope?: string }> {
  const refused = await requests[oauth.customFetch](upstream.href, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: '{"jsonrpc":"2.0","id":0,"method":"ping"}',
  })
  const challenge = refused.headers.get('www-authenticate') ?? ''
  const [stated, scope] = ['resource_metadata', 'scope'].map(
    (name) => new RegExp(`\\b${name}="([^"]+)"`).exec(challenge)?.[1],
  )
  const path = upstream.pathname.replace(/\/$/, '')
  const wellKnown = `${upstream.origin}/.well-known/oauth-protected-resource`
  const metadata = await firstDocument(stated ? [stated] : [wellKnown + path, wellKnown], requests)
  // Under 2025-03-26 a server has no such metadata, and is its own authorization server.
  if (!metadata) return { issuer: upstream.origin, resource: upstream.origin + path, scope }
  const { resource, authorization_servers: servers, scopes_supported: supported } = metadata
  // Section 3.3. Otherwise a server could have the user fetch it a token that is meant for another.
  if (
    typeof resource !== 'string' ||
    !`${upstream.origin}${path}/`.startsWith(resource.replace(/\/?(\?.*)?$/, '/')) ||
    !URL.canParse(resource) ||
    new URL(resource).origin !== upstream.origin
  )
    throw new OAuthFailure("the upstream's metadata is for another resource")
  const [issuer] = Array.isArray(servers) ? servers : []
  if (typeof issuer !== 'string') throw new OAuthFailure("the upstream's metadata names no authorization server")
  return { issuer, resource, scope: scope ?? (Array.isArray(supported) ? supported.join(' ') : undefined) }
}

/** RFC 8414, then OpenID Connect's two forms. */
async function findServer(issuer: string, requests: Requests): Promise<AuthorizationServer> {
  requests.check(issuer)
  const { origin, pathname, href } = new URL(issuer)
  const path = pathname.replace(/\/$/, '')
  const places = [
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
  ]
  const server = (await firstDocument(places, requests)) as AuthorizationServer | undefined
  if (!server) throw new OAuthFailure(`${origin} publishes no authorization server metadata`)
  if (new URL(server.issuer).href !== href) throw new OAuthFailure(`the metadata at ${origin} is for another issuer`)
  if (!server.code_challenge_methods_supported?.includes('S256'))
    throw new OAuthFailure(`${origin} does not offer PKCE with S256`)
  return server
}

async function firstDocument(places: string[], requests: Requests): Promise<JsonObject | undefined> {
  for (const place of new Set(places)) {
    const answer = await requests[oauth.customFetch](place, { headers: { accept: 'application/json' } })
    const document = answer.ok ? tryParse(await answer.text()) : undefined
    if (isObject(document)) return document
  }
  return undefined
}

/** RFC 7591. */
async function register(server: AuthorizationServer, redirectUri: string, requests: Requests): Promise<ClientSettings> {
  if (!server.registration_endpoint)
    throw new OAuthFailure(
      `${server.issuer} takes only clients that are registered by hand; register one with the redirect URI ${redirectUri}, and give its client_id`,
    )
  const methods = server.token_endpoint_auth_methods_supported ?? ['none']
  const metadata = {
    client_name: 'Remit',
    redirect_uris: [redirectUri],
    application_type: redirectUri.startsWith('https:') ? 'web' : 'native',
    grant_types: [
      'authorization_code',
      ...(server.grant_types_supported?.includes('refresh_token') === false ? [] : ['refresh_token']),
    ],
    response_types: ['code'],
    token_endpoint_auth_method: ['none', 'client_secret_basic', 'client_secret_post'].find((it) =>
      methods.includes(it),
    ),
  }
  const answer = await oauth.dynamicClientRegistrationRequest(server, metadata, requests)
  // The RFC asks for 201 and for an expiry beside any secret, and servers in use omit both.
  const body =
    answer.ok && Response.json({ client_secret_expires_at: 0, ...((await answer.json()) as object) }, { status: 201 })
  const {
    client_id,
    client_secret,
    token_endpoint_auth_method: method,
  } = await oauth.processDynamicClientRegistrationResponse(body || answer)
  const client_auth = method === 'client_secret_post' ? 'post' : undefined
  return {
    client_id: String(client_id),
    client_secret: method === 'none' ? undefined : (client_secret as string | undefined),
    client_auth,
  }
}

/** Without `offline_access`, many servers give no refresh token, and the user would have to connect every hour. */
function withOfflineAccess(scope: string | undefined, server: AuthorizationServer): string | undefined {
  return scope && server.scopes_supported?.includes('offline_access')
    ? [...new Set([...scope.split(' '), 'offline_access'])].join(' ')
    : scope
}

/** What is kept with a credential. Its endpoints are checked here, since later requests trust them. */
function essentials(server: AuthorizationServer, requests: Requests): AuthorizationServer {
  const {
    issuer,
    token_endpoint = '',
    revocation_endpoint,
    token_endpoint_auth_methods_supported,
    authorization_response_iss_parameter_supported,
  } = server
  requests.check(token_endpoint)
  const beside = revocation_endpoint?.startsWith(`${new URL(token_endpoint).origin}/`)
  return {
    issuer,
    token_endpoint,
    revocation_endpoint: beside ? revocation_endpoint : undefined,
    token_endpoint_auth_methods_supported,
    authorization_response_iss_parameter_supported,
  }
}
