import { isObject, tryParse, valueAt } from '../../json/value.ts'
import { RemitError } from '../../model/errors.ts'
import { loadOnce } from '../../policy/operator/source.ts'
import { readLogs } from '../log/files.ts'
import { oneLine, print, printError, printJson } from '../output.ts'
import { printTable } from '../table.ts'
import { type Candidate, type LoggedDecision, type Replay, recordSchema, replay } from './replay.ts'
import { candidateSettings, configPath, type PolicyOptions } from './settings.ts'

interface LogOptions extends PolicyOptions {
  log: string
  policy?: string
}

interface Report {
  revision: string
  /** Decisions in which the operator's Rego has a say. */
  replayed: number
  changed: number
  uncertain: number
  /** Lines that are not records, such as a last one cut short. */
  unreadable: number
  /** Those that change, or might. */
  decisions: Replay[]
}

const MAX_LISTED = 10_000

export async function evaluateLog(tool: string | undefined, options: LogOptions): Promise<void> {
  if (tool !== undefined) {
    throw new RemitError('invalid-usage', `--log takes no tool. To try a folder or bundle, use --policy ${tool}`)
  }
  const report = await replayLog(options, await loadOnce(candidateSettings(options.policy, options)))
  if (options.json) printJson(report)
  else printReport(report)
}

async function replayLog(options: LogOptions, candidate: Candidate): Promise<Report> {
  const { revision } = candidate.policy
  const report: Report = { revision, replayed: 0, changed: 0, uncertain: 0, unreadable: 0, decisions: [] }
  let last: LoggedDecision | undefined
  for await (const line of linesOf(options)) {
    const parsed = tryParse(line)
    const decision = recordSchema.safeParse(parsed).data
    last = decision ?? last
    const record = decision ?? firstCallLaunch(parsed, last)
    if (!isObject(parsed)) report.unreadable++
    const result = record && replay(record, decision ? line : JSON.stringify(record), candidate)
    if (!result) continue
    const [changed, uncertain] = [result.was !== result.would_be, result.uncertain.length > 0]
    report.replayed++
    report.changed += Number(changed)
    report.uncertain += Number(uncertain)
    if ((changed || uncertain) && report.decisions.length < MAX_LISTED) report.decisions.push(result)
  }
  if (!last)
    throw new RemitError(
      'invalid-usage',
      `${options.log} holds no decision. Give the file that decision_log.file names.`,
    )
  return report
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
    input: { kind: 'launch', now, issuer, user, claims, run, instruction, agent: parent, chain, launch, findings: [] },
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

function printReport({ revision, replayed, changed, uncertain, unreadable, decisions }: Report): void {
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
  print(`Revision ${oneLine(revision)} would change ${changed} of ${replayed} decisions. ${uncertain} uncertain.`)
  if (unreadable > 0) printError(`Passed over ${unreadable} lines that are not JSON records.`)
}
