import { textAt } from '../../json/text.ts'
import type { Exchange, Handle, Receiver } from '../transport.ts'

/** Node clients give up on an answer whose headers take five minutes. Once it is a stream, it can be kept alive. */
const STREAM_AFTER_MS = 15_000

/** The HTTP answer to one request that went to a process: plain JSON, unless something must be said first. */
export class Reply {
  readonly exchange: Exchange
  readonly canStream: boolean
  readonly #receiver: Receiver
  readonly #session: string | undefined
  readonly #timer: NodeJS.Timeout | undefined
  #streaming = false
  #closed = false

  /** `session` is announced in the head. */
  constructor(exchange: Exchange, receiver: Receiver, session?: string) {
    this.exchange = exchange
    this.canStream = /text\/event-stream|\*\/\*/i.test(exchange.headers.accept ?? '*/*')
    this.#receiver = receiver
    this.#session = session
    if (this.canStream) this.#timer = setTimeout(() => this.openStream(), STREAM_AFTER_MS)
  }

  openStream(): void {
    if (this.#streaming || this.#closed) return
    this.#streaming = true
    this.#receiver.head({ status: 200, stream: true, session: this.#session })
  }

  /** A notification or a request, ahead of the response. */
  say(data: string): void {
    if (!this.canStream || this.#closed) return
    this.openStream()
    this.#receiver.event({ event: 'message', data })
  }

  finish(data?: string, status = 200): void {
    if (!this.close()) return
    if (!this.#streaming) this.#receiver.head({ status, stream: false, session: this.#session })
    if (data !== undefined) this.#receiver.event({ event: 'message', data })
    this.#receiver.end()
  }

  fail(why: string): void {
    if (this.close()) this.#receiver.fail(why)
  }

  /** False if it was closed already. */
  close(): boolean {
    clearTimeout(this.#timer)
    const wasOpen = !this.#closed
    this.#closed = true
    return wasOpen
  }
}

/** Answers without the process, after `send` has returned. */
export function answerSoon(exchange: Exchange, receiver: Receiver, answer: (reply: Reply) => void): Handle {
  const reply = new Reply(exchange, receiver)
  queueMicrotask(() => answer(reply))
  return { abort: () => reply.close() }
}

export function errorFor(request: string | undefined, code: number, message: string, data?: unknown): string {
  const id = (request && textAt(request, ['id'])) ?? 'null'
  return `{"jsonrpc":"2.0","id":${id},"error":${JSON.stringify({ code, message, data })}}`
}

export function pongFor(ping: string): string {
  return `{"jsonrpc":"2.0","id":${textAt(ping, ['id']) ?? 'null'},"result":{}}`
}

export const NOT_READING = 'has stopped reading its input'
