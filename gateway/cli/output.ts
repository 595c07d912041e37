import { stringifyExact } from '../json/exact.ts'

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that a terminal would obey
const CONTROLS = /[\0-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g

/** Text from agents, servers and files, with its control characters shown and not obeyed. Newlines stay. */
export function inert(text: string): string {
  return text.replace(CONTROLS, (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

/** As `inert`, for text that must not start a line of its own. */
export function oneLine(text: string): string {
  return inert(text.replace(/\s*\n\s*/g, ' '))
}

export function print(text = ''): void {
  process.stdout.write(`${inert(text)}\n`)
}

export function printError(text: string): void {
  process.stderr.write(`${inert(text)}\n`)
}

export function printJson(value: unknown): void {
  print(stringifyExact(value, 2))
}

export function printTable(rows: string[][]): void {
  const cells = rows.map((row) => row.map(oneLine))
  const widths: number[] = []
  for (const row of cells) for (const [i, cell] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, cell.length)
  for (const row of cells) {
    const padded = row.map((cell, i) => cell.padEnd(widths[i] ?? 0))
    print(padded.join('  ').trimEnd())
  }
}
