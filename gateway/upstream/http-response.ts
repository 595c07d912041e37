import type { IncomingHttpHeaders } from 'node:http'
import type { Dispatcher } from 'undici'
import type { Cookies } from './cookies.ts'
import { connectionFault, faultOf, reasonIn, statedReason } from './http-faults.ts'
import type { Visit } from './http-sessions.ts'
import { Meter } from './meter.ts'
import { readEvents } from './sse.ts'
import type { Exchange, Handle, Receiver } from './transport.ts'

export interface ResponseOptions {
  url: string
  maxResponseBytes(): number
  /** Applied to whatever the upstream wrote, before it is quoted. */
  mask(text: string): string
  /** Called with each fault, and with undefined when the upstream answers again. */
  onHealth(error: string | undefined, detail?: { status?: number }): void
}

/** A request that has been sent, and what is kept about its session. */
export interface Sent {
  exchange: Exchange
  credential: Record<string, string> | undefined
  visit: Visit | undefined
  cookies: Cookies
}

const RELAYED_HEADERS = ['retry-after', 'allow', 'mcp-protocol-version']
const PLAIN_TEXT = /^[ -~]{1,4096}$/
/** How long the body of a refusal may take. Its status alone says enough. */
const REASON_TIMEOUT_MS = 2000
const NO_HEADERS = {}
const BLANK_LINE = Buffer.from('\n\n')

/** Turns undici's callbacks for one request into a receiver's. */
export class ResponseReader implements Dispatcher.DispatchHandler, Handle {
  dispatched = false
  readonly flow: Meter
  readonly #receiver: Receiver
  readonly #options: ResponseOptions
  readonly #sent: Sent
  /** A reload may change the limit, and a request keeps the one that it began with. */
  readonly #maxBytes: number
  #controller: Dispatcher.DispatchController | undefined
  #feed: ((chunk: Buffer) => void) | undefined
  #status = 0
  #headers: IncomingHttpHeaders = NO_HEADERS
  #reasonTimer: NodeJS.Timeout | undefined
  /** The server has sent an id with no data, by which it offers to resume the stream (2025-11-25, Transports). */
  #primed = false
  #over = false

  constructor(receiver: Receiver, options: ResponseOptions, sent: Sent) {
    this.flow = new Meter(sent.exchange.agent, {
      pause: () => this.#controller?.pause(),
      resume: () => this.#controller?.resume(),
    })
    this.#sent = sent
    this.#receiver = receiver
    this.#options = options
    this.#maxBytes = options.maxResponseBytes()
  }

