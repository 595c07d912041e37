import { hash } from 'node:crypto'
import { readKey, skipString } from './text.ts'

const SCALAR = /[^\s,\]}]+/y

/** A SHA-256 that is the same for two documents that differ only in key order, white space or string escapes. */
export function digestOf(json: string): string {
  return hash('sha256', canonical(json))
}

/** In one pass: reading each level afresh would multiply the work by the depth. */
function canonical(json: string): string {
  const outer: string[][] = []
  let values: string[] = []
  for (let at = 0; at < json.length; ) {
    const char = json.charAt(at)
    let end = at + 1
    if (char === '{' || char === '[') {
      outer.push(values)
      values = []
    } else if (char === '}' || char === ']') {
      const text = char === '}' ? sortedObject(values) : `[${values.join(',')}]`
      values = outer.pop() ?? []
      values.push(text)
    } else if (char === '"') {
      end = skipString(json, at)
      values.push(JSON.stringify(JSON.parse(json.slice(at, end))))
    } else if (char !== ',' && char !== ':') {
      SCALAR.lastIndex = at
      // Numbers keep their digits: two large ids must never round to one digest.
      if (SCALAR.test(json)) values.push(json.slice(at, SCALAR.lastIndex))
      end = Math.max(end, SCALAR.lastIndex)
    }
    at = end
  }
  return values.join('')
}

/** Of two equal keys the last wins. It sorts positions, since a pair for each of very many members takes far more memory. */
function sortedObject(keysAndValues: string[]): string {
  const keys = keysAndValues.filter((_, i) => i % 2 === 0).map((key) => readKey(key, 0, key.length))
  const order = keys.map((_, i) => i).sort((a, b) => compare(keys[a], keys[b]))
  const kept = order.filter((at, i) => keys[at] !== keys[order[i + 1] ?? -1])
  return `{${kept.map((at) => [keysAndValues[2 * at], keysAndValues[2 * at + 1]].join(':')).join(',')}}`
}

function compare(a = '', b = ''): number {
  return a < b ? -1 : Number(a > b)
}
