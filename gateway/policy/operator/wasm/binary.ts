// The little of the WebAssembly binary format that patching a module needs (WebAssembly Core 2.0, section 5).

export const OP = {
  loop: 0x03,
  if: 0x04,
  end: 0x0b,
  call: 0x10,
  drop: 0x1a,
  localGet: 0x20,
  localSet: 0x21,
  localTee: 0x22,
  globalGet: 0x23,
  globalSet: 0x24,
  const: 0x41,
  lessThan: 0x48,
  subtract: 0x6b,
  prefixed: 0xfc,
} as const

export const SECTION = { type: 1, import: 2, function: 3, global: 6, export: 7, code: 10 } as const

export class Reader {
  readonly bytes: Uint8Array
  at = 0

  constructor(bytes: Uint8Array) {
    this.bytes = bytes
  }

  get done(): boolean {
    return this.at >= this.bytes.length
  }

  byte(): number {
    const byte = this.bytes[this.at++]
    if (byte === undefined) throw new Error('it ends too early')
    return byte
  }

  /** An unsigned LEB128 number (section 5.2.2). A signed one is skipped in the same way. */
  number(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.byte()
      value += (byte & 127) * scale
      if (byte < 128) return value
    }
  }

  /** Bytes that follow their own length. */
  sized(): Uint8Array {
    const length = this.number()
    this.at += length
    return this.bytes.subarray(this.at - length, this.at)
  }

  name(): string {
    return Buffer.from(this.sized()).toString()
  }

  list<T>(item: () => T): T[] {
    return Array.from({ length: this.number() }, item)
  }
}

export interface Instruction {
  op: number
  /** The first immediate, such as the index of a local or a function. */
  index: number
  start: number
  end: number
}

/** The instructions from the reader's place to its end (section 5.4). */
export function readInstructions(reader: Reader): Instruction[] {
  const instructions: Instruction[] = []
  while (!reader.done) {
    const start = reader.at
    const op = reader.byte()
    instructions.push({ op, index: readImmediates(op, reader), start, end: reader.at })
  }
  return instructions
}

// How many immediates follow each 0xFC instruction: eight conversions, then bulk memory and tables.
const PREFIXED_IMMEDIATES = [0, 0, 0, 0, 0, 0, 0, 0, 2, 1, 2, 1, 2, 1, 2, 1, 1, 1]

function readImmediates(op: number, reader: Reader): number {
  const within = (low: number, high: number): boolean => op >= low && op <= high
  if (within(0x45, 0xc4) || op <= 0x01 || [0x05, 0x0b, 0x0f, 0x1a, 0x1b].includes(op)) return 0
  if (within(0x43, 0x44)) {
    reader.at += op === 0x43 ? 4 : 8
    return 0
  }
  const first = reader.number()
  let more: number | undefined
  if (within(0x20, 0x26) || within(0x3f, 0x42) || within(0x02, 0x04) || within(0x0c, 0x0d) || op === OP.call) more = 0
  else if (within(0x28, 0x3e) || op === 0x11) more = 1
  else if (op === 0x0e) more = first + 1
  else if (op === OP.prefixed) more = PREFIXED_IMMEDIATES[first]
  // An instruction that is not understood could hide a loop.
  if (more === undefined) throw new Error(`it has the instruction 0x${op.toString(16)}, which OPA does not emit`)
  while (more-- > 0) reader.number()
  return first
}

/** LEB128 in a form that reads the same signed or unsigned. */
export function leb(value: number): number[] {
  return value < 64 ? [value] : [(value & 127) | 128, ...leb(value >>> 7)]
}

export function sized(bytes: Uint8Array): Uint8Array {
  return Buffer.concat([Uint8Array.from(leb(bytes.length)), bytes])
}

/** A section's list with more entries at its end. */
export function appended(section: Uint8Array, entries: Uint8Array[]): Uint8Array {
  const reader = new Reader(section)
  const count = Uint8Array.from(leb(reader.number() + entries.length))
  return Buffer.concat([count, section.subarray(reader.at), ...entries])
}

/** A module's sections by id, in order, and its functions' names by index. Custom sections are left out. */
export function readModule(wasm: Uint8Array): { sections: Map<number, Uint8Array>; names: Map<number, string> } {
  const sections = new Map<number, Uint8Array>()
  let names = new Map<number, string>()
  for (const reader = new Reader(wasm.subarray(8)); !reader.done; ) {
    const [id, body] = [reader.byte(), new Reader(reader.sized())]
    if (id !== 0) sections.set(id, body.bytes)
    else if (body.name() === 'name') {
      while (!body.done) {
        const [kind, part] = [body.byte(), new Reader(body.sized())]
        if (kind === 1) names = new Map(part.list(() => [part.number(), part.name()]))
      }
    }
  }
  return { sections, names }
}

export function writeModule(original: Uint8Array, sections: Map<number, Uint8Array>): Uint8Array {
  return Buffer.concat([
    original.subarray(0, 8),
    ...[...sections].flatMap(([id, body]) => [Uint8Array.of(id), sized(body)]),
  ])
}
