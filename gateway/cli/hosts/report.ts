// What each agent did and was refused, from the decision log.
import { createReadStream, statSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { actionOf, clipText, gistOf, isAttributed } from '../../audit/entry.ts'
import type { DecisionRecord } from '../../audit/records.ts'
import { isObject, tryParse } from '../../json/value.ts'
import type { Link } from '../../model/chain.ts'
import { oneLine } from '../output.ts'

interface AgentReport {
  run: string
  path: string[]
  type?: string
  task?: string
  /** Calls, by tool. */
  allowed: Record<string, number>
  stopped: { outcome: string; action: string; gist: string; rules: string[] }[]
}

export interface Report {
  log: string
  /** No event came, so nothing that the host did was checked. */
  hooks_silent: boolean
  read_only: boolean
  agents: AgentReport[]
  troubles?: string[]
}

const SHOWN_PER_AGENT = 10
const WORDS: Record<string, string> = { deny: 'refused', ask: 'asked  ', observed: 'observed' }

export async function readReport(log: string, start: number): Promise<Report> {
  const agents = new Map<string, AgentReport>()
  const agentOf = (run: string, chain: Link[]): AgentReport => {
    const path = chain.map((link) => link.agent)
    const key = JSON.stringify([run, ...path]).slice(0, -1)
    const { type, task } = chain.at(-1) ?? {}
    const agent = agents.get(key) ?? { run, path, type, task, allowed: {}, stopped: [] }
    agents.set(key, agent)
    return agent
  }
  const report = { log, hooks_silent: true, read_only: false }
  const lines = statSync(log, { throwIfNoEntry: false })?.isFile()
    ? createInterface(createReadStream(log, { start }))
    : []
  for await (const line of lines) {
    const parsed = tryParse(line)
    if (!isObject(parsed) || !parsed.decision_id) continue
    const record = parsed as unknown as DecisionRecord
    const input = record.input
    if (!isAttributed(input)) continue
    report.hooks_silent &&= !input.host
    report.read_only ||= input.control?.narrow !== undefined
    const { outcome, reasons } = record.result
    if (outcome === 'allow' && !input.tool && !input.launch && !input.resource) continue
    // That only tells a client to open a new session and send it again.
    if (reasons[0]?.rule === 'unknown-session') continue
    const agent = agentOf(input.run, input.chain)
    const action = input.launch ? `launch ${input.launch.type}` : actionOf(input).replace(/^host\//, '')
    const rules = [...new Set(reasons.map(({ rule }) => rule))]
    if (outcome === 'allow')
      agent.allowed[action] = (Object.hasOwn(agent.allowed, action) ? (agent.allowed[action] ?? 0) : 0) + 1
    else agent.stopped.push({ outcome: record.enforced ? outcome : 'observed', action, gist: gistOf(input), rules })
  }
  // By key, which puts each agent before its children.
  return { ...report, agents: [...agents].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, agent]) => agent) }
}

export function formatReport({ log, hooks_silent, read_only, agents, troubles = [] }: Report): string {
  const lines = [read_only ? 'Remit: the session was held to read-only.' : 'Remit:', ...agents.flatMap(linesOf)]
  if (hooks_silent) lines.push('  No hook event arrived. If the host ran any built-in tool, it was not checked.')
  else if (agents.length === 0) lines.push('  No tool was called.')
  return ['', ...[...lines, ...troubles.map((it) => `  ${it}`), `Decision log: ${log}`].map(oneLine)].join('\n')
}

function linesOf({ run, path, type, task, allowed, stopped }: AgentReport): string[] {
  const indent = '  '.repeat(path.length)
  const name = run ? [type, path.at(-1), task && `"${clipText(task, 60)}"`].filter(Boolean).join(' ') : 'unattributed'
  const did = Object.entries(allowed).map(([action, count]) => (count > 1 ? `${action} ×${count}` : action))
  const more = stopped.length - SHOWN_PER_AGENT
  return [
    indent + name,
    ...(did.length > 0 ? [`${indent}  allowed ${did.join(', ')}`] : []),
    ...stopped
      .slice(0, SHOWN_PER_AGENT)
      .map((it) => `${indent}  ${WORDS[it.outcome]} ${it.action} (${clipText(it.gist, 70)}) [${it.rules.join(', ')}]`),
    ...(more > 0 ? [`${indent}  and ${more} more`] : []),
  ]
}
