// JSON values whose numbers keep the digits that were sent. `JSON.parse` turns 1234567890123456789 into …6800, 1e999 into
// Infinity and 1.0 into 1 (RFC 8259, section 6), and a person must approve the very digits that are forwarded.
// The console imports this file, so it uses nothing of Node's.
import { skipString } from './text.ts'

/** A number that JavaScript would print differently. Every other number stays a plain one. */
export class ExactNumber {
  readonly text: string

  constructor(text: string) {
    this.text = text
  }

  toString(): string {
    return this.text
  }

  /** A plain `JSON.stringify` prints the digits as a string, which is still better than rounding them. */
  toJSON(): string {
    if (marked === undefined) return this.text
    marked++
    return MARK + this.text
  }
}

/** Such a number passes through the built-in parser and printer as a string with this prefix, which no caller ever sees. */
const MARK = `exact-${Math.random().toString(36).slice(2)}${Math.random().toString(36).slice(2)}:`
const MARKED = new RegExp(`"${MARK}([^"]+)"`, 'g')
/** How many numbers were marked by the `printExact` that is running. */
let marked: number | undefined

/** This also matches inside strings, which costs a closer look and nothing else. */
const MAYBE_INEXACT = /(?:^|[:,[])\s*(?:-0|-?\d+[.eE]|-?\d{16})/
const QUOTE_OR_NUMBER = /"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g

/** As `JSON.parse`, with an `ExactNumber` wherever digits would be lost. */
export function parseExact(json: string): ReturnType<typeof JSON.parse> {
  return reparse(json) ?? JSON.parse(json)
}

/** The same for text that has been parsed already. An ordinary value comes back as it is. */
export function exactValue({ value, json }: { value: unknown; json: string }): unknown {
  return reparse(json) ?? value
}

/** As `JSON.stringify`, with each `ExactNumber` printed as the number that it was. */
export function stringifyExact(value: unknown, indent?: number): string {
  return printExact(() => JSON.stringify(value, null, indent))
}

/** The same for any printer that is built on `JSON.stringify`. */
export function printExact(print: () => string): string {
  const outer = marked
  marked = 0
  try {
    const json = print()
    return marked > 0 ? json.replace(MARKED, '$1') : json
  } finally {
    marked = outer
  }
}

/** Undefined when `JSON.parse` loses nothing. */
function reparse(json: string): unknown {
  if (!MAYBE_INEXACT.test(json)) return undefined
  let text = ''
  let copied = 0
  QUOTE_OR_NUMBER.lastIndex = 0
  for (let match = QUOTE_OR_NUMBER.exec(json); match; match = QUOTE_OR_NUMBER.exec(json)) {
    const [token] = match
    if (token === '"') QUOTE_OR_NUMBER.lastIndex = skipString(json, match.index)
    else if (String(Number(token)) !== token) {
      text += `${json.slice(copied, match.index)}"${MARK}${token}"`
      copied = QUOTE_OR_NUMBER.lastIndex
    }
  }
  return copied === 0 ? undefined : revive(JSON.parse(text + json.slice(copied)))
}

/** A reviver passed to `JSON.parse` takes several times as long. */
function revive(value: unknown): unknown {
  if (typeof value === 'string') return value.startsWith(MARK) ? new ExactNumber(value.slice(MARK.length)) : value
  if (typeof value !== 'object' || value === null) return value
  if (Array.isArray(value)) return value.map(revive)
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, revive(inner)]))
}
