import { isUtf8 } from 'node:buffer'
import type { IncomingMessage } from 'node:http'
import { type LargeJson, readLarge } from '../json/large.ts'
import { findStructureFault } from '../json/structure.ts'
import { type Hold, MAX_VALUES } from '../model/memory.ts'
import { isLarge, LARGE, turn } from '../model/offload.ts'
import { Refusal } from './refusal.ts'

export interface BodyLimits {
  max_body: number
  max_nesting: number
}

export interface JsonBody {
  text: string
  value: unknown
  /** The first key that is given twice, with the keys that lead to it. The caller must refuse such a body. */
  duplicate?: { key: string; path: string[] }
}

/** What a body that turns out to be large is counted in, and what must pass before the rest of it is read. */
const meters = new WeakMap<IncomingMessage, { hold: Hold; check(): Promise<void> }>()

/** A longer body waits its turn, so that a burst of them cannot keep small calls waiting. */
const SMALL = 4096
/** Less than the time that a request has to arrive in, so that the refusal names its cause. */
const MAX_WAIT_MS = 45_000
/** Doors read a body down to such as `params._meta`'s members, and list the keys there. */
const OUTER_DEPTH = 4
const MAX_OUTER_KEYS = 20_000
const DROP_MS = 3000
const JSON_TYPE = /^\s*application\/json\s*(;|$)/i
const OTHER_CHARSET = /;\s*charset\s*=\s*"?(?!utf-?8\b|"|\s)/i

export function requireJsonType({ headers }: IncomingMessage): void {
  const type = headers['content-type'] ?? ''
  if (!JSON_TYPE.test(type) || OTHER_CHARSET.test(type)) {
    throw new Refusal(415, 'invalid-request', 'Send the body as Content-Type: application/json, in UTF-8.')
  }
}

export function meterBody(request: IncomingMessage, hold: Hold, check: () => Promise<void>): void {
  meters.set(request, { hold, check })
}

/** Whether a request's whole body is here and is not large, as with most. Node calls it complete only a moment later. */
export function hasArrived({ complete, headers, readableLength }: IncomingMessage): boolean {
  return readableLength <= LARGE && (complete || readableLength === Number(headers['content-length']))
}

/** Throws a `Refusal`. An empty body counts as `whenEmpty`, if that is given. */
export async function readJson(request: IncomingMessage, limits: BodyLimits, whenEmpty?: string): Promise<JsonBody> {
  if ((request.headers['content-encoding'] ?? 'identity').toLowerCase() !== 'identity') {
    throw new Refusal(415, 'invalid-request', 'Send the body uncompressed, with no Content-Encoding.')
  }
  const isHere = hasArrived(request) && request.readableLength <= limits.max_body && !request.destroyed
  const bytes = isHere ? takeWhole(request) : joined(await readChunks(request, limits.max_body))
  if (bytes.length > SMALL) await turn()
  const text = bytes.toString().trim() || whenEmpty || ''
  const { value, fault } = isLarge(text) ? await parseLarge(text, limits.max_nesting) : parse(text, limits.max_nesting)
  if (fault && fault.kind !== 'duplicate-key') {
    const excess = {
      'too-deep': `is nested deeper than limits.max_nesting, ${limits.max_nesting}`,
      'too-many-keys': `has over ${MAX_OUTER_KEYS} keys in its outer objects`,
      'too-many-values': `has over ${MAX_VALUES} keys and values, which is as many as the gateway's memory allows`,
    }
    throw new Refusal(fault.kind === 'too-deep' ? 400 : 413, 'limit-exceeded', `The body ${excess[fault.kind]}.`)
  }
  if (value === undefined || !isUtf8(bytes)) throw notJson()
  return { text, value, duplicate: fault?.kind === 'duplicate-key' ? fault : undefined }
}

export function duplicateMessage({ key }: { key: string }): string {
  return `The key ${JSON.stringify(key.slice(0, 100))} is given twice. Send it once.`
}

function parse(text: string, maxNesting: number): LargeJson {
  try {
    // This comes before parsing, which would spend time and memory on every level of a hostile body.
    const fault = findStructureFault(text, maxNesting)
    return { fault, value: fault?.kind === 'too-deep' ? undefined : JSON.parse(text) }
  } catch {
    return {}
  }
}

function parseLarge(text: string, maxDepth: number): Promise<LargeJson> {
  return readLarge(
    text,
    { maxDepth, maxValues: MAX_VALUES, outerDepth: OUTER_DEPTH, maxOuterKeys: MAX_OUTER_KEYS, unique: true },
    turn,
  )
}

function notJson(): Refusal {
  return new Refusal(400, 'invalid-request', 'The body is not JSON in UTF-8.', { code: -32700 })
}

/** It empties the list, which the request's listeners keep for as long as the call lasts. */
function joined(chunks: Buffer[]): Buffer {
  return (chunks.length === 1 && chunks.pop()) || Buffer.concat(chunks.splice(0))
}

/** Takes a body that has arrived, which costs far less than having it flow. */
function takeWhole(request: IncomingMessage): Buffer {
  // Without a size, Node 26 gives only the first chunk.
  const bytes: Buffer | null = request.read(request.readableLength)
  request.resume()
  return bytes ?? Buffer.alloc(0)
}

function readChunks(request: IncomingMessage, limit: number): Promise<Buffer[]> {
  const tooLarge = (): Refusal =>
    new Refusal(413, 'limit-exceeded', `The body is larger than limits.max_body, ${limit} bytes.`)
  const cutShort = (): Refusal => new Refusal(400, 'invalid-request', 'The body was cut short.')
  return new Promise((resolve, reject) => {
    if (Number(request.headers['content-length']) > limit) throw tooLarge()
    if (request.destroyed) throw cutShort()
    const meter = meters.get(request)
    let chunks: Buffer[] | undefined = []
    let size = 0
    const refuse = (error: unknown): void => {
      chunks = undefined
      meter?.hold.release()
      // The rest is read and dropped first, since a client that is still sending would miss its refusal.
      request.once('end', () => reject(error)).resume()
      setTimeout(reject, size > limit ? 0 : DROP_MS, error).unref()
    }
    const waitFor = (ready: Promise<unknown>): void => {
      const message = 'The gateway has no memory to spare for a large body now. Try again, or send less at once.'
      const timer = setTimeout(() => refuse(new Refusal(429, 'limit-exceeded', message)), MAX_WAIT_MS)
      request.pause()
      ready.then(() => request.resume(), refuse).finally(() => clearTimeout(timer))
    }
    request.on('data', (chunk: Buffer) => {
      if (!chunks) return
      const wasSmall = size <= LARGE
      size += chunk.length
      chunks.push(chunk)
      if (size > limit) return refuse(tooLarge())
      if (!meter || size <= LARGE) return
      const room = meter.hold.add(chunk.length)
      if (room || wasSmall) waitFor(Promise.all([room, wasSmall && meter.check()]))
    })
    request.on('end', () => {
      meter?.hold.finish()
      if (chunks) resolve(chunks)
      chunks = undefined
    })
    request.on('error', () => reject(cutShort()))
  })
}