  abort(): void {
    if (this.#close()) this.#controller?.abort(new Error('aborted'))
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller
    if (this.#over) controller.abort(new Error('aborted'))
  }

  onResponseStart(_: Dispatcher.DispatchController, status: number, headers: IncomingHttpHeaders): void {
    const { exchange, cookies, visit } = this.#sent
    const session = first(headers['mcp-session-id']) || undefined
    this.#status = status
    this.#headers = headers
    if (session !== undefined && !PLAIN_TEXT.test(session)) {
      this.#failing('gave a session id that is not plain ASCII')
      return
    }
    if (headers['set-cookie']) cookies.keep(exchange, session, [headers['set-cookie']].flat())
    if (exchange.verb === 'DELETE' && status < 300) cookies.drop(exchange)
    // The client takes this header away once it has decompressed.
    if (status === 200 && headers['content-encoding'] === 'zstd') {
      this.#failing('answered in zstd, which needs Node 22.15 or later')
      return
    }
    if (status >= 300) {
      this.#reasonTimer = setTimeout(() => this.#refused(), REASON_TIMEOUT_MS)
      return
    }
    const stream = status <= 201 && /^\s*text\/event-stream\s*(;|$)/i.test(first(headers['content-type']) ?? '')
    if (stream) {
      this.#options.onHealth(undefined)
      this.#feed = readEvents(this.#maxBytes, (event) => {
        const hold = this.flow.next()
        if (event.id && !event.data) this.#primed = true
        if (!this.#over) this.#receiver.event(event)
        hold?.release()
      })
    }
    const head = { status, stream, session, headers: relayed(headers) }
    visit?.head(head)
    this.#receiver.head(head)
  }

  onResponseData(_: Dispatcher.DispatchController, chunk: Buffer): void {
    try {
      if (this.#over) return
      if (this.#feed) {
        this.flow.count(chunk.length)
        this.#feed(chunk)
      } else if (this.flow.size + chunk.length > this.#maxBytes) throw new RangeError('body too large')
      else this.flow.add(chunk)
    } catch (error) {
      if (!(error instanceof RangeError)) throw error
      if (this.#status >= 300) this.#refused()
      else this.#fail(`sent a message over limits.max_response, ${this.#maxBytes} bytes`)
    }
  }

  onResponseEnd(controller: Dispatcher.DispatchController): void {
    // Some servers end their last event by ending the stream.
    if (this.#feed) this.onResponseData(controller, BLANK_LINE)
    if (this.#status >= 300) this.#refused()
    else if (!this.#over) this.#answered()
  }

  onResponseError(_: Dispatcher.DispatchController, error: Error): void {
    if (this.#status >= 300) this.#refused()
    if (!this.#close()) return
    // Its client resumes the stream, as it does when the server closes one.
    if (this.#primed && this.#sent.exchange.session !== undefined) {
      this.#receiver.end()
      return
    }
    const sent = this.#controller !== undefined
    const { brief, full } = connectionFault(error, sent)
    // A stream that breaks says little about the server: proxies cut idle ones.
    if (!this.#feed) this.#options.onHealth(full)
    const fail = (): void => this.#receiver.fail(brief, !sent)
    if (this.dispatched) fail()
    else queueMicrotask(fail)
  }

  #answered(): void {
    const data = this.#body()
    const { message } = this.#sent.exchange
    // A sign-in page, or a web application that answers every path.
    if (/^\s*</.test(data) && message?.id !== undefined) {
      const reason = reasonIn(this.#withoutCredential(data), this.#options.mask)
      this.#failing(`answered with a web page, and not with MCP${reason}; check its url`)
      return
    }
    // An API gateway in front of the server may refuse in its own format, under status 200.
    if (data && message?.method && message.id !== undefined && !/"(id|result)"/.test(data) && statedReason(data)) {
      this.#fail(
        `answered with an error, and not with MCP${reasonIn(this.#withoutCredential(data), this.#options.mask)}`,
      )
      return
    }
    this.#close()
    if (!this.#feed) this.#options.onHealth(undefined)
    if (data) this.#receiver.event({ data })
    this.#receiver.end()
  }

  #refused(): void {
    if (this.#over) return
    const { url, mask, onHealth } = this.#options
    const { exchange, visit, credential = {} } = this.#sent
    const anonymous = Object.keys(credential).length === 0
    const status = this.#status
    const body = this.#withoutCredential(this.#body())
    const hide = (text: string): string => mask(this.#withoutCredential(text))
    const { why, withheld, failing } = faultOf(exchange, { url, status, headers: this.#headers, body, anonymous }, hide)
    if (failing) onHealth(why, { status })
    const head = { status, stream: false, headers: relayed(this.#headers), why }
    if (!withheld) visit?.head(head)
    this.abort()
    // A 303 is how a server answers a POST that it has carried out (RFC 9110, 15.4.4).
    if (withheld) this.#receiver.fail(why, status !== 303, status)
    else {
      this.#receiver.head(head)
      if (body) this.#receiver.event({ data: body })
      this.#receiver.end()
    }
  }

  #body(): string {
    const text = this.flow.take()
    return text.startsWith('\ufeff') ? text.slice(1) : text
  }

  /** Error pages often quote the request's headers, and an agent must never see the credential. */
  #withoutCredential(text: string): string {
    const secrets = Object.values(this.#sent.credential ?? {}).flatMap((value) => value.match(/\S{8,}$/) ?? [])
    return secrets.reduce((it, secret) => it.replaceAll(secret, '[credential]'), text)
  }

  /** False if it was over already. */
  #close(): boolean {
    if (this.#over) return false
    this.#over = true
    clearTimeout(this.#reasonTimer)
    const hold = this.flow.next()
    // The receiver is about to be given the message, and counts it from then on.
    if (hold) queueMicrotask(() => hold.release())
    this.#sent.visit?.over()
    return true
  }

  #failing(why: string): void {
    this.#options.onHealth(why, { status: this.#status })
    this.#fail(why)
  }

  #fail(why: string): void {
    if (this.#over) return
    this.abort()
    this.#receiver.fail(why)
  }
}

function relayed(headers: IncomingHttpHeaders): Record<string, string> | undefined {
  let kept: Record<string, string> | undefined
  for (const name of RELAYED_HEADERS) {
    const value = first(headers[name])
    if (value !== undefined && PLAIN_TEXT.test(value)) kept = { ...kept, [name]: value }
  }
  return kept
}

function first(value: string | string[] | undefined): string | undefined {
  return Array.isArray(value) ? value[0] : value
}
