import { ExactNumber } from '../../json/exact.ts'
import { isObject, type JsonObject } from '../../json/value.ts'
import { FINDING_CLASSES, type Finding, type FindingClass } from '../../model/finding.ts'
import { isCard, namesCard } from './card.ts'
import { type CredentialKind, credentialKind } from './credential-name.ts'
import { isRealBasic } from './http-credential.ts'
import { isPhone, namesPhone } from './phone.ts'
import { isAwsKeyId, isAwsSecret } from './placed-secret.ts'
import { isPrivateJwkMember } from './private-key.ts'
import { looksReal } from './real-value.ts'
import { type MaskOptions, marker, replaceSpans, scan } from './scan.ts'
import type { Span } from './span.ts'
import { isSsn, namesSsn } from './ssn.ts'
import { Trail } from './trail.ts'

export interface Inspection {
  /** One for each class and place. Pointers are spelled with the keys of `masked`, so they hold nothing sensitive. */
  findings: Finding[]
  /** A copy with the matches replaced, or the value itself when it is clean. */
  masked: unknown
  /** Every place where `masked` differs is at or below one of these. */
  maskedPointers: string[]
}

export interface InspectOptions extends MaskOptions {
  /** Replaces only these classes, and keeps the value's shape: a number becomes 0. Every class is still found. */
  only?: readonly FindingClass[]
}

// Both lists go into policy input and log records, which must stay small whatever the arguments hold.
const MAX_ENTRIES = 100

/** Finds and masks sensitive data in the strings, keys and whole numbers of a JSON value. */
export function inspect(value: unknown, options: InspectOptions = {}): Inspection {
  const walk = new Walk(options)
  const masked = walk.visit(value, '')
  return { findings: walk.findings, masked, maskedPointers: [...walk.maskedPointers] }
}

class Walk {
  readonly findings: Finding[] = []
  maskedPointers = new Set<string>()
  readonly #options: InspectOptions
  readonly #trail = new Trail()
  readonly #classes = new Set<FindingClass>()
  /** How many steps of the path a masked pointer keeps. It shrinks whenever there are too many pointers. */
  #maskedDepth = Number.POSITIVE_INFINITY
  /** Set inside a credential, which is masked whole and so reported as one place. */
  #credential: { kind: CredentialKind; depth: number } | undefined

  constructor(options: InspectOptions) {
    this.#options = options
  }

  /** `label` is the nearest key above the value. */
  visit(value: unknown, label: string): unknown {
    if (typeof value === 'string' || typeof value === 'number') return this.#scalar(value, label)
    if (value instanceof ExactNumber) return this.#exactNumber(value, label)
    if (Array.isArray(value)) return this.#array(value, label)
    return isObject(value) ? this.#object(value) : value
  }

