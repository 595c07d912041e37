import type { IncomingHttpHeaders } from 'node:http'
import type { Dispatcher } from 'undici'
import { codeOf, messageOf } from '../model/errors.ts'
import type { Visit } from './http-sessions.ts'
import { readEvents } from './sse.ts'
import type { Handle, Receiver } from './transport.ts'

export interface ResponseOptions {
  maxResponseBytes: number
  /** Called with each fault, and with undefined when the upstream answers again. */
  onHealth(error: string | undefined): void
}

const RELAYED_HEADERS = ['retry-after', 'allow', 'mcp-protocol-version']
const PLAIN_TEXT = /^[ -~]{1,4096}$/
const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/

/** Turns undici's callbacks for one request into a receiver's. */
export class ResponseReader implements Dispatcher.DispatchHandler, Handle {
  dispatched = false
  readonly flow = { pause: () => this.#controller?.pause(), resume: () => this.#controller?.resume() }
  readonly #receiver: Receiver
  readonly #options: ResponseOptions
  readonly #visit: Visit | undefined
  readonly #chunks: Buffer[] = []
  #controller: Dispatcher.DispatchController | undefined
  #feed: ((chunk: Buffer) => void) | undefined
  #size = 0
  #over = false

  constructor(receiver: Receiver, options: ResponseOptions, visit: Visit | undefined) {
    this.#visit = visit
    this.#receiver = receiver
    this.#options = options
  }

  abort(): void {
    if (this.#close()) this.#controller?.abort(new Error('aborted'))
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller
    if (this.#over) controller.abort(new Error('aborted'))
  }

  onResponseStart(_: Dispatcher.DispatchController, status: number, headers: IncomingHttpHeaders): void {
    if (status < 200) return
    const session = first(headers['mcp-session-id']) || undefined
    const fault = faultOf(status, session)
    this.#options.onHealth(fault ?? (status >= 500 ? `answered HTTP ${status}` : undefined))
    if (fault) {
      this.#fail(fault)
      return
    }
    const stream = status === 200 && /^\s*text\/event-stream\s*(;|$)/i.test(first(headers['content-type']) ?? '')
    if (stream) this.#feed = readEvents(this.#options.maxResponseBytes, (it) => this.#over || this.#receiver.event(it))
    let relayed: Record<string, string> | undefined
    for (const name of RELAYED_HEADERS) {
      const value = first(headers[name])
      if (value !== undefined && PLAIN_TEXT.test(value)) relayed = { ...relayed, [name]: value }
    }
    const head = { status, stream, session, headers: relayed }
    this.#visit?.head(head)
    this.#receiver.head(head)
  }

  onResponseData(_: Dispatcher.DispatchController, chunk: Buffer): void {
    const { maxResponseBytes } = this.#options
    try {
      if (this.#feed) this.#feed(chunk)
      else this.#size += chunk.length
      if (this.#size > maxResponseBytes) throw new RangeError('body too large')
      if (!this.#feed) this.#chunks.push(chunk)
    } catch (error) {
      if (!(error instanceof RangeError)) throw error
      this.#fail(`sent a message over limits.max_response, ${maxResponseBytes} bytes`)
    }
  }

  onResponseEnd(): void {
    if (!this.#close()) return
    if (this.#size > 0) {
      const data = Buffer.concat(this.#chunks, this.#size).toString()
      this.#receiver.event({ data: data.startsWith('\ufeff') ? data.slice(1) : data })
    }
    this.#receiver.end()
  }

  onResponseError(_: Dispatcher.DispatchController, error: Error): void {
    if (!this.#close()) return
    const why = this.#controller ? 'broke the connection' : 'cannot be reached'
    const advice = UNTRUSTED.test(codeOf(error) ?? '') ? '; name the CA that signed it as its ca_file' : ''
    // A stream that breaks says little about the server: proxies cut idle ones.
    if (!this.#feed) this.#options.onHealth(`${why}: ${messageOf(error)}${advice}`)
    const fail = (): void => this.#receiver.fail(`${why} (${codeOf(error) ?? error.name})`)
    if (this.dispatched) fail()
    else queueMicrotask(fail)
  }

  /** False if it was over already. */
  #close(): boolean {
    if (this.#over) return false
    this.#over = true
    this.#visit?.over()
    return true
  }

  #fail(why: string): void {
    if (this.#over) return
    this.abort()
    this.#receiver.fail(why)
  }
}

/** These concern the gateway's credential or address. Relayed, they would send the client off to log in. */
function faultOf(status: number, session: string | undefined): string | undefined {
  if (session !== undefined && !PLAIN_TEXT.test(session)) return 'gave a session id that is not plain ASCII'
  if (status === 401 || status === 403 || status === 407) return `refused the gateway's credential (HTTP ${status})`
  return status >= 300 && status < 400 ? `redirects (HTTP ${status}), so its url must be the final address` : undefined
}

function first(value: string | string[] | undefined): string | undefined {
  return Array.isArray(value) ? value[0] : value
}
