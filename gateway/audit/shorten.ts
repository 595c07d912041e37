// Cuts a JSON value down to a size, evenly, so that one huge member never costs a record the others.
import { childPointer } from '../facts/pointer.ts'
import { isObject } from '../json/value.ts'

export interface Shortened {
  value: unknown
  /** Pointers to the places that were cut. Past 100, the pointer of the whole stands for them all. */
  cut: string[]
}

/** The most that is kept of each string, array and object. */
interface Caps {
  characters: number
  elements: number
  keys: number
}

const MAX_POINTERS = 100
const MAX_KEY = 256
const MIN_CHARACTERS = 32

/**
 * Strings and arrays are cut first, the longest most. Keys go only when even they do not fit. A value under one of the
 * paths in `keep` is cut last. `budget` is in bytes of JSON.
 */
export function shorten(value: unknown, budget: number, pointer: string, keep: readonly string[][] = []): Shortened {
  const keysOf = new Map<object, string[]>()
  for (const kept of keep.length > 0 ? [keep, []] : [[]]) {
    for (const caps of descendingCaps(budget, kept.length === 0)) {
      const attempt = new Attempt(budget, caps, keysOf)
      const shortened = attempt.visit(value, pointer, kept)
      if (attempt.left >= 0)
        return { value: shortened, cut: attempt.cut.length > MAX_POINTERS ? [pointer] : attempt.cut }
    }
  }
  return { value: '[cut]', cut: [pointer] }
}

function* descendingCaps(budget: number, mayDropKeys: boolean): Iterable<Caps> {
  for (let cap = budget; cap >= MIN_CHARACTERS; cap = Math.floor(cap * 0.7))
    yield { characters: cap, elements: cap, keys: Infinity }
  for (const elements of [8, 2]) yield { characters: MIN_CHARACTERS, elements, keys: Infinity }
  for (let keys = 4096; mayDropKeys && keys >= 1; keys /= 2) yield { characters: MIN_CHARACTERS, elements: 1, keys }
}

/** One walk under fixed caps. It stops as soon as the budget is spent, so its cost is bounded by the budget. */
class Attempt {
  left: number
  readonly cut: string[] = []
  readonly #caps: Caps
  readonly #keysOf: Map<object, string[]>

  constructor(budget: number, caps: Caps, keysOf: Map<object, string[]>) {
    this.left = budget
    this.#caps = caps
    this.#keysOf = keysOf
  }

  visit(value: unknown, pointer: string, keep: readonly string[][]): unknown {
    const whole = keep.some((path) => path.length === 0)
    const below = (key: string): readonly string[][] =>
      whole ? keep : keep.flatMap(([first, ...rest]) => (first === key ? [rest] : []))
    if (Array.isArray(value)) {
      const kept: unknown[] = []
      this.left -= 2
      for (let i = 0; i < value.length && (whole || i < this.#caps.elements) && this.left-- >= 0; i++)
        kept.push(this.visit(value[i], `${pointer}/${i}`, below(String(i))))
      return kept.length < value.length ? [...kept, this.#note(pointer, `${value.length - kept.length} more`)] : kept
    }
    if (isObject(value) && !('toJSON' in value && typeof value.toJSON === 'function')) {
      const keys = this.#keysOf.get(value) ?? Object.keys(value)
      this.#keysOf.set(value, keys)
      const kept: [string, unknown][] = []
      this.left -= 2
      for (const key of keys) {
        if (kept.length >= this.#caps.keys || this.left < 0) break
        const name = this.#text(key, MAX_KEY, pointer)
        this.left -= 2
        kept.push([name, this.visit(value[key], childPointer(pointer, name), below(key))])
      }
      if (kept.length < keys.length) kept.push(['[cut]', this.#note(pointer, `${keys.length - kept.length} more keys`)])
      return Object.fromEntries(kept)
    }
    const text = String(value)
    const cap = whole ? Infinity : this.#caps.characters
    if (typeof value === 'string' || text.length > cap) return this.#text(text, cap, pointer)
    this.left -= text.length
    return value
  }

  #text(text: string, cap: number, pointer: string): string {
    const start = text.slice(0, Math.min(cap, Math.max(0, this.left) + 1))
    this.left -= Buffer.byteLength(JSON.stringify(start))
    if (start.length === text.length) return text
    return `${start.toWellFormed()}${this.#note(pointer, `${text.length - start.length} more characters`)}`
  }

  #note(pointer: string, what: string): string {
    if (this.cut.length <= MAX_POINTERS && this.cut.at(-1) !== pointer) {
      this.cut.push(pointer)
      this.left -= Buffer.byteLength(pointer) + 3
    }
    this.left -= what.length + 18
    return `[cut: ${what}]`
  }
}
