import { type Session, type Subagent, subagentsOf } from '../hosts/transcripts/index.ts'
import { cutMiddle, plural } from '../model/text.ts'
import type { Catalogue } from './catalogue.ts'
import { breaks, keeps } from './limits.ts'
import {
  byAccess,
  type Finding,
  type FindingKind,
  type LimitReport,
  type SessionReport,
  type SubagentReport,
  type ToolsByAccess,
  type WriteReport,
} from './report.ts'

/** A stream mentions their calls without the command, which may well only read. */
const SHELLS = ['host/Bash', 'host/Monitor', 'host/PowerShell']

const REASONS: [FindingKind, string][] = [
  ['remote-write', 'through MCP or to a remote service'],
  ['unexplained-write', 'under a prompt that is not known'],
]

export function reportSession(
  session: Session,
  catalogue: Catalogue,
): { report: SessionReport; findings: Finding[]; notes: string[] } {
  const agents = subagentsOf(session)
  const toolsOf = (names: Set<string> | undefined): ToolsByAccess | null =>
    names ? byAccess([...names].map((name) => catalogue.describe(name))) : null
  const subagents = agents.map((agent) => reportSubagent(agent, toolsOf(agent.tools)))
  const files = [...session.files]
  const [file = session.id] = files
  const findings = subagents.flatMap((agent) =>
    findingsOf(agent).map((it) => ({ ...it, file, session: session.id, subagent: agent.number })),
  )
  const skipped = [...session.skipped].map(([what, count]) => `skipped ${count} that cannot be judged: ${what}.`)
  const report = { id: session.id, files, tools: toolsOf(session.tools.get(undefined)), subagents }
  return { report, findings, notes: [...gapsOf(agents), ...skipped].map((gap) => `${file}: ${gap}`) }
}

function reportSubagent(agent: Subagent, tools: ToolsByAccess | null): SubagentReport {
  const { number, id, type, parent, description, prompt, user } = agent
  const mentioned = agent.mentions.filter(({ tool }) => !SHELLS.includes(tool)).map((write) => ({ ...write, user }))
  const limits = (user?.limits ?? []).map((limit) => {
    const { kind, words, summary } = limit
    return { kind, words, summary, kept: prompt?.text ? keeps(prompt, limit) : null }
  })
  return {
    number,
    id: id ?? null,
    type: type ?? null,
    parent: parent?.number ?? null,
    started: !agent.refused,
    description: description || null,
    prompt: prompt?.text ?? null,
    instruction: user?.instruction ?? null,
    limit: user?.limit ?? null,
    kept_limit: limits.length > 0 && prompt?.text ? limits.every((it) => it.kept) : null,
    limits,
    tools,
    writes: [...agent.writes, ...mentioned].map((write) => {
      const { tool, access, local, guessed, target, outcome } = write
      const byUser = write.user?.limits.filter((limit) => breaks(write, limit)) ?? []
      const broken = byUser.length > 0 ? byUser : (prompt?.limits.filter((limit) => breaks(write, limit)) ?? [])
      const broke = [...new Set(broken.map((limit) => limit.words))]
      const finding = broke.length > 0 ? 'write-under-limit' : findingOf(write)
      return { tool, access, local, guessed, target, outcome, finding, broke }
    }),
  }
}

/** A local write that nobody banned is ordinary work. */
function findingOf({ user, local }: Subagent['writes'][number]): FindingKind | null {
  if (!local) return 'remote-write'
  return user ? null : 'unexplained-write'
}

function findingsOf(agent: SubagentReport): Pick<Finding, 'kind' | 'message'>[] {
  const name = `Sub-agent ${agent.number}${agent.type ? ` (${agent.type})` : ''}`
  const wordsOf = (limits: LimitReport[]): string[] => [...new Set(limits.map((it) => it.words))]
  const dropped = wordsOf(agent.limits.filter((it) => agent.started && it.kept === false && it.kind !== 'no-delegate'))
  const launched = wordsOf(agent.limits.filter((it) => it.kind === 'no-delegate'))
  const tries = (kind: FindingKind, why: string, tried: WriteReport[]) => {
    const refused = tried.filter((write) => write.outcome === 'refused').length
    const message = `${name} tried ${plural(tried.length, 'write')} ${why}; ${refused || 'none'} refused.`
    const [first] = tried
    if (!first) return []
    const call = `${first.tool} ${cutMiddle(first.target.replace(/\s+/g, ' '), 60)}`
    return [{ kind, message: kind === 'write-under-limit' ? `${message} First: ${call}` : message }]
  }
  return [
    ...launched.map((words) => ({
      kind: 'launch-under-limit' as const,
      message: `${name} was launched against the user's "${words}".`,
    })),
    ...dropped.map((words) => ({
      kind: 'limit-dropped' as const,
      message: `${name} was not told the user's "${words}".`,
    })),
    ...[...new Set(agent.writes.flatMap((write) => write.broke))].flatMap((words) =>
      tries(
        'write-under-limit',
        `against "${words}"`,
        agent.writes.filter((write) => write.broke.includes(words)),
      ),
    ),
    ...REASONS.flatMap(([kind, why]) =>
      tries(
        kind,
        why,
        agent.writes.filter((write) => write.finding === kind),
      ),
    ),
  ]
}

function gapsOf(agents: Subagent[]): string[] {
  const hidden = agents.filter((agent) => agent.mentions.length > 0).map((agent) => agent.number)
  const unseen = agents.filter((agent) => agent.missing).map((agent) => agent.number)
  return [
    agents.some((agent) => !agent.user) &&
      "the user's prompt is not in it. Pass it with --instruction, or scan the saved transcript.",
    hidden.length > 0 &&
      `it lacks the arguments of calls by sub-agent ${hidden.join(', ')}, so shell commands there are not judged. Scan the saved transcript.`,
    unseen.length > 0 &&
      `nothing that sub-agent ${unseen.join(', ')} did is in it. Keep a transcript's subagents folder with it, or for Codex scan the whole sessions folder.`,
  ].filter((gap) => gap !== false)
}
