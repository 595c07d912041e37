import { isUtf8 } from 'node:buffer'
import { spend, spendOnHost } from '../budget.ts'
import { type kindOf, printTerm, type Term } from '../term.ts'

/** What the patched module exports. Values are addresses, and 0 is undefined. */
export type Exports = Record<string, (...values: number[]) => number>

// The tags and layouts of OPA's wasm/src/value.h. `Heap.check` proves them on each module.
const KINDS = [undefined, 'null', 'boolean', 'number', 'string', 'array', 'object', 'set', 'string', 'boolean'] as const
const MACHINE_INTEGER = 1
const MAX_DEPTH = 1000

/** Go's strings may hold any bytes. JavaScript's cannot, and a mended string would compare differently. */
export class NotText extends Error {}

/** The Rego values in an instance's memory. They are read in place, since OPA's printer fails on some of them. */
export class Heap {
  readonly exports: Exports
  readonly #memory: WebAssembly.Memory
  #view: Buffer

  constructor(memory: WebAssembly.Memory, exports: Exports) {
    this.exports = exports
    this.#memory = memory
    this.#view = Buffer.from(memory.buffer)
  }

  /** Growing the memory empties every view of it. */
  get bytes(): Buffer {
    if (this.#view.length === 0) this.#view = Buffer.from(this.#memory.buffer)
    return this.#view
  }

  call(name: string, ...values: number[]): number {
    return (this.exports[name] as Exports[string])(...values)
  }

  kind(value: number): ReturnType<typeof kindOf> | undefined {
    return value === 0 ? undefined : KINDS[this.bytes[value] ?? 0]
  }

  digits(value: number): string {
    const { bytes } = this
    if (bytes[value + 1] === MACHINE_INTEGER) return String(bytes.readBigInt64LE(value + 8))
    const [start, length] = [this.#word(value + 8), this.#word(value + 12)]
    spend(length)
    return bytes.toString('latin1', start, start + length)
  }

  read(value: number, depth = 0): Term {
    spendOnHost(1)
    if (depth > MAX_DEPTH) throw new Error(`a value is nested over ${MAX_DEPTH} deep`)
    const inner = (address: number): Term => this.read(this.#word(address), depth + 1)
    switch (this.kind(value)) {
      case 'null':
        return null
      case 'boolean':
        return this.bytes[value + 1] !== 0
      case 'number':
        return { kind: 'number', text: this.digits(value) }
      case 'string':
        return this.#string(value)
      case 'array':
        return this.items(value).map((item) => this.read(item, depth + 1))
      case 'object':
        return { kind: 'object', entries: this.#entries(value).map((entry) => [inner(entry), inner(entry + 4)]) }
      case 'set':
        return { kind: 'set', items: this.#entries(value).map(inner) }
      default:
        throw new Error('a value is of no known type')
    }
  }

  /** The addresses of an array's items. */
  items(array: number): number[] {
    spend(50 * this.#word(array + 8))
    return Array.from({ length: this.#word(array + 8) }, (_, i) => this.#word(this.#word(array + 4) + 8 * i + 4))
  }

  sortInPlace(array: number): number {
    const items = this.items(array).sort((a, b) => this.call('compare', a, b))
    for (const [i, item] of items.entries()) this.bytes.writeUInt32LE(item, this.#word(array + 4) + 8 * i + 4)
    return array
  }

  /** The addresses of an object's keys, or of a set's members. */
  keys(value: number): number[] {
    return this.#entries(value).map((entry) => this.#word(entry))
  }

  write(term: Term): number {
    const text = printTerm(term)
    const length = Buffer.byteLength(text)
    spend(16 * length)
    const address = this.call('opa_malloc', length)
    this.bytes.write(text, address)
    const value = this.call('opa_value_parse', address, length)
    if (value === 0) throw new Error('a built-in gave a value that OPA cannot parse')
    return value
  }

  /** Throws unless this version of OPA lays values out as they are read here. */
  check(): void {
    const text = '[null,true,false,-1.5,"é",{"a":[]},{7}]'
    const address = this.call('opa_malloc', 64)
    const value = this.call('opa_value_parse', address, this.bytes.write(text, address))
    const lastIndex = this.#word(this.#word(value + 4) + 8 * 6)
    if (printTerm(this.read(value)) !== text || this.digits(lastIndex) !== '6')
      throw new Error('its version of OPA stores values in a way that this gateway does not know')
  }

  #string(value: number): string {
    const [length, start] = [this.#word(value + 4), this.#word(value + 8)]
    spend(16 * length)
    const bytes = this.bytes.subarray(start, start + length)
    if (!isUtf8(bytes)) throw new NotText('text that is not UTF-8 is not supported')
    return bytes.toString()
  }

  /** Objects and sets are hash tables, whose buckets are linked lists. */
  #entries(value: number): number[] {
    const link = this.kind(value) === 'object' ? 8 : 4
    const entries: number[] = []
    for (let bucket = 0; bucket < this.#word(value + 8); bucket++) {
      spend(100)
      const first = this.#word(this.#word(value + 4) + 4 * bucket)
      for (let entry = first; entry !== 0; entry = this.#word(entry + link)) entries.push(entry)
    }
    return entries
  }

  #word(address: number): number {
    return this.bytes.readUInt32LE(address)
  }
}
