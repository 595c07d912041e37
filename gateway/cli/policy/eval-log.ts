import { existsSync } from 'node:fs'
import { isObject, tryParse, valueAt } from '../../json/value.ts'
import { loadOnce } from '../../policy/operator/source.ts'
import { holdsNoDecision, readLogs } from '../log/files.ts'
import { oneLine, print, printError, printJson } from '../output.ts'
import { printTable } from '../table.ts'
import { usage } from '../wording.ts'
import { type Candidate, type LoggedDecision, type Replay, recordSchema, replay } from './replay.ts'
import { type ReplayLimits, readReplayLimits } from './replay-limits.ts'
import { type Rejudged, ReplayedRuns } from './replay-runs.ts'
import { candidateSettings, configPath, type PolicyOptions } from './settings.ts'

interface LogOptions extends PolicyOptions {
  log: string
  policy?: string
}

interface Report {
  /** The revision of the Rego, if there is any. */
  revision?: string
  /** Decisions in which the operator's Rego or configuration has a say. */
  replayed: number
  changed: number
  uncertain: number
  /** How many decisions each rule would refuse or hold, changed or not. */
  refusals: Record<string, number>
  /** Lines that are not records, such as a last one cut short. */
  unreadable: number
  /** The decisions that change, or might. */
  decisions: Replay[]
}

const MAX_LISTED = 10_000

export async function evaluateLog(tool: string | undefined, options: LogOptions): Promise<void> {
  if (tool !== undefined) {
    throw usage(`--log takes no tool. To try a folder or bundle, use --policy ${tool}`)
  }
  const limits = readReplayLimits(options)
  const candidate = await candidateOf(options, limits)
  const runs = await ReplayedRuns.open(limits, candidate.policy?.readsCalls ?? false)
  const report = await replayLog(options, candidate, runs).finally(() => runs.close())
  if (options.json) printJson(report)
  else printReport(report)
}

async function candidateOf(options: LogOptions, { policy, flows, agents }: ReplayLimits): Promise<Candidate> {
  const hasRego = options.policy !== undefined || policy !== undefined || existsSync('policies')
  return hasRego || !(flows || agents) ? loadOnce(candidateSettings(options.policy, options)) : {}
}

async function replayLog(options: LogOptions, candidate: Candidate, runs: ReplayedRuns): Promise<Report> {
  const revision = candidate.policy?.revision
  const report: Report = {
    revision,
    replayed: 0,
    changed: 0,
    uncertain: 0,
    refusals: Object.create(null),
    unreadable: 0,
    decisions: [],
  }
  let last: LoggedDecision | undefined
  for await (const line of linesOf(options)) {
    const parsed = tryParse(line)
    const decision = recordSchema.safeParse(parsed).data
    last = decision ?? last
    if (!isObject(parsed)) report.unreadable++
    if (decision) {
      await runs.play(decision, line, (now?: Rejudged) =>
        goesOn(decision, count(report, replay(decision, line, candidate, now))),
      )
    } else {
      const launch = candidate.policy && firstCallLaunch(parsed, last)
      if (launch) count(report, replay(launch, JSON.stringify(launch), candidate))
      await runs.note(parsed)
    }
  }
  if (!last) throw holdsNoDecision(options.log)
  return report
}

function count(report: Report, result: Replay | undefined): Replay | undefined {
  if (!result) return undefined
  const [changed, uncertain] = [result.was !== result.would_be, result.uncertain.length > 0]
  report.replayed++
  report.changed += Number(changed)
  report.uncertain += Number(uncertain)
  const rules = new Set(result.would_be === 'allow' ? [] : result.reasons.map(({ rule }) => rule))
  for (const rule of rules) report.refusals[rule] = (report.refusals[rule] ?? 0) + 1
  if ((changed || uncertain) && report.decisions.length < MAX_LISTED) report.decisions.push(result)
  return result
}

/** Whether the rest of the run is replayed as if the action happened. A new question is taken to get a yes. */
function goesOn({ result }: LoggedDecision, replayed: Replay | undefined): boolean {
  return (
    replayed !== undefined &&
    (replayed.would_be === 'allow' || (replayed.would_be === 'ask' && (result.outcome === 'allow' || !result.approval)))
  )
}

/** A sub-agent with a token signed offline is launched by its first call, and that launch has no decision of its own. */
function firstCallLaunch(record: unknown, call: LoggedDecision | undefined): LoggedDecision | undefined {
  const delegation = valueAt(record, 'delegation')
  if (!call || valueAt(record, 'delegation_of') !== call.decision_id || !isObject(delegation)) return undefined
  const { via, agent, type, number, chain: links } = delegation
  if (via !== 'first-call' || !Array.isArray(links)) return undefined
  const chain = links.slice(0, -1)
  const { now, issuer, user, claims, run, instruction } = call.input
  const parent = { id: chain.at(-1)?.agent, type: chain.at(-1)?.type, depth: chain.length - 1, number: 0, age: 0 }
  const launch = { agent, type, number, task: links.at(-1)?.task }
  return {
    ...call,
    input: {
      kind: 'launch',
      now,
      issuer,
      user,
      claims,
      run,
      instruction,
      agent: parent,
      chain,
      launch,
      labels: call.input.labels,
      calls: call.input.calls,
      findings: [],
    },
    result: { outcome: 'allow', reasons: [] },
    masked: [],
    cut: [],
    erased: ['/input/agent/number', '/input/agent/age', '/input/findings'],
  }
}

async function* linesOf(options: LogOptions): AsyncGenerator<string> {
  const { lines } = await readLogs([options.log], { config: configPath(options) })
  for await (const batch of lines) for (const { bytes } of batch) yield bytes.toString()
}

function printReport({ revision, replayed, changed, uncertain, refusals, unreadable, decisions }: Report): void {
  const rows = decisions.map((it) => [
    it.decision_id,
    it.agent,
    it.action,
    `${it.was} -> ${it.would_be}`,
    [...new Set(it.reasons.map(({ rule }) => rule))].join(', '),
    it.uncertain.length > 0 ? `uncertain: ${it.uncertain.join('; ')}` : '',
  ])
  if (rows.length > 0) printTable([['DECISION', 'AGENT', 'ACTION', 'CHANGE', 'RULES', ''], ...rows])
  if (rows.length === MAX_LISTED) print(`Only the first ${MAX_LISTED} are listed.`)
  const byRule = Object.entries(refusals).map(([rule, times]) => `${oneLine(rule)} ${times}`)
  if (byRule.length > 0) print(`Refused or held, by rule: ${byRule.join(', ')}.`)
  const subject = revision === undefined ? 'The configuration' : `Revision ${oneLine(revision)}`
  print(`${subject} would change ${changed} of ${replayed} decisions. ${uncertain} uncertain.`)
  if (unreadable > 0) printError(`Passed over ${unreadable} lines that are not JSON records.`)
}
