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
