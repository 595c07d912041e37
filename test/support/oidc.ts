import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { Provider } from 'oidc-provider'
import { generateKey } from '../../gateway/token/keys.ts'

export const API = 'api://remit'
export const CLIENT = { client_id: 'remit', client_secret: 'client-secret-for-tests' }
const USERS = { ana: { groups: ['engineering'] }, ben: { groups: ['support'] } }
const key = generateKey('ES256')

/**
 * A real `oidc-provider` on loopback. Call `close` when done. Its page asks for a user's name, and consents for them.
 * `CLIENT` may redirect to any loopback address. Access tokens are JWTs for the `resource` that is asked for, with
 * the user's claims. Refresh tokens rotate, and reusing one revokes its family.
 */
export async function startOidc({ users = USERS, accessTtl = 600, refreshTtl = 3600 } = {}) {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address()
  const issuer = `http://127.0.0.1:${port}`
  const claimNames = [...new Set(Object.values(users).flatMap(Object.keys))]
  const provider = new Provider(issuer, {
    jwks: { keys: [key] },
    cookies: { keys: ['cookie-key-for-tests'], names: { session: `session-${port}` } },
    clientDefaults: { id_token_signed_response_alg: 'ES256' },
    clients: [
      {
        ...CLIENT,
        redirect_uris: ['http://127.0.0.1/callback'],
        grant_types: ['authorization_code', 'refresh_token', 'client_credentials'],
      },
    ],
    claims: { openid: ['sub', ...claimNames] },
    scopes: ['openid', 'offline_access', 'tools'],
    findAccount: (_, sub) => users[sub] && { accountId: sub, claims: () => ({ sub, ...users[sub] }) },
    extraTokenClaims: (_, token) => users[token.accountId],
    issueRefreshToken: (_, client) => client.grantTypeAllowed('refresh_token'),
    expiresWithSession: () => false,
    rotateRefreshToken: true,
    clockTolerance: 0,
    ttl: {
      AccessToken: accessTtl,
      ClientCredentials: accessTtl,
      RefreshToken: refreshTtl,
      IdToken: 600,
      Grant: 3600,
      Session: 3600,
      Interaction: 600,
    },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      revocation: { enabled: true, allowedPolicy: () => true },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({
          audience,
          scope: 'tools',
          accessTokenFormat: 'jwt',
          jwt: { sign: { alg: 'ES256' } },
        }),
      },
    },
  })
  // The gateways of tests take whichever port is free.
  provider.Client.prototype.redirectUriAllowed = (uri) => new URL(uri).hostname === '127.0.0.1'
  const oidc = {
    issuer,
    provider,
    /** The grant type of each token request that succeeded, each token that it gave, and each family that was revoked. */
    grants: [],
    issued: [],
    revoked: [],
    /** An entry of `identity_providers`. */
    entry: (more = {}) => ({
      issuer,
      audience: API,
      claims: claimNames,
      grant: { access: 'write' },
      sign_in: CLIENT,
      ...more,
    }),
    /** Signs a user in, and returns the token endpoint's answer. */
    signIn: (user, resource = API) => signIn(issuer, user, resource),
    close() {
      server.close()
      server.closeAllConnections()
    },
    reopen: () => once(server.listen(port, '127.0.0.1'), 'listening'),
  }
  provider.on('grant.success', ({ oidc: { params }, body }) => {
    oidc.grants.push(params.grant_type)
    oidc.issued.push(...[body.access_token, body.refresh_token].filter(Boolean))
  })
  provider.on('grant.revoked', (_, id) => oidc.revoked.push(id))
  const serve = provider.callback()
  server.on('request', (request) => oidc.onRequest?.(request))
  server.on('request', (request, response) =>
    request.url.startsWith('/interaction/')
      ? interact(provider, request, response).catch((error) => response.writeHead(400).end(String(error)))
      : serve(request, response),
  )
  return oidc
}

async function interact(provider, request, response) {
  const { params, session, prompt } = await provider.interactionDetails(request, response)
  const typed = new URLSearchParams(await text(request)).get('user')
  const accountId = typed ?? (prompt.name === 'login' ? undefined : session.accountId)
  if (!accountId) {
    const form = '<form method="post"><label>User <input name="user"></label><button>Sign in</button></form>'
    return response.writeHead(200, { 'content-type': 'text/html' }).end(form)
  }
  const grant = new provider.Grant({ accountId, clientId: params.client_id })
  grant.addOIDCScope(params.scope ?? '')
  if (params.resource) grant.addResourceScope(params.resource, 'tools')
  const login = typed ? { login: { accountId } } : {}
  await provider.interactionFinished(request, response, { ...login, consent: { grantId: await grant.save() } })
}

/**
 * As much of a browser as signing in needs, for tests that run no Chromium. `visit` follows redirects, keeps cookies,
 * and signs in as `user` where the provider asks. It stops before an address that starts with `until`.
 */
export function userAgent(user) {
  const cookies = new Map()
  const visit = async (url, { until, ...init } = {}) => {
    if (until && url.startsWith(until)) return { url }
    const cookie = [...cookies].map((pair) => pair.join('=')).join('; ')
    const response = await fetch(url, { ...init, headers: { cookie, ...init.headers }, redirect: 'manual' })
    for (const line of response.headers.getSetCookie()) cookies.set(...line.split(';')[0].split(/=(.*)/s, 2))
    const [location, text] = [response.headers.get('location'), await response.text()]
    if (location) return visit(new URL(location, url).href, { until })
    if (text.includes('<input name="user">'))
      return visit(url, { until, method: 'POST', body: new URLSearchParams({ user }) })
    return { url, status: response.status, headers: response.headers, text }
  }
  return { visit, cookies }
}

async function signIn(issuer, user, resource) {
  const shared = { client_id: CLIENT.client_id, redirect_uri: 'http://127.0.0.1/callback', resource }
  const query = new URLSearchParams({ ...shared, response_type: 'code', scope: 'openid tools' })
  const { url } = await userAgent(user).visit(`${issuer}/auth?${query}`, { until: shared.redirect_uri })
  const code = new URL(url).searchParams.get('code')
  const body = new URLSearchParams({ ...shared, ...CLIENT, grant_type: 'authorization_code', code })
  return (await fetch(`${issuer}/token`, { method: 'POST', body })).json()
}
