import { isNumber, printTerm, type Term } from '../../term.ts'
import { type Builtin, fail, fits64, text, unsupported } from '../operands.ts'
import { formatFloat } from './float.ts'
import { quote } from './quote.ts'

/** What OPA hands to Go's formatter: a whole number, a float, or else the term's text. */
type Operand = bigint | number | string

interface Spec {
  flags: string
  width: number
  precision?: number
  verb: string
}

const DIRECTIVE = /%([-+# 0]*)(\d*)(?:\.(\d*))?(?:\[(\d+)\])?(.?)/gsu
const RADIX: Record<string, number> = { v: 10, d: 10, b: 2, o: 8, x: 16, X: 16 }
const MAX_WIDTH = 10_000

export const sprintf: Builtin = (format, values) => {
  const operands = (Array.isArray(values) ? values : fail()).map(operandOf)
  let next = 0
  let indexed = false
  const output = text(format).replace(DIRECTIVE, (directive, flags, width, digits, index, verb) => {
    const precision = digits === undefined ? undefined : Number(digits)
    const tooWide = Math.max(Number(width), precision ?? 0) > MAX_WIDTH
    if (tooWide || flags.includes('#') || /[*[pw]/.test(verb) || (index && /[\d.]/.test(verb))) {
      unsupported(`the directive ${directive}`)
    }
    if (index !== undefined) indexed = true
    const badIndex = index !== undefined && operands[Number(index) - 1] === undefined
    if (index !== undefined && !badIndex) next = Number(index) - 1
    if (verb === '') return '%!(NOVERB)'
    if (verb === '%') return '%'
    if (badIndex) return `%!${verb}(BADINDEX)`
    const operand = operands[next]
    if (operand === undefined) return `%!${verb}(MISSING)`
    next++
    return render(operand, { flags, width: Number(width), precision, verb })
  })
  const extra = operands.slice(next).map((operand) => labelled(operand, { flags: '', width: 0, verb: 'v' }))
  return indexed || extra.length === 0 ? output : `${output}%!(EXTRA ${extra.join(', ')})`
}

function operandOf(term: Term): Operand {
  if (typeof term === 'string') return term
  if (!isNumber(term)) return printTerm(term, { quote, space: ' ' })
  if (/^-?\d+$/.test(term.text)) return BigInt(term.text)
  return Number.isFinite(Number(term.text)) ? Number(term.text) : term.text
}

function render(operand: Operand, spec: Spec): string {
  if (spec.verb === 'T') return renderText(typeName(operand), { ...spec, verb: 's' }) ?? ''
  // With %v the plus flag names a struct's fields, and adds no sign.
  const plain = spec.verb === 'v' && !isBig(operand) ? { ...spec, flags: spec.flags.replaceAll('+', '') } : spec
  return renderValue(operand, plain) ?? `%!${spec.verb}(${labelled(operand, spec)})`
}

function labelled(operand: Operand, spec: Spec): string {
  return `${typeName(operand)}=${renderValue(operand, { ...spec, verb: 'v' })}`
}

function renderValue(operand: Operand, spec: Spec): string | undefined {
  if (typeof operand === 'string') return renderText(operand, spec)
  if (typeof operand === 'number') return renderFloat(operand, spec)
  if (!isBig(operand)) return renderInteger(operand, spec)
  if (!/[svdboxX]/.test(spec.verb)) unsupported(`%${spec.verb} of a number past 64 bits`)
  return renderInteger(operand, spec.verb === 's' ? { ...spec, verb: 'd' } : spec)
}

function renderText(value: string, spec: Spec): string | undefined {
  const { verb, precision, flags } = spec
  if (verb === 'x' || verb === 'X') {
    const hex = Buffer.from(value).subarray(0, precision).toString('hex')
    return pad(caseOf(verb, flags.includes(' ') ? hex.replace(/..(?!$)/g, '$& ') : hex), spec)
  }
  const cut = precision === undefined ? value : [...value].slice(0, precision).join('')
  if (verb === 'q') return pad(quote(cut, '"', flags.includes('+')), spec)
  return verb === 's' || verb === 'v' ? pad(cut, spec) : undefined
}

function renderInteger(value: bigint, spec: Spec): string | undefined {
  const { verb, precision, flags } = spec
  if (verb === 'c' || verb === 'q') {
    const char = value < 0n || value > 0x10ffffn ? '\ufffd' : String.fromCodePoint(Number(value)).toWellFormed()
    return pad(verb === 'c' ? char : quote(char, "'", flags.includes('+')), spec)
  }
  if (verb === 'U' || verb === 'O') unsupported(`%${verb}`)
  if (RADIX[verb] === undefined) return undefined
  const digits = caseOf(verb, (value < 0n ? -value : value).toString(RADIX[verb]))
  if (precision === undefined) return signed(value < 0n, digits, spec)
  if (precision === 0 && value === 0n) return ' '.repeat(spec.width)
  return signed(value < 0n, digits.padStart(precision, '0'), { ...spec, flags: flags.replaceAll('0', '') })
}

function renderFloat(value: number, spec: Spec): string | undefined {
  if (/[bxX]/.test(spec.verb)) unsupported(`%${spec.verb} of a fraction`)
  const verb = spec.verb === 'v' ? 'g' : spec.verb.toLowerCase()
  if (verb !== 'e' && verb !== 'f' && verb !== 'g') return undefined
  const digits = caseOf(spec.verb, formatFloat(Math.abs(value), verb, spec.precision))
  return signed(value < 0 || Object.is(value, -0), digits, spec)
}

function signed(negative: boolean, digits: string, spec: Spec): string {
  const sign = negative ? '-' : (['+', ' '].find((flag) => spec.flags.includes(flag)) ?? '')
  const zeros = spec.flags.includes('0') && !spec.flags.includes('-')
  return pad(sign + (zeros ? digits.padStart(spec.width - sign.length, '0') : digits), spec)
}

function pad(value: string, { flags, width }: Spec): string {
  if (width === 0) return value
  const gap = Math.max(0, width - [...value].length)
  return flags.includes('-') ? value + ' '.repeat(gap) : (flags.includes('0') ? '0' : ' ').repeat(gap) + value
}

function caseOf(verb: string, digits: string): string {
  return /[A-Z]/.test(verb) ? digits.toUpperCase() : digits
}

function isBig(operand: Operand): boolean {
  return typeof operand === 'bigint' && !fits64(operand)
}

function typeName(operand: Operand): string {
  if (typeof operand === 'bigint') return isBig(operand) ? '*big.Int' : 'int'
  return typeof operand === 'number' ? 'float64' : 'string'
}
