// `opa eval` computes in Go's big.Float with 64 bits of precision, and the WASM runtime in decimals. They disagree at
// the edges that limits sit on: `floor(1.15 * 100)`, or `1 / 3 * 3 == 1`.
import { spendOnHost } from '../budget.ts'

/** An exact fraction. The denominator is positive. */
export type Ratio = readonly [numerator: bigint, denominator: bigint]

const PRECISION = 64
// Past this, an exact fraction would take long to compute with.
const MAX_DIGITS = 5000
const DECIMAL = /^([+-]?\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i

const abs = (value: bigint): bigint => (value < 0n ? -value : value)
const bitLength = (value: bigint): number => value.toString(2).length

function checkSize(digits: number): void {
  if (digits > MAX_DIGITS) throw new Error(`a number of more than ${MAX_DIGITS} digits is not supported`)
}

export function ratioOf(text: string): Ratio {
  const [, whole = '', fraction = '', exponent = '0'] = DECIMAL.exec(text) ?? []
  const shift = Number(exponent) - fraction.length
  const size = text.length + Math.abs(shift)
  checkSize(size)
  spendOnHost(2 + size / 4)
  const digits = BigInt(whole + fraction)
  return shift >= 0 ? [digits * 10n ** BigInt(shift), 1n] : [digits, 10n ** BigInt(-shift)]
}

/** The nearest value with 64 significant bits, or the even one of two. */
function rounded([numerator, denominator]: Ratio): Ratio {
  const size = abs(numerator)
  if (size === 0n || (denominator === 1n && size >> 64n === 0n)) return [numerator, 1n]
  let shift = PRECISION - bitLength(size) + bitLength(denominator)
  const scaled = (): Ratio => (shift > 0 ? [size << BigInt(shift), denominator] : [size, denominator << BigInt(-shift)])
  if (truncated(scaled()) >> 64n !== 0n) shift--
  const mantissa = nearest(scaled()) * (numerator < 0n ? -1n : 1n)
  checkSize(Math.abs(shift) * Math.log10(2))
  return shift > 0 ? [mantissa, 1n << BigInt(shift)] : [mantissa << BigInt(-shift), 1n]
}

function nearest([top, bottom]: Ratio): bigint {
  const [quotient, twice] = [top / bottom, 2n * (top % bottom)]
  return twice > bottom || (twice === bottom && quotient % 2n === 1n) ? quotient + 1n : quotient
}

export const floatOf = (text: string): Ratio => rounded(ratioOf(text))
export const truncated = ([top, bottom]: Ratio): bigint => top / bottom
export const isWhole = ([top, bottom]: Ratio): boolean => top % bottom === 0n
export const add = ([a, b]: Ratio, [c, d]: Ratio): Ratio => rounded([a * d + c * b, b * d])
export const multiply = ([a, b]: Ratio, [c, d]: Ratio): Ratio => rounded([a * c, b * d])

/** The fewest digits that read back as the same value, in Go's `%g`, or in full if it is whole. */
export function printFloat(value: Ratio): string {
  const [size, bottom] = [abs(value[0]), value[1]]
  if (isWhole(value) && (size / bottom) >> 64n === 0n) return String(truncated(value))
  const sign = value[0] < 0n ? '-' : ''
  const magnitude = String(size).length - String(bottom).length
  checkSize(Math.abs(magnitude))
  for (let places = -magnitude - 1; ; places++) {
    spendOnHost(4 + Math.abs(magnitude) / 4)
    const [up, down] = places > 0 ? [10n ** BigInt(places), 1n] : [1n, 10n ** BigInt(-places)]
    const candidate = nearest([size * up, bottom * down])
    // Go accepts digits that are within half a unit of the last bit.
    const error = abs(candidate * down * bottom - size * up) << BigInt(PRECISION + 1)
    const bound = up << BigInt(bitLength(size))
    if (error > bound || (error === bound && (size >> BigInt(bitLength(size) - PRECISION)) % 2n === 1n)) continue
    if (isWhole(value)) return sign + String((candidate * down) / up)
    const digits = String(candidate).replace(/0+$/, '')
    const exponent = String(candidate).length - places - 1
    if (exponent < -4 || exponent >= 6) {
      const power = `e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`
      return sign + digits[0] + (digits.length > 1 ? `.${digits.slice(1)}` : '') + power
    }
    if (exponent < 0) return `${sign}0.${'0'.repeat(-exponent - 1)}${digits}`
    return `${sign}${digits.slice(0, exponent + 1)}.${digits.slice(exponent + 1)}`
  }
}

export function compareNumbers(a: string, b: string): number {
  if (a === b) return 0
  const [left, right] = [Number(a), Number(b)]
  if (left !== right) return left < right ? -1 : 1
  const [[p, q], [r, s]] = [ratioOf(a), ratioOf(b)]
  return Number(p * s > r * q) - Number(p * s < r * q)
}
