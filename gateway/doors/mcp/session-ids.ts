import { createHmac, hkdfSync, timingSafeEqual } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { SigningKey } from '../../token/keys.ts'

const TAG_LENGTH = 22
const CACHED_SESSIONS = 10_000

/**
 * Ties an upstream's session to a user. The upstream sees one credential for everyone, so only the gateway can.
 * The id that a client gets is the upstream's with a MAC after it, which needs no store and survives a restart.
 */
export class SessionIds {
  readonly #keys: readonly Buffer[]
  readonly #opened = new LRUCache<string, string>({ max: CACHED_SESSIONS })

  /** The keys derive from the signing keys, so that gateways which share those accept each other's sessions. */
  constructor(signingKeys: readonly SigningKey[]) {
    this.#keys = signingKeys.map(({ privateKey }) =>
      Buffer.from(hkdfSync('sha256', privateKey.export({ type: 'pkcs8', format: 'der' }), '', 'remit session ids', 32)),
    )
  }

  seal(upstream: string, user: string, session: string): string {
    return `${session}.${tag(this.#keys[0], upstream, user, session)}`
  }

  /** The upstream's own id, or undefined if this one was not given to this user for this upstream. */
  open(upstream: string, user: string, sealed: string): string | undefined {
    const key = `${upstream} ${user} ${sealed}`
    const known = this.#opened.get(key)
    if (known !== undefined) return known
    const session = sealed.slice(0, -TAG_LENGTH - 1)
    const given = Buffer.from(sealed.slice(session.length))
    const valid = this.#keys.some((it) => {
      const expected = Buffer.from(`.${tag(it, upstream, user, session)}`)
      return given.length === expected.length && timingSafeEqual(given, expected)
    })
    if (valid) this.#opened.set(key, session)
    return valid ? session : undefined
  }
}

function tag(key: Buffer | undefined, ...parts: string[]): string {
  if (!key) throw new Error('There is no key to seal sessions with')
  return createHmac('sha256', key).update(JSON.stringify(parts)).digest('base64url').slice(0, TAG_LENGTH)
}
