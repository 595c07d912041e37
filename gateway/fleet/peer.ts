import { randomUUID } from 'node:crypto'
import type { Sealer } from '../credentials/sealer.ts'
import { codeOf, messageOf } from '../model/errors.ts'
import type { Logger } from '../model/runtime.ts'
import { HttpClient } from '../outbound/client.ts'
import { ASK_PATH, type Inquiry, type Reply, type Subject } from './protocol.ts'
import type { Member } from './roster.ts'

const TIMEOUT_MS = 5000
/** A peer that did not answer last time gets only this long, so that a lost machine does not hold up request after request. */
const SUSPECT_TIMEOUT_MS = 500
/** How long an answer vouches for the address. After that another program could have it. */
const FRESH_MS = 1000
const WATCH_MS = 2000
const MAX_REPLY_BYTES = 64 * 1024

/** Another gateway. It is sent a caller's token only while it keeps proving that it holds the fleet's key. */
export class Peer {
  readonly id: string
  readonly url: string
  /** Tells it that a request comes from a gateway, and must not be handed on again. */
  readonly pass: string
  /** For requests that are handed to it. Under TLS it trusts only the certificate that the peer has vouched for. */
  http = new HttpClient({ direct: true })
  /** Inquiries and replies are sealed, so they need no certificate, and that is how the peer's is learned. */
  readonly #inquiries = new HttpClient({ direct: true, tls: { rejectUnauthorized: false } })
  readonly #sealer: Sealer
  readonly #log: Logger
  readonly #watchers = new Set<() => void>()
  #certificate: string | undefined
  #answeredAt = -Infinity
  #checking: Promise<boolean> | undefined
  #timer: NodeJS.Timeout | undefined
  #failing = false
  /** Inquiries in a row that met silence. A refused connection is not that: a gateway that drains still finishes its calls. */
  #silences = 0

  constructor({ id, url }: Member, sealer: Sealer, log: Logger) {
    this.id = id
    this.url = url
    this.pass = sealer.seal(id, 'pass')
    this.#sealer = sealer
    this.#log = log
  }

  /** Its claim to a subject, which is 0 if it has none, or undefined if it does not answer. */
  async ask(
    subject?: Subject,
    timeoutMs = this.#failing ? SUSPECT_TIMEOUT_MS : TIMEOUT_MS,
  ): Promise<number | undefined> {
    const inquiry: Inquiry = { nonce: randomUUID(), subject }
    try {
      const request = {
        method: 'POST',
        body: this.#sealer.seal(inquiry, this.id),
        maxBytes: MAX_REPLY_BYTES,
        timeoutMs,
      }
      const { body } = await this.#inquiries.request(this.url + ASK_PATH, request)
      const reply = this.#sealer.open<Reply>(body.toString(), inquiry.nonce)?.value
      if (!reply)
        throw Object.assign(new Error('what answers there is another process, or has other signing_keys'), {
          code: 'other',
        })
      if (reply.certificate !== this.#certificate) this.#trust(reply.certificate)
      this.#answeredAt = performance.now()
      this.#failing = false
      this.#silences = 0
      return reply.claim
    } catch (error) {
      const advice = 'if it is still running, let gateways reach each other, or set fleet.advertise there'
      if (!this.#failing)
        this.#log.warn({ url: this.url, error: messageOf(error), advice }, 'cannot reach another gateway')
      if (codeOf(error) === undefined || /UNREACH|TIME/.test(codeOf(error) ?? '')) this.#silences++
      this.#failing = true
      this.doubt()
      return undefined
    }
  }

  async isThere(): Promise<boolean> {
    if (performance.now() - this.#answeredAt < FRESH_MS) return true
    this.#checking ??= this.ask().then((claim) => {
      this.#checking = undefined
      return claim !== undefined
    })
    return this.#checking
  }

  /** Makes the next `isThere` ask again. */
  doubt(): void {
    this.#answeredAt = -Infinity
  }

  /** Calls `onLost` if it falls silent, as a machine that is gone closes no connection. Returns what ends the watch. */
  watch(onLost: () => void): () => void {
    this.#watchers.add(onLost)
    this.#timer ??= setTimeout(() => void this.#look(), WATCH_MS).unref()
    return () => this.#watchers.delete(onLost)
  }

  get inUse(): boolean {
    return this.#watchers.size > 0
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer)
    await Promise.all([this.http.close(), this.#inquiries.close()])
  }

  async #look(): Promise<void> {
    if (this.inUse && (await this.ask(undefined, TIMEOUT_MS)) === undefined && this.#silences > 1)
      for (const onLost of this.#watchers) onLost()
    this.#timer = this.inUse ? setTimeout(() => void this.#look(), WATCH_MS).unref() : undefined
  }

  /** The certificate seldom names the peer's own address. The old client is left to finish what it carries. */
  #trust(certificate: string | undefined): void {
    const tls = { ca: certificate, allowPartialTrustChain: true, checkServerIdentity: () => undefined }
    this.#certificate = certificate
    this.http = new HttpClient({ direct: true, tls })
  }
}
