import { numberTerm, type Term } from '../../term.ts'
import { type Builtin, fail, int64, integer, text, unsupported } from '../operands.ts'
import { daysInMonth, instantOf, type Moment, momentAt, SECOND, WEEKDAYS } from './calendar.ts'
import { parseTime } from './parse.ts'
import { printTime } from './print.ts'

const HOUR = 3600n * SECOND
const UNITS = new Map([
  ['ns', 1n],
  ['us', 1000n],
  ['µs', 1000n],
  ['μs', 1000n],
  ['ms', 1_000_000n],
  ['s', SECOND],
  ['m', 60n * SECOND],
  ['h', HOUR],
  ['d', 24n * HOUR],
  ['w', 7n * 24n * HOUR],
  ['y', 365n * 24n * HOUR],
])

export const timeBuiltins: Record<string, Builtin> = {
  'time.date': (time) => fields(momentOf(time), 'year', 'month', 'day'),
  'time.clock': (time) => fields(momentOf(time), 'hour', 'minute', 'second'),
  'time.weekday': (time) => WEEKDAYS[momentOf(time).weekday] ?? fail(),
  'time.format': (time) => printTime(momentOf(time), operandOf(time).layout || 'RFC3339Nano'),
  'time.parse_ns': (layout, value) => numberTerm(parseTime(text(layout), text(value))),
  'time.parse_rfc3339_ns': (value) => numberTerm(parseTime('RFC3339', text(value))),
  'time.parse_duration_ns': (value) => numberTerm(parseDuration(text(value))),
  'time.add_date': (time, years, months, days) => {
    const from = momentOf(time)
    if ([years, months, days].some((count) => Math.abs(Number(integer(count))) > 2 ** 32))
      unsupported('a count that OPA would let overflow')
    const year = from.year + Number(integer(years))
    const month = from.month + Number(integer(months))
    return numberTerm(instantOf({ ...from, year, month, day: from.day + Number(integer(days)) }, from.zone))
  },
  'time.diff': (first, second) => {
    const [a, b] = [operandOf(first), operandOf(second)]
    // Only the first zone is used, but an unknown second one is still an error.
    momentOf(second)
    const [early, late] = a.instant < b.instant ? [a, b] : [b, a]
    return difference(momentAt(early.instant, a.zone), momentAt(late.instant, a.zone)).map(numberTerm)
  },
}

/** Nanoseconds alone, or an array of nanoseconds, zone and layout. */
function operandOf(term: Term): { instant: bigint; zone: string; layout: string } {
  const [instant, zone = '', layout = ''] = Array.isArray(term) ? term : [term]
  return { instant: integer(instant), zone: text(zone), layout: text(layout) }
}

function momentOf(term: Term): Moment {
  const { instant, zone } = operandOf(term)
  return momentAt(instant, zone)
}

function fields(moment: Moment, ...keys: Exclude<keyof Moment, 'zone'>[]): Term {
  return keys.map((key) => numberTerm(moment[key]))
}

/** Years down to seconds, subtracted column by column. */
function difference(early: Moment, late: Moment): number[] {
  const bases = { second: 60, minute: 60, hour: 24, day: daysInMonth(early.year, early.month), month: 12, year: 0 }
  let borrowed = 0
  const columns = (Object.keys(bases) as (keyof typeof bases)[]).map((key) => {
    const value = late[key] - early[key] - borrowed
    borrowed = value < 0 ? 1 : 0
    return value + borrowed * bases[key]
  })
  return columns.reverse()
}

function parseDuration(value: string): bigint {
  const unsigned = value.replace(/^[+-]/, '')
  if (unsigned === '0') return 0n
  let total = 0n
  const rest = unsigned.replace(/(\d*)(?:\.(\d*))?([^\d.]+)/gy, (_, whole: string, fraction = '', name: string) => {
    const unit = (whole || fraction ? UNITS.get(name) : undefined) ?? fail()
    total += (BigInt(whole + fraction) * unit) / 10n ** BigInt(fraction.length)
    return ''
  })
  return unsigned === '' || rest !== '' ? fail() : int64(value.startsWith('-') ? -total : total)
}
