import type { ServerResponse } from 'node:http'
import { type Hold, RESULTS } from '../../model/memory.ts'
import { isLarge, turn } from '../../model/offload.ts'
import { dataLines, formatEvent } from '../../upstream/sse.ts'
import type { Handle, StreamEvent } from '../../upstream/transport.ts'
import { keepAlive } from './keep-alive.ts'
import { sendJson } from './render.ts'

export interface SendLimits {
  max_response: number
  /** Seconds that a client may leave its answer unread. */
  send_timeout: number
}

/** A large answer is encoded and written in pieces of this many characters. */
const PIECE = 256 * 1024
/** Room for what an upstream has already sent when it is held back. */
const SLACK_BYTES = 1024 * 1024
export const STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
}

/** The HTTP response to a client: one JSON body, or a stream of events. Writing after it has closed does nothing. */
export class Downstream {
  headers: Record<string, string> = {}
  streaming = false
  /** All of it has left, or the client has. */
  closed = false
  readonly #response: ServerResponse
  readonly #limits: SendLimits
  /** The upstream's, to hold back for a slow reader. */
  readonly #flow: Handle['flow']
  #stopKeepAlive: (() => void) | undefined
  #paused = false
  #ending = false
  #hold: Hold | undefined

  constructor(response: ServerResponse, limits: SendLimits, flow: Handle['flow'], onClosed: () => void) {
    this.#response = response
    this.#limits = limits
    this.#flow = flow
    const connection = response.req.socket
    // A response that is queued behind another on its connection is not told when that closes.
    const queued = response.socket === null
    const closed = (): void => {
      if (this.closed) return
      this.closed = true
      if (queued) connection.off('close', closed)
      this.#stopKeepAlive?.()
      this.#hold?.release()
      this.#resume()
      onClosed()
    }
    if (response.destroyed || connection.destroyed) queueMicrotask(closed)
    else if (queued) connection.once('close', closed)
    response.once('close', closed)
    // A request that waited for a person has a stream already.
    if (response.headersSent) this.startStream()
  }

  get open(): boolean {
    return !this.closed && !this.#ending && !this.#response.writableEnded && !this.#response.destroyed
  }

  /** Counts a large message against the gateway's memory, from its arrival until it has left. */
  count(owner: string, bytes: number): void {
    if (this.closed) return
    this.#hold ??= RESULTS.hold(owner)
    this.#hold.finish().add(bytes)
  }

  startStream(listening = false): void {
    if (this.streaming) return
    this.streaming = true
    if (!this.open) return
    if (!this.#response.headersSent) this.#response.writeHead(200, { ...this.headers, ...STREAM_HEADERS })
    // Corked, so that an answer which is already here leaves in one packet with the headers.
    // The socket and not the response: Node 24 sends a corked response's last chunks after its end.
    const { socket } = this.#response
    socket?.cork()
    this.#response.flushHeaders()
    process.nextTick(() => socket?.uncork())
    this.#stopKeepAlive = keepAlive(() => this.#paused || this.write({ comment: 'keep-alive' }), listening)
  }

  write(event: StreamEvent): void {
    if (!this.open) return
    // Where the upstream cannot be held back, a reader that has fallen this far behind is dropped.
    if (this.#response.writableLength > this.#limits.max_response + SLACK_BYTES) {
      this.#response.destroy()
      return
    }
    const sent = this.#hold && (() => this.#response.writableLength === 0 && !this.#ending && this.#hold?.release())
    if (this.#response.write(formatEvent(event), sent) || this.#paused) return
    this.#paused = true
    this.#flow?.pause()
    this.#dropIfStalled()
    this.#response.once('drain', () => {
      this.#response.setTimeout(0)
      this.#resume()
    })
  }

  /** Ends with a last message, or with none. `status` counts only if no stream has started. */
  end(status: number, last?: StreamEvent): void {
    this.#stopKeepAlive?.()
    if (!this.open) return
    if (last?.data && isLarge(last.data)) void this.#endInPieces(status, last, last.data)
    else if (this.streaming) this.#response.end(last && formatEvent(last))
    else sendJson(this.#response, status, last?.data ?? '', this.headers)
    if (this.#response.writableLength > 0) this.#dropIfStalled()
    this.#resume()
  }

  async #endInPieces(status: number, event: StreamEvent, data: string): Promise<void> {
    const response = this.#response
    this.#ending = true
    this.#dropIfStalled()
    if (this.streaming) response.write(formatEvent({ ...event, data: '' }).slice(0, -2))
    else response.writeHead(status, { ...this.headers, 'content-type': 'application/json' })
    for (let at = 0; at < data.length && !this.closed; ) {
      // A piece never ends between the halves of a character, or of a line break.
      const length = /[\r\ud800-\udbff]/.test(data.charAt(at + PIECE - 1)) ? PIECE - 1 : PIECE
      const piece = data.slice(at, at + length)
      at += length
      await new Promise<void>((resolve) => response.write(this.streaming ? dataLines(piece) : piece, () => resolve()))
      await turn()
    }
    response.end(this.streaming ? '\n\n' : undefined)
  }

  /** Node destroys a connection whose timeout passes with nothing sent. */
  #dropIfStalled(): void {
    this.#response.setTimeout(Math.ceil(this.#limits.send_timeout * 1000))
  }

  #resume(): void {
    if (!this.#paused) return
    this.#paused = false
    this.#flow?.resume()
  }
}
