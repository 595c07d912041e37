import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto'
import type { SigningKey } from '../token/keys.ts'

const IV_BYTES = 12
const TAG_BYTES = 16

/** Encrypts values with AES-256-GCM. The first secret seals and all of them open, which is how a key is rotated. */
export class Sealer {
  readonly #keys: Buffer[]

  /** Each purpose gets keys of its own, so nothing sealed for one opens for another. */
  constructor(secrets: readonly (string | SigningKey)[], purpose: string) {
    this.#keys = secrets.map((it) => {
      const secret = typeof it === 'string' ? it : it.privateKey.export({ type: 'pkcs8', format: 'der' })
      return Buffer.from(hkdfSync('sha256', secret, '', `remit ${purpose}`, 32))
    })
  }

  /** `place` says where the value belongs. It does not open if it is copied to another. */
  seal(value: unknown, place: string): string {
    const iv = randomBytes(IV_BYTES)
    const cipher = createCipheriv('aes-256-gcm', this.#keys[0] as Buffer, iv).setAAD(Buffer.from(place))
    const body = Buffer.concat([cipher.update(JSON.stringify(value)), cipher.final()])
    return Buffer.concat([iv, cipher.getAuthTag(), body]).toString('base64url')
  }

  /** Undefined if no key opens it. `stale` means that it was sealed under a key other than the first. */
  open<T>(sealed: string, place: string): { value: T; stale: boolean } | undefined {
    const bytes = Buffer.from(sealed, 'base64url')
    for (const [i, key] of this.#keys.entries()) {
      try {
        const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES })
        decipher.setAAD(Buffer.from(place)).setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES))
        const text = Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()])
        return { value: JSON.parse(text.toString()), stale: i > 0 }
      } catch {
        // The next key may be the one.
      }
    }
    return undefined
  }
}
