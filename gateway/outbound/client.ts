// Every HTTP request that Remit makes goes through this client. It honours HTTP_PROXY, HTTPS_PROXY and NO_PROXY, names
// itself, follows redirects within the origin, and decompresses. It has three forms:
//
//   const http = new HttpClient({ tls: { ca } })
//   const { status, body } = await http.request(url, { maxBytes: 65_536, timeoutMs: 5000 })
//   const library = new SomeLibrary({ fetch: http.asFetch({ maxBytes: 65_536, timeoutMs: 5000 }) })
//   http.dispatch(outgoing, handler) // for streams and hot paths
import type { IncomingHttpHeaders } from 'node:http'
import type { Dispatcher } from 'undici'
import { VERSION } from '../version.ts'
import { openRoute, type RouteOptions } from './routes.ts'
import { describeStatus, type Outgoing, Transfer } from './transfer.ts'

export interface Bounds {
  /** Of the answer's body, once it is decompressed. */
  maxBytes: number
  /** For the whole exchange. */
  timeoutMs: number
}

export interface RequestOptions extends Bounds {
  method?: string
  headers?: Record<string, string>
  body?: string | Uint8Array
  signal?: AbortSignal
}

export interface Answer {
  status: number
  /** For a message: "HTTP 404", or "HTTP 302, a redirect to https://other.example/keys". */
  statusText: string
  headers: IncomingHttpHeaders
  body: Buffer
}

/** The answer was over `maxBytes`. */
export class TooLargeError extends Error {}

const USER_AGENT = `remit/${VERSION}`
/** A `Response` with one of these may have no body (Fetch standard, 2.2.3). */
const BODILESS = [204, 205, 304]

export class HttpClient {
  readonly #options: RouteOptions
  readonly #routes = new Map<string, Dispatcher>()
  #closed = false

  constructor(options: RouteOptions = {}) {
    this.#options = options
  }

  /** undici's lowest level, which costs a quarter of what `fetch` does. The handler bounds size and time itself. */
  dispatch(request: Outgoing, handler: Dispatcher.DispatchHandler): void {
    let route = this.#routes.get(request.origin)
    try {
      if (this.#closed) throw new Error('the client is closed')
      if (!route) {
        route = openRoute(request.origin, this.#options)
        this.#routes.set(request.origin, route)
      }
    } catch (error) {
      // undici too gives no controller for a request that never started.
      handler.onResponseError?.(undefined as never, error as Error)
      return
    }
    request.headers['user-agent'] ??= USER_AGENT
    new Transfer(route, request, handler).send()
  }

  /** Reads a whole answer, whatever its status. It rejects with an error whose message can follow a colon. */
  request(url: string | URL, options: RequestOptions): Promise<Answer> {
    const { method = 'GET', body, maxBytes, timeoutMs, signal } = options
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted()
      const { origin, pathname, search, href } = new URL(url)
      const headers = Object.fromEntries(Object.entries(options.headers ?? {}).map(([k, v]) => [k.toLowerCase(), v]))
      const chunks: Buffer[] = []
      let size = 0
      let head: Omit<Answer, 'body'>
      let controller: Dispatcher.DispatchController | undefined
      let failure: Error | undefined
      const release = (): void => {
        clearTimeout(timer)
        signal?.removeEventListener('abort', onAbort)
      }
      const fail = (error: Error): void => {
        if (failure) return
        failure = error
        release()
        controller?.abort(error)
        reject(error)
      }
      const onAbort = (): void => fail(signal?.reason)
      const timer = setTimeout(() => fail(new Error(`no answer in ${timeoutMs / 1000} s`)), timeoutMs)
      signal?.addEventListener('abort', onAbort)
      this.dispatch(
        { origin, path: pathname + search, method, headers, body },
        {
          onRequestStart(started) {
            controller = started
            if (failure) started.abort(failure)
          },
          onResponseStart(_, status, headers) {
            head = { status, statusText: describeStatus(status, headers, href), headers }
          },
          onResponseData(_, chunk) {
            size += chunk.length
            if (size > maxBytes) fail(new TooLargeError(`the answer is larger than ${maxBytes} bytes`))
            else chunks.push(chunk)
          },
          onResponseEnd() {
            release()
            resolve({ ...head, body: Buffer.concat(chunks) })
          },
          onResponseError: (_, error) => fail(error),
        },
      )
    })
  }

  /** `request` in the shape of `fetch`, for a library. A redirect to another origin is returned, and not followed. */
  asFetch(bounds: Bounds): typeof fetch {
    return async (input, init) => {
      const request = new Request(input, init)
      const answer = await this.request(request.url, {
        ...bounds,
        method: request.method,
        headers: Object.fromEntries(request.headers),
        body: request.body ? new Uint8Array(await request.arrayBuffer()) : undefined,
        signal: request.signal,
      })
      const { status, body } = answer
      const headers = Object.entries(answer.headers).flatMap(([name, values = []]) =>
        [values].flat().map((value): [string, string] => [name, value]),
      )
      const response = new Response(BODILESS.includes(status) ? null : new Uint8Array(body), { status, headers })
      return Object.defineProperty(response, 'url', { value: request.url })
    }
  }

  /** Fails what is in flight. Unused connections close by themselves, and keep no process alive. */
  async close(): Promise<void> {
    this.#closed = true
    await Promise.all([...this.#routes.values()].map((route) => route.destroy()))
  }
}
