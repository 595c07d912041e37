import { closeSync, fstatSync, mkdirSync, openSync, readSync, statSync, writeSync } from 'node:fs'
import { dirname } from 'node:path'
import { codeOf } from '../model/errors.ts'

const NEWLINE = 10

/** Where the decision log's lines go. Only a pipe can be full, and so needs more than `write`. */
export interface LineSink {
  /** Returns false if the pipe is full, and keeps the rest of the line. Throws on any other failure. */
  write(line: string): unknown
  /** Goes on with the line that was kept, and answers as `write` does. */
  resume?(): boolean
  /** Whether a part of the kept line has been written. */
  begun?(): boolean
  abandon?(): void
}

/** Hands lines to the operating system, and never waits for it. */
export class Sink implements LineSink {
  /** The latest attempt found the pipe full. */
  blocked = false
  readonly #file: string | undefined
  #fd: number
  /** The last line is incomplete, so the next must start with a break. */
  #torn = false
  /** What is still to be written. It stays a string until a write takes only a part of it. */
  #rest: string | Buffer | undefined
  #begun = false
  /** The file has been this long, so a shorter one has been cut or overwritten. */
  #size = 0
  #closed = false

  /** Without a file, standard output. */
  constructor(file: string | undefined) {
    this.#file = file
    if (file === undefined) {
      // Asking Node for the descriptor makes a pipe non-blocking, so a reader that stalls cannot freeze the gateway.
      this.#fd = process.stdout.fd ?? 1
      return
    }
    this.#fd = openToAppend(file)
    this.#torn = endsMidLine(this.#fd)
    this.#size = this.size()
  }

  write(line: string): boolean {
    this.#begun = false
    this.#rest = this.#torn ? `\n${line}` : line
    return this.resume()
  }

  resume(): boolean {
    // By now the descriptor's number may belong to another file.
    if (this.#closed) throw new Error('it is closed')
    this.blocked = false
    try {
      while (this.#rest) {
        const rest = this.#rest
        const written = typeof rest === 'string' ? writeSync(this.#fd, rest) : writeSync(this.#fd, rest)
        this.#begun = true
        this.#size += written
        const part = written < Buffer.byteLength(rest) ? asBytes(rest) : undefined
        this.#torn = part !== undefined && part[written - 1] !== NEWLINE
        this.#rest = part?.subarray(written)
      }
      return true
    } catch (error) {
      this.blocked = codeOf(error) === 'EAGAIN'
      if (this.blocked) return false
      throw error
    }
  }

  begun(): boolean {
    return this.#begun && this.#rest !== undefined
  }

  abandon(): void {
    this.#rest = undefined
  }

  /** How many bytes the file has lost since this was last asked. */
  shrinkage(): number {
    const stats = fstatSync(this.#fd)
    const lost = stats.isFile() ? Math.max(0, this.#size - stats.size) : 0
    this.#size = stats.size
    if (lost > 0) this.#torn = endsMidLine(this.#fd)
    return lost
  }

  size(): number {
    return fstatSync(this.#fd).size
  }

  /** Whether the open file has been renamed or removed. */
  moved(): boolean {
    const open = fstatSync(this.#fd, { bigint: true })
    if (this.#file === undefined || !open.isFile()) return false
    return statSync(this.#file, { bigint: true, throwIfNoEntry: false })?.ino !== open.ino
  }

  /** Opens the file by its name again. If that works, `farewell` may write last words to the old one. */
  reopen(farewell: () => void): void {
    if (this.#file === undefined) return
    const [old, fresh] = [this.#fd, openToAppend(this.#file)]
    farewell()
    this.#fd = fresh
    this.#torn = endsMidLine(fresh)
    this.#size = this.size()
    closeSync(old)
  }

  close(): void {
    if (this.#file !== undefined && !this.#closed) closeSync(this.#fd)
    this.#closed = true
  }
}

function asBytes(text: string | Buffer): Buffer {
  return typeof text === 'string' ? Buffer.from(text) : text
}

function openToAppend(file: string): number {
  mkdirSync(dirname(file), { recursive: true })
  return openSync(file, 'a+', 0o600)
}

function endsMidLine(fd: number): boolean {
  const stats = fstatSync(fd)
  if (!stats.isFile() || stats.size === 0) return false
  const last = Buffer.alloc(1)
  readSync(fd, last, 0, 1, stats.size - 1)
  return last[0] !== NEWLINE
}
