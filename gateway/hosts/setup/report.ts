// What each agent did and was refused, from the decision log.

import { createReadStream, statSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { describeAction, gistOf, isAttributed } from '../../audit/entry.ts'
import type { DecisionRecord } from '../../audit/records.ts'
import { isObject, tryParse } from '../../json/value.ts'
import type { Link } from '../../model/chain.ts'
import type { Grant } from '../../model/grant.ts'
import { HttpClient } from '../../outbound/client.ts'
import type { RunSummary } from '../../runs/directory.ts'
import { type RunIdentity, runId } from '../../runs/records.ts'

export interface AgentReport {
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
  /** The last session ended under a limit to `read`. */
  read_only: boolean
  /** The narrowings of the last session, in the user's words where they came from those. */
  limits: { words?: string; grant: Grant; lifted: boolean }[]
  /** The host's id for the last session. `forked` means that it was split off another, `from`, as for the background. */
  session?: { id: string; forked: boolean; from?: string }
  agents: AgentReport[]
  troubles?: string[]
}

const RUN_BOUNDS = { timeoutMs: 30_000, maxBytes: 64 * 1024 * 1024 }

/** `gateway` must still be running, since a resumed session's limits are in its store and not in this log. */
export async function readReport(
  log: string,
  start: number,
  gateway: { adminUrl: string; adminToken: string },
): Promise<Report> {
  const agents = new Map<string, AgentReport>()
  const agentOf = (run: string, chain: Link[]): AgentReport => {
    const path = chain.map((link) => link.agent)
    const key = JSON.stringify([run, ...path]).slice(0, -1)
    const { type, task } = chain.at(-1) ?? {}
    const agent = agents.get(key) ?? { run, path, type, task, allowed: {}, stopped: [] }
    agents.set(key, agent)
    return agent
  }
  const report = { log, hooks_silent: true }
  const forks = new Map<string, string | undefined>()
  let last: RunIdentity | undefined
  // The two sessions that were heard from most recently.
  let earlier: RunIdentity | undefined
  let latest: RunIdentity | undefined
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
    if (input.host && (input.control || !last)) last = input
    // A fork's first records, of the limits that it inherits, come before the one that says what it is.
    if (input.host && input.run !== latest?.run) [earlier, latest] = [latest, input]
    if (last && input.method?.endsWith(' forked')) forks.set(input.run, earlier?.run)
    const { outcome, reasons } = record.result
    if (outcome === 'allow' && !input.tool && !input.launch && !input.resource) continue
    // That only tells a client to open a new session and send it again.
    if (reasons[0]?.rule === 'unknown-session') continue
    const agent = agentOf(input.run, input.chain)
    const action = input.launch ? `launch ${input.launch.type}` : describeAction(input).replace(/^host\//, '')
    const rules = [...new Set(reasons.map(({ rule }) => rule))]
    if (outcome === 'allow')
      agent.allowed[action] = (Object.hasOwn(agent.allowed, action) ? (agent.allowed[action] ?? 0) : 0) + 1
    else agent.stopped.push({ outcome: record.enforced ? outcome : 'observed', action, gist: gistOf(input), rules })
  }
  const limits = last ? await limitsOf(last, gateway) : []
  const read_only = limits.some(({ grant, lifted }) => grant.access === 'read' && !lifted)
  const session = last && { id: last.run, forked: forks.has(last.run), from: forks.get(last.run) }
  // By key, which puts each agent before its children.
  return {
    ...report,
    read_only,
    limits,
    session,
    agents: [...agents].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, agent]) => agent),
  }
}

async function limitsOf(
  run: RunIdentity,
  { adminUrl, adminToken }: Parameters<typeof readReport>[2],
): Promise<Report['limits']> {
  const headers = { authorization: `Bearer ${adminToken}` }
  const answer = await new HttpClient({ direct: true })
    .request(`${adminUrl}/admin/v1/runs/${runId(run)}`, { headers, ...RUN_BOUNDS })
    .then(({ body }) => tryParse(body.toString()) as { run?: RunSummary } | undefined)
    .catch(() => undefined)
  return (answer?.run?.narrowings ?? []).map(({ words, grant, lifted_at }) => ({
    words,
    grant,
    lifted: Boolean(lifted_at),
  }))
}
