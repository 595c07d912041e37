import { hash } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import type { JWTPayload } from 'jose'
import { decodeProtectedHeader } from 'jose/decode/protected_header'
import * as errors from 'jose/errors'
import { jwtVerify } from 'jose/jwt/verify'
import { LRUCache } from 'lru-cache'
import type { Masker } from '../audit/masker.ts'
import type { Principal } from '../model/chain.ts'
import { messageOf, RemitError } from '../model/errors.ts'
import type { Clock } from '../model/runtime.ts'
import { ALGORITHMS, GATEWAY_ISSUER, MAX_TOKEN_BYTES, parseClaims, TOKEN_TYPE } from '../token/claims.ts'
import { readPayload } from '../token/read.ts'
import { Caller } from './caller.ts'
import type { IssuerSettings } from './issuer.ts'
import type { KeySource, PublicKey } from './key-set.ts'
import { checkLetIn, MAX_ACCESS_TOKEN_BYTES, type ProviderSettings, pickClaims, providerPrincipal } from './provider.ts'

/** For `iat` and `nbf` only: an expiry gets none. */
const LEEWAY_SECONDS = 30
/** A caller takes several times its token's length in memory. This is room for some 2,500 usual ones. */
const CACHE_BYTES = 2 * 1024 * 1024
/** How many tokens' signatures are remembered for one issuer, at some 80 bytes each. Then they are all checked again. */
const MAX_SIGNED = 200_000
const SWEEP_INTERVAL_MS = 10_000

export interface AuthenticatorOptions {
  audience: string
  /** By `iss`, the gateway's own among them. */
  issuers: ReadonlyMap<string, KeySource>
  /** The configuration's `issuers` and `identity_providers`. */
  settings?: { issuers: readonly IssuerSettings[]; identity_providers: readonly ProviderSettings[] }
  /** Where clients reach the gateway, if that is known. A provider's token may name it, or a route, as its audience. */
  publicUrl?(): string | undefined
  masker: Masker
  clock: Clock
}

interface Verified {
  caller: Caller
  source: KeySource
  /** The keys as they were at verification. */
  keys: readonly PublicKey[]
  /** The only upstreams that it is good for, if its audience is their routes and not the whole gateway. */
  upstreams?: string[]
}

