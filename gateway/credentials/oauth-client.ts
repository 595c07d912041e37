// The gateway as an OAuth client, on oauth4webapi. Every request goes through `fencedRequests`.
import * as oauth from 'oauth4webapi'
import { isObject } from '../json/value.ts'
import { messageOf } from '../model/errors.ts'
import type { HttpClient } from '../outbound/client.ts'

export type AuthorizationServer = oauth.AuthorizationServer
export type Tokens = oauth.TokenEndpointResponse

export interface ClientSettings {
  client_id: string
  client_secret?: string
  /** How the secret is sent. By default, in a Basic header unless the server says that it takes only the other. */
  client_auth?: 'basic' | 'post'
}

/** What the start of a code flow must remember for its end. */
export interface PendingFlow {
  state: string
  verifier: string
  nonce?: string
}

export interface Requests {
  [oauth.customFetch](url: string, init: object): Promise<Response>
  [oauth.allowInsecureRequests]: boolean
  /** Throws unless the operator's configuration lets the gateway go to this address. */
  check(url: string): void
}

/** Its message is safe to show. It has the server's error code and never its prose, which may quote a token. */
export class OAuthFailure extends Error {
  /** From RFC 6749, section 5.2, such as `invalid_grant`. It is absent if the server gave no such answer. */
  readonly code: string | undefined

  constructor(message: string, code?: string) {
    super(message)
    this.code = code
  }
}

export const OAUTH_TIMEOUT_MS = 8000
const MAX_ANSWER_BYTES = 256 * 1024

/** Options for oauth4webapi that reach only the origins that `allows` passes. `advice` says how to allow another. */
export function fencedRequests(
  httpFor: (origin: string) => HttpClient,
  allows: (origin: string) => boolean,
  advice: string,
): Requests {
  const check = (url: string): void => {
    const origin = URL.canParse(url) ? new URL(url).origin : 'an invalid address'
    if (!allows(origin)) throw new OAuthFailure(`it leads to ${origin}, which is not allowed; ${advice}`)
  }
  return {
    check,
    // Plain HTTP is reached only where the operator has written an http:// origin.
    [oauth.allowInsecureRequests]: true,
    async [oauth.customFetch](url, init) {
      check(url)
      const { origin } = new URL(url)
      const send = httpFor(origin).asFetch({ maxBytes: MAX_ANSWER_BYTES, timeoutMs: OAUTH_TIMEOUT_MS })
      return send(url, init).catch((error: unknown) => {
        throw new OAuthFailure(`cannot reach ${origin}: ${messageOf(error)}`)
      })
    },
  }
}

/** One client at one authorization server. Each method throws only `OAuthFailure`. */
export class OAuthClient {
  readonly #server: AuthorizationServer
  readonly #client: oauth.Client
  readonly #auth: oauth.ClientAuth
  readonly #requests: Requests

  constructor(server: AuthorizationServer, settings: ClientSettings, requests: Requests) {
    const { client_id, client_secret: secret, client_auth } = settings
    // RFC 8414, section 2, makes Basic the default.
    const takesBasic = server.token_endpoint_auth_methods_supported?.includes('client_secret_basic') ?? true
    const basic = client_auth ? client_auth === 'basic' : takesBasic
    this.#server = server
    this.#client = { client_id }
    this.#auth = !secret ? oauth.None() : basic ? basicAuth(client_id, secret) : oauth.ClientSecretPost(secret)
    this.#requests = requests
  }

