import { isNumber, numberTerm, type Term } from '../term.ts'
import { add, floatOf, isWhole, multiply, printFloat, type Ratio, ratioOf, truncated } from './float.ts'
import { type Builtin, fail, fits64, items, text, unsupported } from './operands.ts'

const digits = (term: Term | undefined): string => (term !== undefined && isNumber(term) ? term.text : fail())
const float = (term: Term | undefined): Ratio => floatOf(digits(term))
const result = (value: Ratio): Term => ({ kind: 'number', text: printFloat(value) })
const negated = ([top, bottom]: Ratio): Ratio => [-top, bottom]
const whole = (value: Ratio): bigint => (isWhole(value) ? truncated(value) : fail())

/** The whole number on one side of a value. OPA takes the sign after it truncates, so -0.5 rounds as 0.5 does. */
function beside(value: Ratio, side: 1n | -1n): Term {
  const inner = truncated(value)
  return numberTerm(inner + (!isWhole(value) && inner < 0n === side < 0n ? side : 0n))
}

function sum(numbers: Term[]): Term {
  const total = numbers.map(float).reduce(add, [0n, 1n])
  const wraps =
    numbers.every((it) => /^-?\d+$/.test(digits(it)) && fits64(BigInt(digits(it)))) && !fits64(truncated(total))
  return wraps ? unsupported('a sum that OPA would let overflow') : result(total)
}

const bitwise =
  (combine: (a: bigint, b: bigint) => bigint): Builtin =>
  (a, b) =>
    numberTerm(combine(whole(float(a)), whole(float(b))))

function places(count: bigint): bigint {
  if (count > 10_000n) unsupported('a shift of more than 10,000 bits')
  return count < 0n ? fail() : count
}

export const arithmetic: Record<string, Builtin> = {
  opa_arith_plus: (a, b) => result(add(float(a), float(b))),
  opa_arith_minus: (a, b) => result(add(float(a), negated(float(b)))),
  opa_arith_multiply: (a, b) => result(multiply(float(a), float(b))),
  opa_arith_divide: (a, b) => {
    const [top, bottom] = float(b)
    return top === 0n ? fail() : result(multiply(float(a), top < 0n ? [-bottom, -top] : [bottom, top]))
  },
  // OPA looks at the divisor's low 64 bits for a zero.
  opa_arith_rem: bitwise((a, b) => (BigInt.asIntN(64, b) === 0n ? fail() : a % b)),
  opa_bits_and: bitwise((a, b) => a & b),
  opa_bits_or: bitwise((a, b) => a | b),
  opa_bits_xor: bitwise((a, b) => a ^ b),
  opa_bits_shiftleft: bitwise((a, b) => a << places(b)),
  opa_bits_shiftright: bitwise((a, b) => a >> places(b)),
  opa_bits_negate: (a) => numberTerm(~whole(float(a))),
  opa_arith_abs: (a) => result(floatOf(digits(a).replace(/^-/, ''))),
  opa_arith_ceil: (a) => beside(float(a), 1n),
  opa_arith_floor: (a) => beside(float(a), -1n),
  opa_arith_round: (a) => numberTerm(truncated(add(float(a), [float(a)[0] < 0n ? -1n : 1n, 2n]))),
  opa_agg_sum: (numbers) => sum(items(numbers)),
  opa_agg_product: (numbers) => result(items(numbers).map(float).reduce(multiply, [1n, 1n])),
  opa_strings_format_int: (number, base) =>
    /^(2|8|10|16)$/.test(digits(base)) ? truncated(float(number)).toString(Number(digits(base))) : fail(),
  opa_to_number: (value) => {
    if (value === null || typeof value === 'boolean') return numberTerm(Number(value))
    return typeof value === 'string' ? parseNumber(value) : { kind: 'number', text: digits(value) }
  },
}

/** Go's ParseFloat reads more spellings than JSON has. */
function parseNumber(written: string): Term {
  if (/^[+-]?0x[\da-f_.]+p[+-]?\d+$/i.test(written)) unsupported('a number in hexadecimal')
  const plain = written.replace(/(?<=\d)_(?=\d)/g, '')
  const match = /^(?:\+|(-))?(?=\.?\d)(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i.exec(plain)
  if (!match || !Number.isFinite(Number(plain))) fail()
  const [, sign = '', integer = '', fraction, exponent = ''] = match
  return {
    kind: 'number',
    text: sign + (integer.replace(/^0+/, '') || '0') + (fraction ? `.${fraction}` : '') + exponent,
  }
}

const QUANTITY = /^([+-]?(?=\.?\d)\d*(?:\.\d*)?(?:[eE][+-]?\d{1,6})?)(\D*)$/
// OPA takes a thousandth from a 64-bit float.
const MILLI: Ratio = [BigInt(0.001 * 2 ** 62), 1n << 62n]

function quantity(term: Term): { amount: string; unit: string } {
  const [, amount = '', unit = ''] = QUANTITY.exec(text(term).replaceAll('"', '')) ?? fail()
  return { amount, unit }
}

function multiple(unit: string): Ratio {
  const [, prefix, binary] = /^(?:([kmgtpe])(i)?)?$/i.exec(unit) ?? fail()
  return [(binary ? 1024n : 1000n) ** BigInt(prefix ? 'kmgtpe'.indexOf(prefix.toLowerCase()) + 1 : 0), 1n]
}

export const unitBuiltins: Record<string, Builtin> = {
  'units.parse': (term) => {
    const { amount, unit } = quantity(term)
    const [[a, b], [c, d]] = [ratioOf(amount), unit === 'm' ? MILLI : multiple(unit)]
    const [top, bottom] = [a * c, b * d]
    if (isWhole([top, bottom])) return numberTerm(top / bottom)
    const tenPlaces = String(((top < 0n ? -top : top) * 2n * 10n ** 10n + bottom) / (2n * bottom)).padStart(11, '0')
    return { kind: 'number', text: `${top < 0n ? '-' : ''}${tenPlaces.slice(0, -10)}.${tenPlaces.slice(-10)}` }
  },
  'units.parse_bytes': (term) => {
    const { amount, unit } = quantity(term)
    return numberTerm(truncated(multiply(floatOf(amount), multiple(unit.replace(/(?<=.)b$/i, '')))))
  },
}