/** Turns a bearer token into a caller. */
export class Authenticator {
  readonly #options: AuthenticatorOptions
  readonly #cache = new LRUCache<string, Verified>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (_, token) => token.length,
  })
  /** By an issuer's keys, the digests of the tokens that they signed. A change of keys makes a new list, which has none. */
  readonly #signed = new WeakMap<readonly PublicKey[], Set<string>>()
  #sweptAt = 0

  constructor(options: AuthenticatorOptions) {
    this.#options = options
  }

  /** Throws `invalid-token`, with a message that never quotes the token. `upstream` is that of an MCP route. */
  async authenticate(token: string, upstream?: string): Promise<Caller> {
    let verified = this.#cache.get(token)
    if (!verified || verified.keys !== verified.source.keys()) {
      this.#cache.delete(token)
      verified = await this.#verify(token)
      this.#dropExpired()
      this.#cache.set(token, verified)
    }
    if (verified.caller.principal.expiresAt * 1000 <= this.#options.clock()) throw expired()
    if (verified.upstreams?.includes(upstream ?? '') === false)
      throw invalid("The token's audience (aud) is the address of another route of this gateway.")
    return verified.caller
  }

  /** A caller keeps much that was worked out for it, so short tokens must not pile up. */
  #dropExpired(): void {
    const now = this.#options.clock()
    if (Math.abs(now - this.#sweptAt) < SWEEP_INTERVAL_MS) return
    this.#sweptAt = now
    const over = [...this.#cache.entries()].filter(([, { caller }]) => caller.principal.expiresAt * 1000 <= now)
    for (const [token] of over) this.#cache.delete(token)
  }

  async #verify(token: string): Promise<Verified> {
    const payload: JWTPayload = token.length > MAX_ACCESS_TOKEN_BYTES ? {} : readPayload(token)
    const { iss } = payload
    const provider = this.#provider(iss)
    const limit = provider ? MAX_ACCESS_TOKEN_BYTES : MAX_TOKEN_BYTES
    if (token.length > limit) throw invalid(`The token is longer than ${limit} bytes.`)
    const source = typeof iss === 'string' ? this.#options.issuers.get(iss) : undefined
    if (!source)
      throw invalid(
        "The token's issuer (iss) is not one that this gateway lists under `issuers` or `identity_providers`.",
      )
    let keys = source.keys()
    if (!(await this.#isSigned(token, keys, provider))) {
      await source.refresh()
      keys = source.keys()
      if (keys.length === 0) throw invalid("The gateway has no keys for the token's issuer. Its log says why.")
      if (!(await this.#isSigned(token, keys, provider)))
        throw invalid("The token's signature matches none of its issuer's keys.")
    }
    if ((payload.iat ?? 0) - LEEWAY_SECONDS > this.#options.clock() / 1000) throw premature()
    const upstreams = provider && this.#upstreamsOf(payload, provider)
    const principal = provider
      ? providerPrincipal(provider, payload, readHeader(token).typ)
      : this.#principalOf(payload)
    return { caller: new Caller(principal, this.#options.masker, token), source, keys, upstreams }
  }

  /** As `#tryKeys`. A token whose caller has fallen out of the cache is known by its digest, which is far cheaper. */
  async #isSigned(token: string, keys: readonly PublicKey[], provider?: ProviderSettings): Promise<boolean> {
    const digest = hash('sha256', token, 'binary')
    if (this.#signed.get(keys)?.has(digest)) return true
    if (!(await this.#tryKeys(token, keys, provider))) return false
    const signed = this.#signed.get(keys) ?? new Set()
    if (signed.size >= MAX_SIGNED) signed.clear()
    this.#signed.set(keys, signed.add(digest))
    return true
  }

  /** Whether one of the keys signed the token. Throws if it is signed but unacceptable. */
  async #tryKeys(token: string, keys: readonly PublicKey[], provider?: ProviderSettings): Promise<boolean> {
    const { alg, kid } = readHeader(token)
    const { audience, clock } = this.#options
    const kind = provider ? { requiredClaims: ['exp'] } : { audience, typ: TOKEN_TYPE }
    const checks = { ...kind, clockTolerance: LEEWAY_SECONDS, currentDate: new Date(clock()) }
    for (const key of keys) {
      if (key.alg !== familyOf(alg) || (kid !== undefined && key.kid !== undefined && key.kid !== kid)) continue
      try {
        await jwtVerify(token, key.key, { ...checks, algorithms: [alg] })
        return true
      } catch (error) {
        if (!(error instanceof errors.JWSSignatureVerificationFailed)) throw this.#explain(error)
      }
    }
    return false
  }

  #provider(issuer: unknown): ProviderSettings | undefined {
    return this.#options.settings?.identity_providers.find((it) => it.issuer === issuer)
  }

  /** An MCP client asks for a token for one route (RFC 8707), which must not open the others. */
  #upstreamsOf({ aud = [] }: JWTPayload, { audience }: ProviderSettings): string[] | undefined {
    const url = this.#options.publicUrl?.()
    const named = [aud].flat().filter((it) => typeof it === 'string')
    if (named.some((it) => audience.includes(it) || it.replace(/\/$/, '') === url)) return undefined
    const routes = `${url}/mcp/`
    const upstreams = named.flatMap((it) =>
      url && it.startsWith(routes) ? it.slice(routes.length).replace(/\/$/, '') || [] : [],
    )
    if (upstreams.length > 0) return upstreams
    throw invalid(`The token's audience (aud) must be ${audience.join(' or ')}.`)
  }

  #principalOf(payload: JWTPayload): Principal {
    const { iss, sub, iat, exp, remit } = parseClaims(payload)
    const signedByGateway = iss === GATEWAY_ISSUER
    const issuer = signedByGateway ? remit.root_iss : iss
    if (issuer === undefined || issuer === GATEWAY_ISSUER || !this.#options.issuers.has(issuer)) {
      throw invalid("The issuer of this token's run is no longer listed under `issuers`.")
    }
    const { run = '', instruction, chain, host = false } = remit
    const principal: Principal = {
      issuer,
      user: sub,
      run,
      instruction,
      chain,
      host,
      issuedAt: iat,
      expiresAt: exp,
      signedByGateway,
    }
    const names = this.#options.settings?.issuers.find((it) => it.issuer === issuer)?.claims
    const claims = signedByGateway ? remit.claims : pickClaims(payload, names)
    if (claims) principal.claims = claims
    const provider = this.#provider(issuer)
    if (provider) checkLetIn(provider, sub)
    const ceiling = provider?.grant
    if (ceiling && !isDeepStrictEqual(ceiling, chain[0].grant)) principal.ceiling = ceiling
    return principal
  }

  #explain(error: unknown): RemitError {
    if (error instanceof errors.JWTExpired) return expired()
    const claim = error instanceof errors.JWTClaimValidationFailed ? error.claim : undefined
    if (claim === 'typ') return invalid(`The token's header must have typ ${TOKEN_TYPE}.`)
    if (claim === 'aud') return invalid(`The token's audience (aud) must be ${this.#options.audience}.`)
    if (claim === 'nbf') return premature()
    return invalid(`The token is invalid: ${messageOf(error).slice(0, 200)}.`)
  }
}

/** RFC 9864 gives EdDSA over this curve a name of its own, which newer libraries write. */
function familyOf(alg: string): string {
  return alg === 'Ed25519' ? 'EdDSA' : alg
}

function readHeader(token: string): { alg: string; kid?: string; typ?: string } {
  try {
    const { alg = '', kid, typ } = decodeProtectedHeader(token)
    if (ALGORITHMS.some((it) => it === familyOf(alg))) return { alg, kid, typ }
  } catch {}
  throw invalid(`The token's header must name one of these algorithms: ${ALGORITHMS.join(', ')}.`)
}

function expired(): RemitError {
  return invalid('The token has expired. Renew it, or mint a new one.')
}

function premature(): RemitError {
  return invalid(`The token's iat or nbf is over ${LEEWAY_SECONDS} seconds ahead. Check the issuer's clock.`)
}

function invalid(message: string): RemitError {
  return new RemitError('invalid-token', message)
}
