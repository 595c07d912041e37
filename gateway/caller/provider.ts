// An identity provider's ordinary access token, read as the root agent of a run.
import { hash } from 'node:crypto'
import type { JWTPayload } from 'jose'
import { valueAt } from '../json/value.ts'
import { nameSchema, type Principal, type UserClaims } from '../model/chain.ts'
import { RemitError } from '../model/errors.ts'
import type { Grant } from '../model/grant.ts'
import { fitsPattern } from '../model/pattern.ts'
import type { IssuerSettings } from './issuer.ts'

/** The gateway's own OAuth client at a provider, with which it signs people in through a browser. */
export interface SignInSettings {
  client_id: string
  client_secret?: string
  scopes?: string[]
  /** The ID token's claim that names the user, where that differs from the access token's. */
  user_claim?: string
}

export interface ProviderSettings extends IssuerSettings {
  audience: string[]
  user_claim: string
  /** Patterns of the users who are let in. All are, if it is absent. */
  users?: string[]
  /** The claim that names a token's one run, so that its holder cannot start a fresh one. */
  run_claim?: string
  grant: Grant
  sign_in?: SignInSettings
  /** What the gateway's metadata tells an MCP client to ask this provider for. */
  scopes?: string[]
}

/** Entra lists up to 200 groups in a token, which is more than a delegation token has room for. */
export const MAX_ACCESS_TOKEN_BYTES = 24 * 1024
/** RFC 9068 asks for `at+jwt`, but most providers send `JWT`, and some send nothing. */
const ACCESS_TOKEN_TYPE = /^(application\/)?(at\+)?jwt$/i

/** The principal of a token whose signature, times and audience have been checked. Any `remit` claim in it is ignored. */
export function providerPrincipal(provider: ProviderSettings, payload: JWTPayload, typ: string = 'JWT'): Principal {
  if (!ACCESS_TOKEN_TYPE.test(typ)) throw invalid("An identity provider's token must have typ at+jwt or JWT, or none.")
  if (isIdToken(payload, typ)) throw invalid('This is an ID token. Send the access token that came with it.')
  const { exp = 0, iat } = payload
  const user = userOf(payload, provider.user_claim)
  checkLetIn(provider, user)
  return {
    issuer: provider.issuer,
    user,
    claims: pickClaims(payload, provider.claims),
    run: provider.run_claim ? namedRun(payload, provider.run_claim) : runOf(payload),
    chain: [{ agent: 'main', exp, grant: provider.grant }],
    host: false,
    issuedAt: iat,
    expiresAt: exp,
    signedByGateway: false,
    signedByProvider: true,
  }
}

/** Every way in asks this: an access token, a run that began with one, and signing in through a browser. */
export function checkLetIn(provider: Pick<ProviderSettings, 'users'>, user: string): void {
  if (!letsIn(provider, user))
    throw invalid("The token's user is not among its identity provider's users in the gateway's configuration.")
}

export function letsIn({ users }: Pick<ProviderSettings, 'users'>, user: string): boolean {
  return users?.some((pattern) => fitsPattern(pattern, user)) ?? true
}

export function userOf(payload: JWTPayload, claim: string): string {
  const user = nameSchema.safeParse(claimOf(payload, claim)).data
  if (user === undefined) throw invalid(`The token needs a ${claim} claim of 1 to 256 characters, to name its user.`)
  if (isUnverified(payload, claim)) throw invalid("The user's email is not verified.")
  return user
}

/** Many providers let people type any address into their profile. It must name no user, and fit no role or rule. */
function isUnverified(payload: JWTPayload, claim: string): boolean {
  return claim === 'email' && String(payload.email_verified) === 'false'
}

/** The named claims that the token has. Undefined if none are named, so that such a policy input is as it always was. */
export function pickClaims(payload: JWTPayload, names: readonly string[] = []): UserClaims | undefined {
  // Past 200 groups Entra sends a pointer (OpenID Connect Core, 5.6.2). A rule that refuses a group would then never fire.
  const elsewhere = names.find((name) => valueAt(payload, '_claim_names', name) !== undefined)
  if (elsewhere)
    throw invalid(`The provider left the ${elsewhere} claim out of the token as too long. Have it send fewer values.`)
  const found = names
    .filter((name) => !isUnverified(payload, name))
    .map((name) => [name, claimOf(payload, name)])
    .filter(([, value]) => value !== undefined)
  return names.length > 0 ? Object.fromEntries(found) : undefined
}

/** A name may hold dots, as `kubernetes.io` does, be a path, as `realm_access.roles` is, or both, as `kubernetes.io.pod` is. */
function claimOf(payload: JWTPayload, name: string): unknown {
  const steps = name.split('.')
  const length = steps.findLastIndex((_, i) => Object.hasOwn(payload, steps.slice(0, i + 1).join('.'))) + 1
  return length > 0 ? valueAt(payload, steps.slice(0, length).join('.'), ...steps.slice(length)) : undefined
}

function namedRun(payload: JWTPayload, claim: string): string {
  const run = nameSchema.safeParse(claimOf(payload, claim)).data
  if (run === undefined) throw invalid(`The token needs a ${claim} claim of 1 to 256 characters, to name its run.`)
  return run
}

/** The audience keeps most ID tokens out, but one application is often both the client and the API. */
function isIdToken(payload: JWTPayload, typ: string): boolean {
  const has = (...names: string[]): boolean => names.some((name) => payload[name] !== undefined)
  // OpenID Connect Core 3.1.3.6 and 3.3.2.11, its logout token, and the marks of Keycloak and Cognito.
  if (has('at_hash', 'c_hash', 's_hash', 'events') || payload.typ === 'ID' || payload.token_use === 'id') return true
  // Keycloak before version 25 copied the nonce into its access tokens.
  if (/at\+/i.test(typ) || payload.typ === 'Bearer') return false
  // Entra's access tokens name the client and its permissions, and its ID tokens do not.
  return has('nonce') || (has('tid') && !has('azp', 'appid', 'scp', 'roles'))
}

/**
 * One client's tokens from one sign-in are one run, so a refresh keeps its budgets, approvals and revocation. Where the
 * provider names no session, each token is a run. The signature is left out, since one token can have several.
 */
function runOf(payload: JWTPayload): string {
  const { sid, azp, client_id, appid, cid } = payload
  const basis = typeof sid === 'string' ? [sid, azp ?? client_id ?? appid ?? cid] : payload
  return `sign-in-${hash('sha256', JSON.stringify(basis)).slice(0, 16)}`
}

function invalid(message: string): RemitError {
  return new RemitError('invalid-token', message)
}
