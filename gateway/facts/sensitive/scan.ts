import { FINDING_CLASSES, type FindingClass } from '../../model/finding.ts'
import { findAssignments } from './assignment.ts'
import { findBlockScalars } from './block-scalar.ts'
import { findCards } from './card.ts'
import { decode } from './decode.ts'
import { findEmails } from './email.ts'
import { findAuthorizations, findCookies, findCurlPasswords, findUrlCredentials } from './http-credential.ts'
import { findIbans } from './iban.ts'
import { findJwts } from './jwt.ts'
import { findLiterals } from './literals.ts'
import { findPhones } from './phone.ts'
import { findAwsSecrets, findPlacedSecrets, PLACE_HINT } from './placed-secret.ts'
import { findEncodedPemKeys, findJwkMembers, findPemKeys } from './private-key.ts'
import { type Detector, mergeSpans, type Span } from './span.ts'
import { findSsns } from './ssn.ts'
import { findVendorKeys } from './vendor-key.ts'

export interface MaskOptions {
  /** Exact strings that must never appear, such as upstream credentials. They are masked as `secret`. */
  literals?: readonly string[]
  /** Mask nothing but JWTs and the literals. */
  tokensOnly?: boolean
  /** With `tokensOnly`, also mask API keys of a known shape. */
  apiKeys?: boolean
}

const MARKERS = Object.fromEntries(FINDING_CLASSES.map((it) => [it, `[masked:${it}]`])) as Record<FindingClass, string>
const LONG_WORD = 16
const IN_WORD = Uint8Array.from({ length: 128 }, (_, code) => Number(/[\w+/.=-]/.test(String.fromCharCode(code))))

// Each group runs only on text that has what all of its matches need, so most short strings meet no detector.
const GROUPS: [Pick<RegExp, 'test'>, Detector[]][] = [
  [{ test: hasLongWord }, [findVendorKeys, findJwts, findPemKeys, findJwkMembers, findEncodedPemKeys, findAwsSecrets]],
  [PLACE_HINT, [findPlacedSecrets]],
  [
    /pass|pwd|secret|token|key|auth|cookie|credential|bearer|basic|curl|[_-]pat\b/i,
    [findAssignments, findBlockScalars, findAuthorizations, findCookies, findCurlPasswords],
  ],
  [/@/, [findUrlCredentials, findEmails]],
  [/\d(?:[ ().+-]{0,3}\d){4}/, [findCards, findIbans, findSsns, findPhones]],
]

/** Replaces each match with `[masked:<class>]`. Clean text comes back as it is. */
export function maskText(text: string, options: MaskOptions = {}): string {
  return replaceSpans(text, scan(text, options))
}

/** The matches in a text, in order and apart. */
export function scan(text: string, options: MaskOptions): Span[] {
  const spans: Span[] = []
  const decoded = decode(text)
  detect(decoded?.text ?? text, options, spans)
  if (decoded) {
    for (const span of spans) {
      span.start = decoded.offsets[span.start] ?? 0
      span.end = decoded.offsets[span.end] ?? text.length
    }
    // Decoding can break these up: an escaped `/` in a URL's password, or a `%` that only happens to precede a token.
    findLiterals(text, options.literals, spans)
    if (!options.tokensOnly) findUrlCredentials(text, spans)
  }
  return mergeSpans(spans)
}

export function marker(found: FindingClass): string {
  return MARKERS[found]
}

export function replaceSpans(text: string, spans: Span[]): string {
  if (spans.length === 0) return text
  // Joined once, since adding to a string keeps every piece as a node until the whole is read.
  const parts: string[] = []
  let from = 0
  for (const span of spans) {
    parts.push(text.slice(from, span.start), marker(span.class))
    from = span.end
  }
  return parts.join('') + text.slice(from)
}

function detect(text: string, options: MaskOptions, spans: Span[]): void {
  findLiterals(text, options.literals, spans)
  if (options.apiKeys) findVendorKeys(text, spans)
  if (options.tokensOnly) findJwts(text, spans)
  else for (const [needed, detectors] of GROUPS) if (needed.test(text)) for (const find of detectors) find(text, spans)
}

/** It looks back from where such a word would end, and so skips most of a prose text. A pattern is ten times slower. */
function hasLongWord(text: string): boolean {
  for (let start = 0; start + LONG_WORD <= text.length; ) {
    let at = start + LONG_WORD - 1
    while (at >= start && IN_WORD[text.charCodeAt(at)] === 1) at--
    if (at < start) return true
    start = at + 1
  }
  return false
}