  /** A card number is the same number when it is written with `.0` or an exponent. */
  #exactNumber(value: ExactNumber, label: string): unknown {
    const masked = this.#scalar(value, label)
    const whole = Number(value.text)
    if (masked !== value || !Number.isSafeInteger(whole)) return masked
    const maskedWhole = this.#scalar(whole, label)
    return maskedWhole === whole ? value : maskedWhole
  }

  #scalar(value: string | number | ExactNumber, label: string): unknown {
    const text = String(value)
    const { only } = this.#options
    if (this.#credential && looksReal(text, this.#credential.kind)) {
      this.#found('secret')
      if (only?.includes('secret')) return typeof value === 'string' ? marker('secret') : 0
    }
    const labelled = this.#options.tokensOnly ? undefined : classByLabel(text, label)
    const spans = labelled ? [{ class: labelled, start: 0, end: text.length }] : scan(text, this.#options)
    if (spans.length === 0) return value
    this.#report(spans)
    const replaced = this.#toReplace(spans)
    if (replaced.length === 0) return value
    return only && typeof value !== 'string' ? 0 : replaceSpans(text, replaced)
  }

  #toReplace(spans: Span[]): Span[] {
    const { only } = this.#options
    return only ? spans.filter((span) => only.includes(span.class)) : spans
  }

  #array(array: unknown[], label: string): unknown[] {
    let copy: unknown[] | undefined
    for (let index = 0; index < array.length; index++) {
      this.#trail.enter(index)
      const isSecret = !this.#options.tokensOnly && followsAwsKeyId(array[index - 1], array[index])
      const masked = isSecret ? this.#maskWhole(array[index], 'key') : this.visit(array[index], label)
      this.#trail.leave()
      if (Object.is(masked, array[index])) continue
      copy ??= array.slice()
      copy[index] = masked
    }
    return copy ?? array
  }

  #object(object: JsonObject): JsonObject {
    const keys = Object.keys(object)
    /** Its members so far. It is made only once one has changed, as a clean object needs no copy. */
    let copy: [string, unknown][] | undefined
    let renamed = 0
    for (const [index, key] of keys.entries()) {
      const value = object[key]
      const spans = scan(key, this.#options)
      const replaced = this.#toReplace(spans)
      let maskedKey = key
      if (replaced.length > 0) {
        // Two keys may mask alike, and neither member may be lost.
        const name = replaceSpans(key, replaced)
        do maskedKey = ++renamed === 1 ? name : `${name}#${renamed}`
        while (Object.hasOwn(object, maskedKey))
      }
      this.#trail.enter(maskedKey)
      if (spans.length > 0) this.#report(spans)
      const kind = this.#options.tokensOnly ? undefined : memberKind(object, key)
      const masked = kind ? this.#maskWhole(value, kind) : this.visit(value, key.length > 64 ? '' : key)
      this.#trail.leave()
      if (replaced.length > 0 || !Object.is(masked, value)) copy ??= keys.slice(0, index).map((it) => [it, object[it]])
      copy?.push([maskedKey, masked])
    }
    // fromEntries defines its members, so `__proto__` stays data.
    return copy ? Object.fromEntries(copy) : object
  }

  #maskWhole(value: unknown, kind: CredentialKind): unknown {
    const outer = this.#credential
    this.#credential = { kind, depth: outer?.depth ?? this.#trail.depth }
    const inner = this.visit(value, '')
    if (value !== marker('secret')) this.#changed()
    this.#credential = outer
    return this.#options.only ? inner : marker('secret')
  }

  #report(spans: Span[]): void {
    for (const found of new Set(spans.map((span) => span.class))) this.#found(found)
    this.#changed()
  }

  #found(found: FindingClass): void {
    const reserved = FINDING_CLASSES.length - this.#classes.size
    if (this.#classes.has(found) && this.findings.length + reserved >= MAX_ENTRIES) return
    const pointer = this.#pointer(Number.POSITIVE_INFINITY)
    if (this.findings.findLast((other) => other.class === found && other.pointer === pointer)) return
    this.#classes.add(found)
    this.findings.push({ class: found, pointer })
  }

  #changed(): void {
    this.maskedPointers.add(this.#pointer(this.#maskedDepth))
    while (this.maskedPointers.size > MAX_ENTRIES) {
      const paths = [...this.maskedPointers].map((pointer) => pointer.split('/'))
      this.#maskedDepth = Math.max(...paths.map((path) => path.length - 1)) - 1
      this.maskedPointers = new Set(paths.map((path) => path.slice(0, this.#maskedDepth + 1).join('/')))
    }
  }

  #pointer(depth: number): string {
    return this.#trail.pointer(Math.min(depth, this.#credential?.depth ?? depth))
  }
}

function memberKind(object: JsonObject, key: string): CredentialKind | undefined {
  // Environment variables, headers and form fields often come as `{ name, value }`.
  const name = key === 'value' || key === 'Value' ? (object.name ?? object.key ?? object.Name ?? object.Key) : undefined
  const value = object[key]
  if (isPrivateJwkMember(object, key)) return 'token'
  if (object.kind === 'Secret' && (key === 'data' || key === 'stringData')) return 'token'
  if (key === 'auth' && typeof value === 'string' && isRealBasic(value)) return 'token'
  const kind = credentialKind(typeof name === 'string' ? name : key)
  return kind !== 'key' || (typeof value === 'string' && looksReal(value, kind)) ? kind : undefined
}

/** In a row of a table, the secret stands in the cell after its key id. */
function followsAwsKeyId(previous: unknown, value: unknown): boolean {
  return typeof value === 'string' && value.length === 40 && isAwsKeyId(previous) && isAwsSecret(value)
}

/** Bare digits that only their key gives away, as in `{ "ssn": … }`. */
function classByLabel(text: string, label: string): FindingClass | undefined {
  if (!/^[\d ().-]{9,24}$/.test(text)) return undefined
  if (namesSsn(label) && isSsn(text.replace(/[ .-]/g, ''))) return 'ssn'
  if (namesCard(label) && isCard(text.replace(/[ -]/g, ''), true)) return 'card'
  return namesPhone(label) && isPhone(text) ? 'phone' : undefined
}
