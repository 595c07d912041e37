// Secrets in YAML's block scalars, where a value stands on the lines below its key (YAML 1.2, section 8.1).
import { credentialKind } from './credential-name.ts'
import { looksReal } from './real-value.ts'
import { eachMatch, type Span, textBefore } from './span.ts'

/** From a key's colon to the value's first character. The group is the value's indentation. */
const HEADER = /: {1,20}[|>][-+\d]{0,2}(?: {1,20}(?:#.{0,200})?)?(?:\r?\n){1,3}( {1,200})(?=\S)/g
/** In YAML that a JSON string holds, a line also ends where that string does. */
const LINE = /.*?(?="[,}\]]|$)/my
const NEXT_INDENT = /(?:[ \r]{0,200}\n){1,100}( *)(?=\S)/y
const KEY = /([\w./-]{1,100})["']?$/
const NAME_ABOVE = /\b(?:name|key): ["']?([\w./-]{1,100})["']?\s{1,200}value$/i
const LOOK_BACK = 400

/** `password: |`, or `value: |` below such a `name`. */
export function findBlockScalars(text: string, spans: Span[]): void {
  findBlocks(text, 0, spans, (before, line) => {
    const kind = credentialKind((NAME_ABOVE.exec(before) ?? KEY.exec(before.slice(-100)))?.[1] ?? '')
    return kind !== undefined && looksReal(line, kind)
  })
}

/** Adds each block, whole, that `isSecret` accepts by the text before it and its first line. `offset` is where `text` begins. */
export function findBlocks(
  text: string,
  offset: number,
  spans: Span[],
  isSecret: (before: string, line: string) => boolean,
): void {
  eachMatch(HEADER, text, ({ 1: indent = '', index }, start) => {
    const before = textBefore(text, index, LOOK_BACK)
    const keyIndent = before.slice(before.lastIndexOf('\n') + 1).search(/[^ -]/)
    let end = lineEnd(text, start)
    if (indent.length <= keyIndent || !isSecret(before, text.slice(start, end).trimEnd())) return
    for (;;) {
      NEXT_INDENT.lastIndex = end
      if ((NEXT_INDENT.exec(text)?.[1]?.length ?? 0) < indent.length) break
      end = lineEnd(text, NEXT_INDENT.lastIndex)
    }
    spans.push({ class: 'secret', start: offset + start, end: offset + end })
    HEADER.lastIndex = end
  })
}

function lineEnd(text: string, from: number): number {
  LINE.lastIndex = from
  return from + (LINE.exec(text)?.[0].length ?? 0)
}
