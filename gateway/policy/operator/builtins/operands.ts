import { isNumber, isSet, sorted, type Term } from '../term.ts'

export type Builtin = (...operands: Term[]) => Term

/** What OPA treats as an error in a built-in: the call is undefined, and the evaluation goes on. */
export class Undefined extends Error {}

// A built-in's result is held outside the module's memory, so that bound does not cover it.
export const MAX_ITEMS = 1 << 17

export function fail(): never {
  throw new Undefined()
}

/** For a case where OPA has an answer that this host cannot match. The evaluation fails, and so denies. */
export function unsupported(what: string): never {
  throw new Error(`${what} is not supported`)
}

export function text(term: Term | undefined): string {
  return typeof term === 'string' ? term : fail()
}

/** The members of an array or set. */
export function items(term: Term): Term[] {
  if (isSet(term)) return sorted(term.items)
  return Array.isArray(term) ? term : fail()
}

/** One string, or an array or set of them. */
export function texts(term: Term): string[] {
  return typeof term === 'string' ? [term] : items(term).map(text)
}

/** A whole number that fits 64 bits, however it is written: arithmetic in WASM can give `1.7E+18`. */
export function integer(term: Term | undefined): bigint {
  const match = term !== undefined && isNumber(term) && /^(-?\d+)(?:\.(\d+))?(?:e([+-]?\d{1,3}))?$/i.exec(term.text)
  if (!match) fail()
  const [, whole = '', fraction = '', exponent = '0'] = match
  const digits = BigInt(whole + fraction)
  const shift = BigInt(Number(exponent) - fraction.length)
  if (shift >= 0n) return int64(digits * 10n ** shift)
  return digits % 10n ** -shift === 0n ? int64(digits / 10n ** -shift) : fail()
}

/** As `integer`, for the built-ins to which `2.0` is not one. */
export function plainInteger(term: Term | undefined): bigint {
  return term !== undefined && isNumber(term) && /^-?\d{1,19}$/.test(term.text) ? integer(term) : fail()
}

export const fits64 = (value: bigint): boolean => BigInt.asIntN(64, value) === value

export function int64(value: bigint): bigint {
  return fits64(value) ? value : fail()
}

/** Go's strings may hold any bytes. JavaScript's cannot, and a mended string would compare differently. */
export function utf8(bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes)
  } catch {
    return unsupported('a result that is not UTF-8')
  }
}

/** Decodes `%XX` escapes, which the caller has checked to be well formed. */
export function percentDecoded(value: string): string {
  return value.replace(/(?:%..)+/g, (run) => utf8(Buffer.from(run.replaceAll('%', ''), 'hex')))
}
