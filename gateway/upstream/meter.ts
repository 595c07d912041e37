import { StringDecoder } from 'node:string_decoder'
import { type Hold, RESULTS } from '../model/memory.ts'
import { LARGE } from '../model/offload.ts'

export interface Flow {
  pause(): void
  resume(): void
}

/** Collects what an upstream sends, one message at a time, and holds the upstream back while memory is short. */
export class Meter implements Flow {
  /** The bytes of the current message so far. */
  size = 0
  readonly #owner: string
  readonly #source: Flow
  #hold: Hold | undefined
  #pauses = 0
  #chunks: Buffer[] = []
  #decoder: StringDecoder | undefined
  #text = ''

  constructor(owner: string, source: Flow) {
    this.#owner = owner
    this.#source = source
  }

  /** The source goes on when everyone who has paused it has resumed it. */
  pause(): void {
    if (this.#pauses++ === 0) this.#source.pause()
  }

  resume(): void {
    if (--this.#pauses === 0) this.#source.resume()
  }

  /** Counts bytes that are kept elsewhere. */
  count(bytes: number): void {
    this.size += bytes
    if (this.size <= LARGE) return
    this.#hold ??= RESULTS.hold(this.#owner)
    const room = this.#hold.add(bytes)
    if (!room) return
    this.pause()
    void room.then(() => this.resume())
  }

  add(chunk: Buffer): void {
    this.count(chunk.length)
    this.#chunks.push(chunk)
    if (this.size <= LARGE) return
    // A large message is decoded as it comes, since all at once that would hold the thread.
    this.#decoder ??= new StringDecoder()
    this.#text += this.#decoder.write(this.#joined())
  }

  /** The message that was added. It is counted until `next`. */
  take(): string {
    const text = this.#decoder ? this.#text + this.#decoder.end(this.#joined()) : this.#joined().toString()
    this.#text = ''
    this.#decoder = undefined
    return text
  }

  /** Starts on the next message. Returns the last one's share of the memory, for the caller to release. */
  next(): Hold | undefined {
    const hold = this.#hold
    this.#hold = undefined
    this.size = 0
    return hold?.finish()
  }

  #joined(): Buffer {
    const chunks = this.#chunks
    this.#chunks = []
    return chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks)
  }
}
