import { LRUCache } from 'lru-cache'
import type { Exchange } from './transport.ts'

type Jar = Map<string, string>

const MAX_COOKIES = 32
/** RFC 6265, 6.1, asks for this much of a cookie. */
const COOKIE = /^([\w!#$%&'*+.^`|~-]{1,256})=([ -:<-~]{0,4096})(;|$)/
/** In characters, over all jars. */
const MAX_SIZE = 16 * 1024 * 1024

/**
 * The cookies that one upstream has set, since a balancer in front of it may keep a session on one server by them.
 * Each of a user's sessions has a jar of its own, and their requests outside a session share another.
 */
export class Cookies {
  #jars: LRUCache<string, Jar> | undefined

  /** The value of the request's Cookie header. A new session starts with none, as a new client would. */
  for(exchange: Exchange): string | undefined {
    if (!this.#jars || exchange.message?.method === 'initialize') return undefined
    const jar = this.#jars.get(keyOf(exchange, exchange.session))
    return jar && headerOf(jar)
  }

  /** Takes the Set-Cookie headers of an answer, which belong to the session that it announces, if it does. */
  keep(exchange: Exchange, announced: string | undefined, lines: string[]): void {
    this.#jars ??= new LRUCache({
      maxSize: MAX_SIZE,
      sizeCalculation: (jar, key) => key.length + headerOf(jar).length + 300,
    })
    const key = keyOf(exchange, exchange.modern ? undefined : (announced ?? exchange.session))
    const jar = new Map(this.#jars.get(key))
    for (const line of lines) {
      const [, name, value = ''] = COOKIE.exec(line.trim()) ?? []
      if (name === undefined) continue
      if (isExpired(line)) jar.delete(name)
      else if (jar.has(name) || jar.size < MAX_COOKIES) jar.set(name, value)
    }
    if (jar.size > 0) this.#jars.set(key, jar)
    else this.#jars.delete(key)
  }

  /** Drops the jar of a session that has ended. */
  drop(exchange: Exchange): void {
    this.#jars?.delete(keyOf(exchange, exchange.session))
  }
}

function keyOf({ user, onBehalfOf, credential }: Exchange, session: string | undefined): string {
  return JSON.stringify([credential?.owner ?? onBehalfOf ?? user, session])
}

function headerOf(jar: Jar): string {
  return [...jar].map(([name, value]) => `${name}=${value}`).join('; ')
}

/** A server removes a cookie by setting it with a life that is over. Max-Age wins over Expires (RFC 6265, 5.3). */
function isExpired(line: string): boolean {
  const maxAge = /;\s*max-age=(-?\d+)/i.exec(line)?.[1]
  if (maxAge !== undefined) return Number(maxAge) <= 0
  return Date.parse(/;\s*expires=([^;]*)/i.exec(line)?.[1] ?? '') <= Date.now()
}
