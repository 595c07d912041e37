import { createPublicKey, type KeyObject } from 'node:crypto'
import type { JWK } from 'jose'
import { messageOf, RemitError } from '../model/errors.ts'
import type { Algorithm } from '../token/claims.ts'

export interface PublicKey {
  alg: Algorithm
  kid?: string
  key: KeyObject
}

/** An issuer's public keys. */
export interface KeySource {
  /** The same array for as long as the keys are unchanged, so its identity tells a cache when to verify again. */
  keys(): readonly PublicKey[]
  /** Looks for new keys now. Never rejects. */
  refresh(): Promise<void>
  /** Why the last look failed. */
  error(): string | undefined
  close(): Promise<void>
}

/** Each is tried in turn for a token that names none. */
const MAX_KEYS = 100

/** The keys of a JWKS, or of a lone JWK, that can verify a token. Keys for other purposes are passed over. */
export function parseKeySet(text: string): PublicKey[] {
  const jwks = readJwks(text)
  if (jwks.length > MAX_KEYS) throw invalid(`it has ${jwks.length} keys, and the limit is ${MAX_KEYS}`)
  const keys = jwks.flatMap((jwk, i) => toPublicKey(jwk, `keys[${i}]`) ?? [])
  if (jwks.length > 0 && keys.length === 0) throw invalid('it has no signing key for EdDSA, ES256 or RS256')
  return keys
}

export function fixedKeys(jwks: JWK[]): KeySource {
  const keys = parseKeySet(JSON.stringify({ keys: jwks }))
  return { keys: () => keys, refresh: async () => {}, error: () => undefined, close: async () => {} }
}

function readJwks(text: string): JWK[] {
  let document: { keys?: unknown; kty?: unknown } | null
  try {
    document = JSON.parse(text)
  } catch {
    throw invalid('it is not JSON (comments and trailing commas are not allowed); expected {"keys": [...]}')
  }
  const keys = document?.kty ? [document] : document?.keys
  if (Array.isArray(keys) && keys.every((key) => typeof key === 'object' && key !== null)) return keys
  throw invalid('expected {"keys": [...]}, with an object for each key')
}

function toPublicKey(jwk: JWK, where: string): PublicKey | undefined {
  if (jwk.d !== undefined) throw invalid(`${where} is a private key; publish only its public half`)
  const alg = jwk.crv === 'Ed25519' ? 'EdDSA' : jwk.crv === 'P-256' ? 'ES256' : jwk.kty === 'RSA' ? 'RS256' : undefined
  const stated = jwk.alg === 'Ed25519' ? 'EdDSA' : jwk.alg
  const verifies = (jwk.use ?? 'sig') === 'sig' && (!Array.isArray(jwk.key_ops) || jwk.key_ops.includes('verify'))
  if (!alg || (stated ?? alg) !== alg || !verifies) return undefined
  try {
    return { alg, kid: jwk.kid, key: createPublicKey({ key: { ...jwk }, format: 'jwk' }) }
  } catch (error) {
    throw invalid(`${where} is not a valid key (${messageOf(error)})`)
  }
}

function invalid(message: string): RemitError {
  return new RemitError('invalid-key', message)
}
