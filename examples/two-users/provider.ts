// A local identity provider with two users and no passwords. It is also the authorization server of the MCP server.
import { generateKeyPairSync, randomUUID } from 'node:crypto'
import type { IncomingMessage, Server, ServerResponse } from 'node:http'
import { text } from 'node:stream/consumers'
import { Provider } from 'oidc-provider'

export const USERS: Record<string, { groups: string[] }> = {
  ana: { groups: ['engineering'] },
  ben: { groups: ['support'] },
}

/** `redirects` are those of the one client, which both the gateway and the example's own application use. */
export function serveProvider(server: Server, issuer: string, secret: string, redirects: string[]): void {
  const provider = new Provider(issuer, {
    jwks: { keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })] },
    cookies: { keys: [randomUUID()] },
    clients: [{ client_id: 'remit', client_secret: secret, redirect_uris: redirects }],
    findAccount: (_, sub) => USERS[sub] && { accountId: sub, claims: () => ({ sub }) },
    extraTokenClaims: (_, token) => ('accountId' in token ? USERS[token.accountId] : undefined),
    issueRefreshToken: (_, client) => client.grantTypeAllowed('refresh_token'),
    ttl: { AccessToken: 3600, RefreshToken: 86_400, IdToken: 3600, Grant: 86_400, Session: 86_400, Interaction: 600 },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ audience, scope: 'tools', accessTokenFormat: 'jwt' }),
      },
    },
  })
  const serve = provider.callback()
  server.on('request', (request, response) =>
    request.url?.startsWith('/interaction/')
      ? askWho(provider, request, response).catch((error: unknown) => response.writeHead(400).end(String(error)))
      : serve(request, response),
  )
}

async function askWho(provider: Provider, request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const { params, session } = await provider.interactionDetails(request, response)
  const accountId = session?.accountId ?? new URLSearchParams(await text(request)).get('user')
  if (!accountId) {
    const buttons = Object.keys(USERS).map((user) => `<button name="user" value="${user}">${user}</button>`)
    return response
      .writeHead(200, { 'content-type': 'text/html' })
      .end(`<form method="post">Sign in as ${buttons.join(' ')}</form>`)
  }
  const grant = new provider.Grant({ accountId, clientId: String(params.client_id) })
  grant.addOIDCScope(String(params.scope))
  if (params.resource) grant.addResourceScope(String(params.resource), 'tools')
  return provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  })
}
