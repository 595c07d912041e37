import { parseDuration } from '../../model/duration.ts'
import { usage } from '../wording.ts'
import type { LogEvent } from './event.ts'

export interface FilterOptions {
  run?: string
  user?: string
  agent?: string
  outcome?: string
  rule?: string
  trace?: string
  since?: string
  until?: string
  all?: boolean
}

type Test = (event: LogEvent) => boolean

const OUTCOMES = ['allow', 'deny', 'ask']
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/i

/** Throws `invalid-usage`. */
export function filterOf(options: FilterOptions, now: number): Test {
  const { run, user, agent, outcome, rule, trace, since, until, all } = options
  const tests: Test[] = []
  if (!all) tests.push((it) => !it.routine)
  if (user !== undefined) tests.push((it) => it.run?.user === user)
  if (trace !== undefined) tests.push((it) => it.trace === trace.toLowerCase())
  if (agent !== undefined)
    tests.push((it) => it.launch?.agent === agent || it.chain.some((link) => link.agent === agent))
  if (outcome !== undefined) {
    const wanted = listOf(outcome.toLowerCase())
    const wrong = wanted.find((it) => !OUTCOMES.includes(it))
    if (wrong !== undefined) throw usage(`--outcome takes allow, deny or ask, not "${wrong}".`)
    tests.push((it) => wanted.includes(it.outcome))
  }
  if (rule !== undefined) {
    const wanted = listOf(rule)
    tests.push((it) => [...it.reasons, ...it.warnings].some((reason) => wanted.includes(reason.rule)))
  }
  if (since !== undefined || until !== undefined) {
    const from = since === undefined ? -Infinity : timeOf('--since', since, now)
    const to = until === undefined ? Infinity : timeOf('--until', until, now)
    if (from >= to) throw usage('--since must be earlier than --until.')
    tests.push((it) => Date.parse(it.timestamp) >= from && Date.parse(it.timestamp) < to)
  }
  if (run !== undefined) {
    const mayBeId = /^[0-9a-f]{6,32}$/.test(run)
    tests.push((it) => it.run?.name === run || (mayBeId && it.run?.id().startsWith(run) === true))
  }
  return (event) => tests.every((test) => test(event))
}

function listOf(text: string): string[] {
  return text.split(',').map((it) => it.trim())
}

/** A time with no zone is UTC, as the log's own are. A bare number could be a year or an epoch, and is refused. */
function timeOf(flag: string, text: string, now: number): number {
  const ago = /[a-z]$/.test(text) ? parseDuration(text) : undefined
  if (ago !== undefined) return now - ago * 1000
  const [, day = '', time = '00:00', zone = 'Z'] = TIME.exec(text.trim()) ?? []
  const at = day ? Date.parse(`${day}T${time}${zone.toUpperCase()}`) : Number.NaN
  // Date.parse would take 30 February for a day in March.
  if (!Number.isNaN(at) && new Date(day).toISOString().startsWith(day)) return at
  throw usage(`${flag} takes 2026-03-01, 2026-03-01T09:30Z or such as 15m, not "${text}".`)
}
