import type { Context } from 'hono'
import { deleteCookie, getCookie, setCookie } from 'hono/cookie'
import { Sealer } from '../../credentials/sealer.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'

/** Cookies that only a gateway can read or write. Gateways that share signing keys accept each other's. */
export class SealedCookies {
  readonly #sealer: Sealer
  readonly #now: Pick<Snapshot, 'clock'>
  readonly #prefix: string
  readonly #options: { path: string; secure: boolean; httpOnly: true; sameSite: 'Lax' }

  /** A cookie of one `purpose` is worthless for another. `url` is where the browser reaches the pages. */
  constructor(now: Pick<Snapshot, 'signingKeys' | 'clock'>, purpose: string, url: string) {
    const secure = url.startsWith('https:')
    this.#sealer = new Sealer(now.signingKeys, `${purpose} cookies`)
    this.#now = now
    // The prefix stops a sibling domain from planting a cookie of its own (RFC 6265bis, 4.1.3.2).
    this.#prefix = `${secure ? '__Host-' : ''}remit-${purpose}-`
    // Lax, because a provider sends the browser back from another site.
    this.#options = { path: '/', secure, httpOnly: true, sameSite: 'Lax' }
  }

  /** A browser keeps about 2,900 bytes of JSON. */
  set(c: Context, name: string, value: unknown, seconds: number): void {
    const sealed = this.#sealer.seal({ value, until: this.#now.clock() + seconds * 1000 }, name)
    setCookie(c, this.#prefix + name, sealed, { ...this.#options, maxAge: seconds })
  }

  get<T>(c: Context, name: string): T | undefined {
    const opened = this.#sealer.open<{ value: T; until: number }>(getCookie(c, this.#prefix + name) ?? '', name)?.value
    return opened && opened.until > this.#now.clock() ? opened.value : undefined
  }

  delete(c: Context, name: string): void {
    deleteCookie(c, this.#prefix + name, this.#options)
  }
}
