// Signs a person in through an identity provider: OpenID Connect's code flow, with PKCE. Load it on demand.
//
//   const cookies = new SealedCookies(now, 'console', url)
//   const signIn = new SignIn(cookies, `${url}/callback`, provider, client)
//   return c.redirect(await signIn.begin(c, '/console/'))   // for a browser with no session
//   const { person, next } = await signIn.finish(c)         // on the callback's route
//   cookies.set(c, 'session', person, 3600)
import { randomUUID } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import type { Context } from 'hono'
import * as oauth from 'oauth4webapi'
import { discoveryUrl, readDiscovery } from '../../caller/discovery.ts'
import { checkLetIn, type ProviderSettings, pickClaims, type SignInSettings, userOf } from '../../caller/provider.ts'
import {
  explained,
  fencedRequests,
  OAuthClient,
  OAuthFailure,
  type PendingFlow,
} from '../../credentials/oauth-client.ts'
import type { UserClaims } from '../../model/chain.ts'
import { HttpClient } from '../../outbound/client.ts'
import type { SealedCookies } from './cookies.ts'

export interface Person {
  issuer: string
  user: string
  claims?: UserClaims
}

type Provider = Pick<ProviderSettings, 'issuer' | 'user_claim' | 'users' | 'claims' | 'ca_file' | 'discovery_origins'>

interface PendingSignIn {
  issuer: string
  flow: PendingFlow
  next: string
}

/** How long a person has to finish signing in. */
export const FLOW_SECONDS = 600
/** What fits in one cookie. */
const MAX_PENDING_CHARACTERS = 2500

/** Both steps throw an error whose message can be shown after a colon. */
export class SignIn {
  readonly #cookies: SealedCookies
  readonly #redirectUri: string
  readonly #provider: Provider
  readonly #client: SignInSettings

  constructor(cookies: SealedCookies, redirectUri: string, provider: Provider, client: SignInSettings) {
    this.#cookies = cookies
    this.#redirectUri = redirectUri
    this.#provider = provider
    this.#client = client
  }

  /** Returns the provider's address to redirect to. `next` comes back from `finish`, so it must not be the browser's choice. */
  begin(c: Context, next: string): Promise<string> {
    return this.#withClient(async (client) => {
      const scope = [...new Set(['openid', ...(this.#client.scopes ?? [])])].join(' ')
      const { url, flow } = await client.begin(this.#redirectUri, { scope, nonce: randomUUID() })
      keepPending(this.#cookies, c, [{ issuer: this.#provider.issuer, flow, next }, ...allPending(this.#cookies, c)])
      return url
    })
  }

  async finish(c: Context): Promise<{ person: Person; next: string }> {
    const { issuer, user_claim, claims: wanted = [] } = this.#provider
    const pending = pendingSignIn(this.#cookies, c)
    const others = allPending(this.#cookies, c).filter(({ flow }) => flow.state !== c.req.query('state'))
    keepPending(this.#cookies, c, others)
    if (pending?.issuer !== issuer) throw new OAuthFailure('this browser began no sign-in in the last ten minutes')
    const userClaim = this.#client.user_claim ?? user_claim
    const claims = await this.#withClient(async (client) => {
      const tokens = await client.finish(new URL(c.req.url).searchParams, this.#redirectUri, pending.flow)
      return client.claims(tokens, [userClaim, ...wanted])
    })
    const user = userOf(claims, userClaim)
    checkLetIn(this.#provider, user)
    return { person: { issuer, user, claims: pickClaims(claims, wanted) }, next: pending.next }
  }

  /** People sign in seldom, so nothing is kept from one step to the next. */
  async #withClient<T>(work: (client: OAuthClient) => Promise<T>): Promise<T> {
    const { issuer, ca_file, discovery_origins = [] } = this.#provider
    const http = new HttpClient({ tls: ca_file ? { ca: await readFile(ca_file) } : {} })
    const origins = [new URL(issuer).origin, ...discovery_origins]
    const requests = fencedRequests(
      () => http,
      (it) => origins.includes(it),
      "list it under the provider's discovery_origins",
    )
    try {
      const server = await explained(async () => {
        const answer = await requests[oauth.customFetch](discoveryUrl(issuer), {})
        return { ...readDiscovery(await answer.text(), this.#provider), issuer }
      })
      return await work(new OAuthClient(server, this.#client, requests))
    } finally {
      await http.close()
    }
  }
}

/**
 * The sign-in that a callback belongs to, or else the latest, whose `state` will then not match. With several providers,
 * its `issuer` says whose callback this is.
 */
export function pendingSignIn(cookies: SealedCookies, c: Context): PendingSignIn | undefined {
  const all = allPending(cookies, c)
  return all.find(({ flow }) => flow.state === c.req.query('state')) ?? all[0]
}

/** A person may open several links before they sign in, each in a tab of its own. The latest is first. */
function allPending(cookies: SealedCookies, c: Context): PendingSignIn[] {
  return cookies.get(c, 'sign-ins') ?? []
}

function keepPending(cookies: SealedCookies, c: Context, all: PendingSignIn[]): void {
  const kept = all.filter((_, i) => i === 0 || JSON.stringify(all.slice(0, i + 1)).length <= MAX_PENDING_CHARACTERS)
  if (kept.length > 0) cookies.set(c, 'sign-ins', kept, FLOW_SECONDS)
  else cookies.delete(c, 'sign-ins')
}
