// `glob.match` as `opa eval` has it, from the package gobwas/glob. The WASM runtime turns a pattern into a regular
// expression, in which a wildcard stops at a line break and `(` or `$` is not a letter.
import { spend } from '../budget.ts'
import { type Builtin, fail, text } from './operands.ts'

type Part =
  | { kind: 'text'; text: string }
  | { kind: 'one'; accepts: (char: string) => boolean }
  | { kind: 'run'; stops: string[] }
  | { kind: 'choice'; options: Part[][] }

const TOKEN = /\*\*|[*?{},]|\[(!?)(?:(.)-(.)|((?:\\.|[^\]\\])*))\]|\\?(.)?/suy
const MAX_NESTING = 100

export const globMatch: Builtin = (pattern, delimiters, value) => {
  const parts = parse(text(pattern), delimiters === null ? [] : separators(delimiters))
  const subject = text(value)
  const [first, middle, last] = parts
  // For `a**b`, OPA tests the two ends apart, so they may overlap: `src/**/x` matches `src/x`.
  if (parts.length === 3 && first?.kind === 'text' && middle?.kind === 'run' && last?.kind === 'text') {
    if (middle.stops.length === 0) return subject.startsWith(first.text) && subject.endsWith(last.text)
  }
  const start = new Uint8Array(subject.length + 1)
  start[0] = 1
  return advance(parts, subject, start)[subject.length] === 1
}

function separators(term: Parameters<Builtin>[0]): string[] {
  const chars = Array.isArray(term) ? term.map(text) : fail()
  if (chars.some((char) => [...char].length !== 1)) fail()
  return chars.length > 0 ? chars : ['.']
}

function parse(pattern: string, stops: string[]): Part[] {
  const root: Part[] = []
  const open: { options: Part[][]; outer: Part[] }[] = []
  let parts = root
  for (TOKEN.lastIndex = 0; TOKEN.lastIndex < pattern.length; ) {
    spend(200)
    const [token = '', not, low, high = '', list, char = token === '\\' ? '' : token] = TOKEN.exec(pattern) ?? []
    const [choice, previous] = [open.at(-1), parts.at(-1)]
    if (token === '[' || list === '' || (low !== undefined && codePoint(high) < codePoint(low))) fail()
    if (token === '*' || token === '**') parts.push({ kind: 'run', stops: token === '*' ? stops : [] })
    else if (token === '?') parts.push({ kind: 'one', accepts: (it) => !stops.includes(it) })
    else if (not !== undefined) parts.push({ kind: 'one', accepts: classOf(not === '!', list, low, high) })
    else if (token === '{') {
      const options: Part[][] = [[]]
      parts.push({ kind: 'choice', options })
      if (open.push({ options, outer: parts }) > MAX_NESTING) throw new Error('a pattern is nested too deeply')
      parts = options[0] as Part[]
    } else if (choice && token === ',') {
      parts = []
      choice.options.push(parts)
    } else if (choice && token === '}') {
      parts = choice.outer
      open.pop()
    } else if (previous?.kind === 'text') previous.text += char
    else if (char) parts.push({ kind: 'text', text: char })
  }
  return root
}

const codePoint = (char: string): number => char.codePointAt(0) ?? 0

/** Brackets hold one range or a list of characters, and never both: `[a-z0-9]` is an error. */
function classOf(negated: boolean, list: string | undefined, low = '', high = ''): (char: string) => boolean {
  if (list === undefined)
    return (char) => (codePoint(char) >= codePoint(low) && codePoint(char) <= codePoint(high)) !== negated
  if (/^.-/su.test(list)) fail()
  const chars = new Set(list.replace(/\\(.)/gsu, '$1'))
  return (char) => chars.has(char) !== negated
}

/** From the places where a match of `parts` may start, those where it may end. Nothing is tried twice. */
function advance(parts: Part[], subject: string, starts: Uint8Array): Uint8Array {
  let from = starts
  for (const part of parts) {
    spend(200 + 8 * subject.length)
    const to = new Uint8Array(from.length)
    if (part.kind === 'choice') {
      for (const option of part.options) {
        const ends = advance(option, subject, from)
        for (let at = ends.indexOf(1); at >= 0; at = ends.indexOf(1, at + 1)) to[at] = 1
      }
    }
    for (let at = part.kind === 'choice' ? -1 : from.indexOf(1); at >= 0; at = from.indexOf(1, at + 1)) {
      if (part.kind === 'text') {
        const found = subject.indexOf(part.text, at)
        if (found < 0) break
        spend(100 + part.text.length)
        if (from[found] === 1) to[found + part.text.length] = 1
        at = found
      } else if (part.kind === 'run') {
        let end = part.stops.length > 0 ? at : subject.length
        while (end < subject.length && !part.stops.some((stop) => subject.startsWith(stop, end))) end++
        to.fill(1, at, end + 1)
        at = end
      } else if (part.kind === 'one' && at < subject.length) {
        spend(100)
        const char = String.fromCodePoint(subject.codePointAt(at) ?? 0)
        // A run marks the place between two halves of a character too.
        if (char.isWellFormed() && part.accepts(char)) to[at + char.length] = 1
      }
    }
    from = to
  }
  return from
}
