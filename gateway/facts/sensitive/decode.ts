import { eachMatch } from './span.ts'

/** A text with its escapes and look-alike characters undone. */
export interface Decoded {
  text: string
  /** For each character, its offset in the original; then the original's length. */
  offsets: Uint32Array
}

const INVISIBLE = /[\u00ad\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]/
const SPACE = /[\u00a0\u2000-\u200a\u202f\u205f\u3000]/
const DASH = /[\u2010-\u2013\u2212]/
const FULL_WIDTH = /[\uff01-\uff5e]/
const ENCODED = new RegExp(
  [
    '%[C-Ec-e][\\dA-Fa-f](?:%[89ABab][\\dA-Fa-f]){1,2}',
    '%(?:25){0,2}[0-7][\\dA-Fa-f]',
    // JSON inside JSON doubles the backslashes at each level.
    String.raw`\\{1,8}(?:u[\dA-Fa-f]{4}|[nrt"'/])`,
    '&(?:#\\d{2,5}|#[xX][\\dA-Fa-f]{2,4}|amp|quot|apos|lt|gt|nbsp);',
    // Terminal colours, which `grep` puts in the middle of a value.
    '\\x1b\\[[\\d;]{0,20}[mKJH]',
    // UTF-16 that was read as UTF-8. Any other NUL separates values, as in a process's environment.
    String.raw`\0(?=[^\0]\0)|(?<=\0[^\0])\0`,
    ...[INVISIBLE, SPACE, DASH, FULL_WIDTH].map((pattern) => pattern.source),
  ].join('|'),
  'g',
)
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t' }
const ENTITIES: Record<string, string> = { amp: '&', quot: '"', apos: "'", lt: '<', gt: '>', nbsp: ' ' }

/** Undefined when there is nothing to undo. */
export function decode(original: string): Decoded | undefined {
  ENCODED.lastIndex = 0
  if (!ENCODED.test(original)) return undefined
  const offsets = new Uint32Array(original.length + 1)
  let text = ''
  let from = 0
  const append = (part: string, offset: number): void => {
    for (let i = 0; i < part.length; i++) offsets[text.length + i] = offset + i
    text += part
  }
  eachMatch(ENCODED, original, (match, end) => {
    append(original.slice(from, match.index) + plain(character(match[0])), from)
    from = end
  })
  append(original.slice(from), from)
  offsets[text.length] = original.length
  return { text, offsets }
}

function character(encoded: string): string {
  switch (encoded[0]) {
    case '%':
      return fromPercent(encoded)
    case '\\': {
      const escaped = encoded.slice(encoded.lastIndexOf('\\') + 1)
      return escaped[0] === 'u' ? String.fromCharCode(hex(escaped.slice(1))) : (ESCAPES[escaped] ?? escaped)
    }
    case '&':
      return ENTITIES[encoded.slice(1, -1)] ?? String.fromCharCode(Number(`0${encoded.slice(2, -1)}`))
    case '\0':
    case '\x1b':
      return ''
    default:
      return encoded
  }
}

// Not decodeURIComponent: it throws on bad UTF-8, and a text full of that would be slow.
function fromPercent(encoded: string): string {
  if (encoded[3] !== '%') return String.fromCharCode(hex(encoded.slice(-2)))
  const two = ((hex(encoded.slice(1, 3)) & 0x1f) << 6) | (hex(encoded.slice(4, 6)) & 0x3f)
  return String.fromCharCode(encoded.length === 6 ? two : (two << 6) | (hex(encoded.slice(7)) & 0x3f))
}

function plain(char: string): string {
  if (char < '\u00a0') return char
  if (FULL_WIDTH.test(char)) return String.fromCharCode(char.charCodeAt(0) - 0xfee0)
  if (INVISIBLE.test(char)) return ''
  if (SPACE.test(char)) return ' '
  return DASH.test(char) ? '-' : char
}

function hex(digits: string): number {
  return Number.parseInt(digits, 16)
}
