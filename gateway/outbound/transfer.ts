import type { IncomingHttpHeaders } from 'node:http'
import type { Dispatcher, interceptors } from 'undici'
import { load } from './routes.ts'

type Controller = Dispatcher.DispatchController
type Handler = Dispatcher.DispatchHandler

export interface Outgoing {
  origin: string
  /** With its query. */
  path: string
  method: string
  /** Names are in lower case. The client adds to this object, so it must be the request's own. */
  headers: Record<string, string>
  body?: string | Uint8Array
}

const MAX_REDIRECTS = 5

/** One request on its way. It follows redirects within the origin, and decompresses the answer for its handler. */
export class Transfer implements Handler {
  readonly #route: Dispatcher
  readonly #request: Outgoing
  readonly #handler: Handler
  /** Takes the body: the handler itself, a decompressor in front of it, or nothing while a redirect is read out. */
  #reader: Handler | undefined
  #path: string
  #redirects = 0
  #empty = true

  constructor(route: Dispatcher, request: Outgoing, handler: Handler) {
    this.#route = route
    this.#request = request
    this.#handler = handler
    this.#path = request.path
  }

  send(): void {
    const { origin, method, headers, body } = this.#request
    this.#reader = this.#handler
    // Callers keep their own timers, since undici's would cut quiet streams and slow tools.
    this.#route.dispatch(
      { origin, path: this.#path, method, headers, body, idempotent: false, headersTimeout: 0, bodyTimeout: 0 },
      this,
    )
  }

  onRequestStart(controller: Controller, context: unknown): void {
    this.#handler.onRequestStart?.(controller, context)
  }

  onResponseStart(controller: Controller, status: number, headers: IncomingHttpHeaders): void {
    if (status < 200) return
    if (status >= 300 && status < 400 && this.#follows(status, headers.location)) {
      this.#reader = undefined
      return
    }
    if (headers['content-encoding'] !== undefined) {
      this.#reader = decompressing(this.#handler)
      this.#reader.onRequestStart?.(controller, undefined)
    }
    this.#reader?.onResponseStart?.(controller, status, headers)
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    if (this.#reader) this.#empty = false
    this.#reader?.onResponseData?.(controller, chunk)
  }

  onResponseEnd(controller: Controller, trailers: IncomingHttpHeaders): void {
    if (!this.#reader) this.send()
    // Some servers name an encoding on an answer with no body, which a decompressor would call truncated.
    else (this.#empty ? this.#handler : this.#reader).onResponseEnd?.(controller, trailers)
  }

  onResponseError(controller: Controller, error: Error): void {
    const reader = this.#reader ?? this.#handler
    reader.onResponseError?.(controller, error)
  }

  /** Only 307 and 308 keep a request's method and body (RFC 9110, 15.4). Another origin must not get the credential. */
  #follows(status: number, location: unknown): boolean {
    const { origin, method } = this.#request
    const keepsRequest = status === 307 || status === 308 || (method === 'GET' && status >= 301 && status <= 303)
    const target = keepsRequest ? resolveLocation(location, origin + this.#path) : undefined
    // A server behind a proxy that ends TLS names itself with http://. The request stays on HTTPS.
    if (target?.protocol === 'http:' && origin.startsWith('https:')) target.protocol = 'https:'
    if (target?.origin !== origin || this.#redirects++ === MAX_REDIRECTS) return false
    const from = this.#path
    this.#path = target.pathname + target.search
    return this.#path !== from
  }
}

function resolveLocation(location: unknown, base: string): URL | undefined {
  return typeof location === 'string' && URL.canParse(location, base) ? new URL(location, base) : undefined
}

/** Names a status for a message. For a redirect it says where to, without the query, which may hold a secret. */
export function describeStatus(status: number, headers: IncomingHttpHeaders, url: string): string {
  const target = status >= 300 && status < 400 ? resolveLocation(headers.location, url) : undefined
  const where = target && `${target.protocol}//${target.host}${target.pathname}`.slice(0, 300)
  return `HTTP ${status}${where ? `, a redirect to ${where}` : ''}`
}

let decompress: Dispatcher.DispatcherComposeInterceptor | undefined

/** Puts undici's decompressor in front of one handler, so that an answer that is not compressed pays nothing for it. */
function decompressing(handler: Handler): Handler {
  decompress ??= loadDecompressor()
  let wrapped = handler
  const capture: Dispatcher['dispatch'] = (_, made) => {
    wrapped = made
    return true
  }
  decompress(capture)({ path: '/', method: 'GET' }, handler)
  return wrapped
}

function loadDecompressor(): Dispatcher.DispatcherComposeInterceptor {
  const create: typeof interceptors.decompress = load('undici/lib/interceptor/decompress.js')
  // undici warns that the interceptor is experimental. An operator can do nothing about that, and stderr is a JSON log.
  const { emitWarning } = process
  process.emitWarning = () => {}
  try {
    return create({ skipErrorResponses: false })
  } finally {
    process.emitWarning = emitWarning
  }
}
