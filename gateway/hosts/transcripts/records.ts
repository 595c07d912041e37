import { isObject, type JsonObject, tryParse } from '../../json/value.ts'
import { RemitError } from '../../model/errors.ts'
import { decoderFor } from '../../model/text.ts'

export interface Line {
  /** From 1. */
  number: number
  /** Absent for a line that is not JSON, such as a warning or the cut end of a running session. */
  records?: JsonObject[]
}

/** A line can hold a pasted image or a whole PDF, which the API takes up to 32 MB. */
const MAX_LINE_CHARACTERS = 128 * 1024 * 1024

/** JSON Lines, a line at a time. `--output-format json --verbose` puts a whole array on its one line. */
export async function* readLines(name: string, bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Line> {
  let number = 0
  let held = ''
  for await (const text of decode(bytes)) {
    const pieces = text.split('\n')
    const unfinished = pieces.pop() ?? ''
    for (const piece of pieces) {
      const line = (held + piece).trim()
      held = ''
      number++
      if (line) yield { number, records: recordsOf(line) }
    }
    held += unfinished
    if (held.length > MAX_LINE_CHARACTERS)
      throw new RemitError('invalid-usage', `${name}:${number + 1} is over 128 MiB long, so this is no transcript.`)
  }
}

function recordsOf(line: string): JsonObject[] | undefined {
  const value = tryParse(line)
  return Array.isArray(value) ? value.filter(isObject) : isObject(value) ? [value] : undefined
}

/** PowerShell's `>` writes UTF-16. The text always ends in a line break. */
async function* decode(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  let decoder: TextDecoder | undefined
  for await (const chunk of bytes) {
    decoder ??= decoderFor(chunk)
    yield decoder.decode(chunk, { stream: true })
  }
  yield '\n'
}
