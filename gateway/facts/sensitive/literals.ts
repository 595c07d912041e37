import { decode } from './decode.ts'
import type { Span } from './span.ts'

// Credentials of one kind begin alike, so they are told apart by how they end.
const TAIL = 8
/** Up to this many, the engine's own search for each is quicker than one pass in JavaScript. */
const FEW = 8
const FILTER_BITS = 18

interface Index {
  size: number
  direct: string[]
  all: Set<string>
  /** By the hash of a tail, the lengths of the literals that end so. */
  lengths: Map<number, Set<number>>
  filter?: Uint8Array
}

const indexes = new WeakMap<readonly string[], Index>()

// A character is shifted out of the hash after eight more.
const roll = (hash: number, code: number): number => (hash << 4) ^ Math.imul(code, 0x9e3779b1)
const slot = (hash: number): number => Math.imul(hash, 0x85ebca6b) >>> (32 - FILTER_BITS)

/** Finds exact strings, at a cost that does not grow with their number. A list is indexed when it is first seen. */
export function findLiterals(text: string, literals: readonly string[] | undefined, spans: Span[]): void {
  if (!literals?.length) return
  let index = indexes.get(literals)
  if (index?.size !== literals.length) {
    index = indexOf(literals)
    indexes.set(literals, index)
  }
  const { direct, all, lengths, filter } = index
  for (const literal of direct) {
    for (let start = text.indexOf(literal); start >= 0; start = text.indexOf(literal, start + literal.length))
      spans.push({ class: 'secret', start, end: start + literal.length })
  }
  if (!filter) return
  for (let end = 1, hash = 0; end <= text.length; end++) {
    hash = roll(hash, text.charCodeAt(end - 1))
    if (filter[slot(hash)] === 0) continue
    for (const length of lengths.get(hash) ?? []) {
      if (length <= end && all.has(text.slice(end - length, end)))
        spans.push({ class: 'secret', start: end - length, end })
    }
  }
}

function indexOf(literals: readonly string[]): Index {
  // A literal may itself hold something that reads as an escape.
  const all = new Set(literals.flatMap((it) => [it, decode(it)?.text ?? it]).filter(Boolean))
  const index: Index = { size: literals.length, direct: [], all, lengths: new Map() }
  for (const literal of all) {
    if (all.size <= FEW || literal.length < TAIL) {
      index.direct.push(literal)
      continue
    }
    let hash = 0
    for (let at = literal.length - TAIL; at < literal.length; at++) hash = roll(hash, literal.charCodeAt(at))
    index.lengths.set(hash, (index.lengths.get(hash) ?? new Set<number>()).add(literal.length))
    index.filter ??= new Uint8Array(1 << FILTER_BITS)
    index.filter[slot(hash)] = 1
  }
  return index
}
