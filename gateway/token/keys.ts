import {
  createHash,
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  KeyObject,
  type webcrypto,
} from 'node:crypto'
import { types } from 'node:util'
import type { JWK } from 'jose'
import { RemitError } from '../model/errors.ts'
import { decodeText } from '../model/text.ts'
import type { Algorithm } from './claims.ts'

/** A private JWK, its JSON text, PEM text, or a key object from `node:crypto` or Web Crypto. */
export type PrivateKeyInput = JWK | string | Uint8Array | object

export interface SigningKey {
  alg: Algorithm
  /** The JWK's own `kid`, if it has one. */
  kid?: string
  privateKey: KeyObject
  publicJwk: JWK
}

/** A new private JWK whose `kid` is taken from its public half. */
export function generateKey(alg: Algorithm = 'EdDSA'): JWK {
  const { privateKey, publicKey } =
    alg === 'EdDSA'
      ? generateKeyPairSync('ed25519')
      : alg === 'ES256'
        ? generateKeyPairSync('ec', { namedCurve: 'P-256' })
        : generateKeyPairSync('rsa', { modulusLength: 3072 })
  const der = publicKey.export({ type: 'spki', format: 'der' })
  const kid = createHash('sha256').update(der).digest('base64url').slice(0, 16)
  return { ...privateKey.export({ format: 'jwk' }), alg, kid }
}

export function importSigningKey(input: PrivateKeyInput): SigningKey {
  const { privateKey, kid } = readKey(input)
  const alg = algorithmOf(privateKey)
  const publicJwk = { ...createPublicKey(privateKey).export({ format: 'jwk' }), alg, use: 'sig', ...(kid && { kid }) }
  return { alg, kid, privateKey, publicJwk }
}

function readKey(input: PrivateKeyInput): { privateKey: KeyObject; kid?: string } {
  try {
    if (types.isCryptoKey(input)) return readKey(KeyObject.from(input as webcrypto.CryptoKey))
    if (input instanceof KeyObject && input.type === 'private') return { privateKey: input }
    if (input instanceof Uint8Array) return readKey(decodeText(input))
    if (typeof input === 'string') {
      const text = input.trim()
      return text.startsWith('{') ? readKey(JSON.parse(text)) : { privateKey: createPrivateKey(text) }
    }
    const jwk: JWK = input
    return { privateKey: createPrivateKey({ key: { ...jwk }, format: 'jwk' }), kid: jwk.kid }
  } catch {
    // No cause is attached, because a parser's message may quote the key.
    throw new RemitError('invalid-key', 'Expected a private key, as a JWK or PEM. `remit keygen` makes one.')
  }
}

function algorithmOf({ asymmetricKeyType: type, asymmetricKeyDetails: details }: KeyObject): Algorithm {
  if (type === 'ed25519') return 'EdDSA'
  if (type === 'ec' && details?.namedCurve === 'prime256v1') return 'ES256'
  if (type === 'rsa' && (details?.modulusLength ?? 0) >= 2048) return 'RS256'
  throw new RemitError('invalid-key', 'Expected an Ed25519, P-256 or RSA key of 2048 bits or more.')
}
