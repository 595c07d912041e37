import { readKey, skipString } from '../../json/text.ts'
import { compareNumbers } from './builtins/float.ts'

/** A Rego value. Unlike parsed JSON it keeps a number's digits, and has sets and keys of any type. */
export type Term = null | boolean | string | Term[] | NumberTerm | SetTerm | ObjectTerm
export type NumberTerm = { kind: 'number'; text: string }
export type SetTerm = { kind: 'set'; items: Term[] }
export type ObjectTerm = { kind: 'object'; entries: [Term, Term][] }

const KINDS = ['null', 'boolean', 'number', 'string', 'array', 'object', 'set'] as const
const SCALAR = /[^\s,:\]}]+/y
const WORDS: Record<string, Term> = { null: null, true: true, false: false, 'set()': { kind: 'set', items: [] } }

export const numberTerm = (value: number | bigint): NumberTerm => ({ kind: 'number', text: String(value) })
export const setTerm = (items: Term[]): SetTerm => ({ kind: 'set', items })

export function kindOf(term: Term): (typeof KINDS)[number] {
  if (term === null) return 'null'
  if (typeof term === 'boolean') return 'boolean'
  if (typeof term === 'string') return 'string'
  return Array.isArray(term) ? 'array' : term.kind
}

export const isNumber = (term: Term): term is NumberTerm => kindOf(term) === 'number'
export const isSet = (term: Term): term is SetTerm => kindOf(term) === 'set'
export const isObjectTerm = (term: Term): term is ObjectTerm => kindOf(term) === 'object'

/** Reads valid JSON, or a term as a WASM module prints it. */
export function parseTerm(text: string): Term {
  let at = 0
  const peek = (): string => {
    while (text.charCodeAt(at) <= 32 || text[at] === ',') at++
    if (at >= text.length) throw new Error('a value ends too early')
    return text.charAt(at)
  }
  const read = (): Term => {
    const first = peek()
    const start = at
    if (first === '[' || first === '{') return collection(first)
    if (first === '"') {
      at = skipString(text, start)
      return readKey(text, start, at)
    }
    SCALAR.lastIndex = start
    const word = SCALAR.exec(text)?.[0]
    if (word === undefined) throw new Error(`a value cannot start with ${first}`)
    at += word.length
    return Object.hasOwn(WORDS, word) ? (WORDS[word] ?? null) : { kind: 'number', text: word }
  }
  const collection = (open: string): Term => {
    const items: Term[] = []
    const entries: [Term, Term][] = []
    for (at++; !']}'.includes(peek()); ) {
      const item = read()
      if (peek() === ':') {
        at++
        entries.push([item, read()])
      } else items.push(item)
    }
    at++
    if (open === '[') return items
    return items.length > 0 ? setTerm(items) : { kind: 'object', entries }
  }
  return read()
}

export interface TermStyle {
  quote(text: string): string
  /** What follows each comma and colon. */
  space: string
}

/** A term as text, with keys and set members in OPA's order. */
export function printTerm(term: Term, style: TermStyle = { quote: JSON.stringify, space: '' }): string {
  const print = (inner: Term): string => printTerm(inner, style)
  const comma = `,${style.space}`
  if (typeof term === 'string') return style.quote(term)
  if (term === null || typeof term === 'boolean') return String(term)
  if (Array.isArray(term)) return `[${term.map(print).join(comma)}]`
  if (term.kind === 'number') return term.text
  if (term.kind === 'set') return term.items.length > 0 ? `{${sorted(term.items).map(print).join(comma)}}` : 'set()'
  const members = sortedEntries(term).map(([key, value]) => `${print(key)}:${style.space}${print(value)}`)
  return `{${members.join(comma)}}`
}

export function sorted(terms: Term[]): Term[] {
  return terms.toSorted(compareTerms)
}

export function sortedEntries(object: ObjectTerm): [Term, Term][] {
  return object.entries.toSorted(([a], [b]) => compareTerms(a, b))
}

/** Rego's total order. */
export function compareTerms(a: Term, b: Term): number {
  const byKind = KINDS.indexOf(kindOf(a)) - KINDS.indexOf(kindOf(b))
  if (byKind !== 0) return byKind
  if (typeof a === 'string' && typeof b === 'string') return compareText(a, b)
  if (isNumber(a) && isNumber(b)) return compareNumbers(a.text, b.text)
  if (typeof a === 'boolean') return Number(a) - Number(b)
  const [left, right] = [parts(a), parts(b)]
  for (const [i, item] of left.slice(0, right.length).entries()) {
    const order = compareTerms(item, right[i] ?? null)
    if (order !== 0) return order
  }
  return left.length - right.length
}

export const sameTerm = (a: Term, b: Term): boolean => compareTerms(a, b) === 0

function parts(term: Term): Term[] {
  if (isSet(term)) return sorted(term.items)
  if (isObjectTerm(term)) return sortedEntries(term)
  return Array.isArray(term) ? term : []
}

/** By code point, as Go compares UTF-8. JavaScript's own order puts emoji before U+E000. */
function compareText(a: string, b: string): number {
  let at = 0
  while (at < a.length && a[at] === b[at]) at++
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1)
}
