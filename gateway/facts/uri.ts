import { hidesParent } from './path.ts'

export interface NormalUri {
  uri: string
  /** Servers would resolve it in different ways, so no pattern short of the whole server can vouch for it. */
  ambiguous: boolean
}

// RFC 3986: scheme, authority, path, and the query and fragment together.
const PARTS = /^([^:/?#]+:)?(\/\/[^/?#]*)?([^?#]*)(.*)$/s
const CASELESS_HOST = new Set(['http:', 'https:', 'file:'])
// biome-ignore lint/suspicious/noControlCharactersInRegex: URL parsers drop or stop at these, which can join two dots
const DROPPED = /[\0-\x1f]|%00/
// The escapes of one character in UTF-8, or else of one byte.
const ESCAPE = /%[cd][\da-f]%[89ab][\da-f]|%e[\da-f](?:%[89ab][\da-f]){2}|%f[0-4](?:%[89ab][\da-f]){3}|%[\da-f]{2}/gi
const ANYWHERE = /[\w.~ -]|\P{ASCII}/u
// A server decodes a path before it looks it up, so these name the same thing either way.
const IN_PATH = /[!"$&'()+,:<=>@[\]^`{|}]/

/**
 * One name for a resource: the scheme in lower case, escapes decoded unless they hide a delimiter, accents composed
 * (RFC 3987, section 5.3.2), and `.` and `..` resolved. A `*` in a pattern survives.
 */
export function normaliseUri(text: string): NormalUri {
  const [, scheme = '', authority = '', written = '', rest = ''] = PARTS.exec(tidy(text, ANYWHERE).normalize()) ?? []
  const path = tidy(written, IN_PATH)
  const lowerScheme = scheme.toLowerCase()
  const host = CASELESS_HOST.has(lowerScheme) && !authority.includes('@') ? authority.toLowerCase() : authority
  const { segments, escapes } = resolveDots(path)
  const parts = path.split('/')
  const ambiguous =
    escapes ||
    DROPPED.test(text) ||
    // A server that only strips a prefix resolves the dots in a query too.
    [authority, ...segments, rest].some(climbsOnceDecoded) ||
    (parts.includes('..') && (path.includes('//') || parts.some(countsDifferently)))
  return { uri: `${lowerScheme}${host}${segments.join('/')}${rest}`, ambiguous }
}

function tidy(text: string, plain: RegExp): string {
  return text.replace(ESCAPE, (escaped) => {
    const char = Buffer.from(escaped.replaceAll('%', ''), 'hex').toString()
    return plain.test(char) && !char.includes('\ufffd') ? char : escaped.toUpperCase()
  })
}

function resolveDots(path: string): { segments: string[]; escapes: boolean } {
  const segments: string[] = []
  const floor = path.startsWith('/') ? 1 : 0
  const parts = path.split('/')
  let escapes = false
  for (const [i, part] of parts.entries()) {
    if (part === '..' && segments.length <= floor) escapes = true
    else if (part === '..') segments.pop()
    if (part !== '..' && part !== '.') segments.push(part)
    else if (i === parts.length - 1) segments.push('')
  }
  return { segments, escapes }
}

/** A server may see no segment here, or several, and so take another one away for the `..` that follows. */
function countsDifferently(part: string): boolean {
  const decoded = decode(decode(part))
  return /[/\\;]/.test(decoded) || (decoded !== part && /^\.\.?$/.test(decoded))
}

// Twice, because a proxy in front of the server may decode too.
function climbsOnceDecoded(part: string): boolean {
  const segments = decode(decode(part)).split(/[/;]/)
  return segments.some((segment) => segment === '..' || hidesParent(segment))
}

function decode(text: string): string {
  return text.replace(/%([0-7][0-9a-f])/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)))
}
