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
import type { KeySource, PublicKey } from './key-set.ts'

/** For `iat` and `nbf` only: an expiry gets none. */
const LEEWAY_SECONDS = 30
/** Room for some 20,000 usual tokens. One that falls out is only verified again. */
const CACHE_BYTES = 16 * 1024 * 1024
const SWEEP_INTERVAL_MS = 10_000

export interface AuthenticatorOptions {
  audience: string
  /** By `iss`, the gateway's own among them. */
  issuers: ReadonlyMap<string, KeySource>
  masker: Masker
  clock: Clock
}

interface Verified {
  caller: Caller
  source: KeySource
  /** The keys as they were at verification. */
  keys: readonly PublicKey[]
}

/** Turns a bearer token into a caller. */
export class Authenticator {
  readonly #options: AuthenticatorOptions
  readonly #cache = new LRUCache<string, Verified>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (_, token) => token.length,
  })
  #sweptAt = 0

  constructor(options: AuthenticatorOptions) {
    this.#options = options
  }

  /** Throws `invalid-token`, with a message that never quotes the token. */
  async authenticate(token: string): Promise<Caller> {
    let verified = this.#cache.get(token)
    if (!verified || verified.keys !== verified.source.keys()) {
      this.#cache.delete(token)
      verified = await this.#verify(token)
      this.#dropExpired()
      this.#cache.set(token, verified)
    }
    if (verified.caller.principal.expiresAt * 1000 <= this.#options.clock()) throw expired()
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
    if (token.length > MAX_TOKEN_BYTES) throw invalid(`The token is longer than ${MAX_TOKEN_BYTES} bytes.`)
    const { iss } = readPayload(token)
    const source = typeof iss === 'string' ? this.#options.issuers.get(iss) : undefined
    if (!source) throw invalid("The token's issuer (iss) is not one that this gateway lists under `issuers`.")
    let keys = source.keys()
    let payload = await this.#tryKeys(token, keys)
    if (!payload) {
      await source.refresh()
      keys = source.keys()
      payload = await this.#tryKeys(token, keys)
    }
    if (payload) return { caller: new Caller(this.#principalOf(payload), this.#options.masker, token), source, keys }
    if (keys.length === 0) throw invalid("The gateway has no keys for the token's issuer. Its log says why.")
    throw invalid("The token's signature matches none of its issuer's keys.")
  }

  /** The payload if one of the keys signed the token. Throws if it is signed but unacceptable. */
  async #tryKeys(token: string, keys: readonly PublicKey[]): Promise<unknown> {
    const { alg, kid } = readHeader(token)
    const { audience, clock } = this.#options
    const checks = { audience, typ: TOKEN_TYPE, clockTolerance: LEEWAY_SECONDS, currentDate: new Date(clock()) }
    for (const key of keys) {
      if (key.alg !== alg || (kid !== undefined && key.kid !== undefined && key.kid !== kid)) continue
      try {
        return (await jwtVerify(token, key.key, { ...checks, algorithms: [key.alg] })).payload
      } catch (error) {
        if (!(error instanceof errors.JWSSignatureVerificationFailed)) throw this.#explain(error)
      }
    }
    return undefined
  }

  #principalOf(payload: unknown): Principal {
    const { iss, sub, iat, exp, remit } = parseClaims(payload)
    if (iat !== undefined && iat - LEEWAY_SECONDS > this.#options.clock() / 1000) throw premature()
    const signedByGateway = iss === GATEWAY_ISSUER
    const issuer = signedByGateway ? remit.root_iss : iss
    if (issuer === undefined || issuer === GATEWAY_ISSUER || !this.#options.issuers.has(issuer)) {
      throw invalid("The issuer of this token's run is no longer listed under `issuers`.")
    }
    const { run = '', instruction, chain, host = false } = remit
    return { issuer, user: sub, run, instruction, chain, host, issuedAt: iat, expiresAt: exp, signedByGateway }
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

function readHeader(token: string): { alg?: string; kid?: string } {
  try {
    const header = decodeProtectedHeader(token)
    if (ALGORITHMS.some((alg) => alg === header.alg)) return header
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
