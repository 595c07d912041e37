import { eachMatch, type Span } from './span.ts'

const BEGIN = /-{4,5} ?BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}/g
const END = /-{4,5} ?END [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}/y
// What stands between two lines of a key: line ends, quotes and `+` in source code, a comment or diff mark, a header.
const GAP = /[\s"'`,+\\>#*]*(?:(?:Proc-Type|DEK-Info|Version|Comment): [\w ,.:/()@-]{1,100}\s*){0,4}/y
const LINE = /-?[A-Za-z\d+/=]+/y
const FULL_LINE = 16
// Above an armoured 8192-bit key.
const MAX_BLOCK = 16_384

export function findPemKeys(text: string, spans: Span[]): void {
  if (!text.includes('PRIVATE KEY')) return
  eachMatch(BEGIN, text, (match, bodyStart) => {
    const end = endOfWholeBlock(text, bodyStart) ?? endOfBody(text, bodyStart)
    if (end === bodyStart) return
    spans.push({ class: 'secret', start: match.index, end })
    BEGIN.lastIndex = end
  })
}

/** Takes whatever stands between the two marks, such as line numbers and log prefixes, if a line of key is among it. */
function endOfWholeBlock(text: string, start: number): number | undefined {
  const next = text.indexOf('PRIVATE KEY', start)
  if (next < 0 || next - start > MAX_BLOCK) return undefined
  const body = text.slice(start, next)
  const mark = /-{4,5} ?END [A-Z\d ]{0,30}$/.exec(body)
  return mark && /[A-Za-z\d+/]{40}/.test(body) ? endOf(END, text, start + mark.index) : undefined
}

/** Follows base64 lines as far as they go, for a block that was cut short. */
function endOfBody(text: string, start: number): number {
  let end = start
  for (;;) {
    const lineStart = endOf(GAP, text, end) ?? end
    const blockEnd = endOf(END, text, lineStart)
    if (blockEnd) return end === start ? start : blockEnd
    const lineEnd = endOf(LINE, text, lineStart)
    if (!lineEnd) return end
    if (lineEnd - lineStart >= FULL_LINE) end = lineEnd
    else if (end === start) return start
    else return endOf(END, text, endOf(GAP, text, lineEnd) ?? lineEnd) ?? (text[lineEnd] === ' ' ? end : lineEnd)
  }
}

function endOf(sticky: RegExp, text: string, index: number): number | undefined {
  sticky.lastIndex = index
  return sticky.test(text) ? sticky.lastIndex : undefined
}

// "-----BEGIN " in base64, as kubeconfig and Kubernetes Secrets hold keys.
const ENCODED_PEM = /LS0tLS1CRUdJTi[A-Za-z\d+/]{50}[A-Za-z\d+/]*={0,2}/g

export function findEncodedPemKeys(text: string, spans: Span[]): void {
  eachMatch(ENCODED_PEM, text, (match, end) => {
    if (atob(match[0].slice(0, 64)).includes('PRIVATE KEY')) spans.push({ class: 'secret', start: match.index, end })
  })
}

const JWK_MEMBER = /\b(?:d|p|q|dp|dq|qi|k)["']?\s{0,4}:\s{0,4}["']([\w-]{22}[\w-]*={0,2})/g
const JWK_TYPE = /\bkty["']?\s{0,4}:\s{0,4}["'](?:RSA|EC|OKP|oct)\b/

export function findJwkMembers(text: string, spans: Span[]): void {
  if (!JWK_TYPE.test(text)) return
  eachMatch(JWK_MEMBER, text, ([, value = ''], end) => {
    spans.push({ class: 'secret', start: end - value.length, end })
  })
}

export function isPrivateJwkMember(object: Record<string, unknown>, key: string): boolean {
  return typeof object.kty === 'string' && /^(?:d|p|q|dp|dq|qi|k|oth|priv)$/.test(key)
}