  /** The address to send a browser to, for the code flow with PKCE (RFC 7636). */
  async begin(redirectUri: string, parameters: Record<string, string>): Promise<{ url: string; flow: PendingFlow }> {
    const endpoint = this.#server.authorization_endpoint ?? ''
    this.#requests.check(endpoint)
    const flow = {
      state: oauth.generateRandomState(),
      verifier: oauth.generateRandomCodeVerifier(),
      nonce: parameters.nonce,
    }
    const url = new URL(endpoint)
    const query = {
      ...parameters,
      response_type: 'code',
      client_id: this.#client.client_id,
      redirect_uri: redirectUri,
      state: flow.state,
      code_challenge: await oauth.calculatePKCECodeChallenge(flow.verifier),
      code_challenge_method: 'S256',
    }
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value)
    return { url: url.href, flow }
  }

  /** Checks the callback's `state` and `iss` (RFC 9207), and trades its code. With a nonce it demands an ID token. */
  finish(
    callback: URLSearchParams,
    redirectUri: string,
    flow: PendingFlow,
    more: Record<string, string> = {},
  ): Promise<Tokens> {
    return explained(async () => {
      const [server, client] = [this.#server, this.#client]
      const checked = oauth.validateAuthResponse(server, client, callback, flow.state)
      const options = { ...this.#requests, additionalParameters: more }
      const answer = await oauth.authorizationCodeGrantRequest(
        server,
        client,
        this.#auth,
        checked,
        redirectUri,
        flow.verifier,
        options,
      )
      if (flow.nonce)
        return oauth.processAuthorizationCodeResponse(server, client, answer, { expectedNonce: flow.nonce })
      return this.#read(answer)
    })
  }

  /** Any other grant at the token endpoint. */
  grant(type: string, parameters: Record<string, string>): Promise<Tokens> {
    return explained(async () =>
      this.#read(
        await oauth.genericTokenEndpointRequest(
          this.#server,
          this.#client,
          this.#auth,
          type,
          parameters,
          this.#requests,
        ),
      ),
    )
  }

  /** The claims of the ID token that `finish` checked. If any that are `wanted` are missing, UserInfo is asked too. */
  claims(tokens: Tokens, wanted: readonly string[]): Promise<Record<string, unknown>> {
    return explained(async () => {
      const [server, client, claims] = [this.#server, this.#client, oauth.getValidatedIdTokenClaims(tokens)]
      if (!claims) throw new OAuthFailure('it gave no ID token')
      if (!server.userinfo_endpoint || wanted.every((name) => name in claims)) return claims
      const more = await oauth
        .userInfoRequest(server, client, tokens.access_token, this.#requests)
        .then((answer) => oauth.processUserInfoResponse(server, client, claims.sub, answer))
        // A user may simply have no groups, and Entra's UserInfo is on another origin.
        .catch(() => ({}))
      return { ...more, ...claims }
    })
  }

  /** RFC 7009. It does nothing at a server that offers no revocation. */
  revoke(token: string): Promise<void> {
    return explained(async () => {
      if (!this.#server.revocation_endpoint) return
      await oauth.processRevocationResponse(
        await oauth.revocationRequest(this.#server, this.#client, this.#auth, token, this.#requests),
      )
    })
  }

  /**
   * Only what the gateway uses is read, since a fault in an ID token or a `scope` would lose a rotated refresh token.
   * Servers in use send null or "" for what they leave out, and GitHub sends its errors with HTTP 200.
   */
  async #read(answer: Response): Promise<Tokens> {
    const read = (it: Response) => oauth.processGenericTokenEndpointResponse(this.#server, this.#client, it)
    if (!answer.ok) return read(answer)
    const body: unknown = await answer.json().catch(() => undefined)
    const { access_token, token_type, expires_in, refresh_token, error } = isObject(body) ? body : {}
    if (error && !access_token) return read(Response.json(body, { status: 400 }))
    return read(
      Response.json({
        access_token,
        token_type: token_type || 'bearer',
        expires_in: expires_in || undefined,
        refresh_token: refresh_token || undefined,
      }),
    )
  }
}

/** oauth4webapi also escapes `-`, `_` and `.`, which the many servers that never decode this header then refuse. */
function basicAuth(id: string, secret: string): oauth.ClientAuth {
  const value = `Basic ${btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret)}`)}`
  return (_server, _client, _body, headers) => headers.set('authorization', value)
}

/** Turns whatever oauth4webapi throws into an `OAuthFailure`. The cause is left out, since it holds the whole answer. */
export async function explained<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work()
  } catch (error) {
    if (error instanceof OAuthFailure) throw error
    if (error instanceof oauth.ResponseBodyError || error instanceof oauth.AuthorizationResponseError) {
      const code = /^[a-z_]{1,40}$/.test(error.error) ? error.error : 'an error'
      // Entra's numbered codes are the only way to look its errors up.
      const detail = /\bAADSTS\d{1,9}/.exec(error.error_description ?? '')?.[0]
      throw new OAuthFailure(`the authorization server answered ${code}${detail ? ` (${detail})` : ''}`, code)
    }
    if (error instanceof oauth.WWWAuthenticateChallengeError)
      throw new OAuthFailure("the authorization server refused the gateway's client id or secret", 'invalid_client')
    const status = error instanceof Error && error.cause instanceof Response ? ` (HTTP ${error.cause.status})` : ''
    throw new OAuthFailure(
      `the authorization server's answer is not usable${status}: ${messageOf(error).slice(0, 200)}`,
    )
  }
}
