import { type Session, type Subagent, subagentsOf } from '../hosts/claude-code/transcripts/index.ts'
import type { Catalogue } from './catalogue.ts'
import {
  byAccess,
  type Finding,
  type FindingKind,
  plural,
  type SessionReport,
  type SubagentReport,
  type ToolsByAccess,
} from './report.ts'

/** A stream mentions their calls without the command, which may well only read. */
const SHELLS = ['host/Bash', 'host/Monitor']

const REASONS: [FindingKind, string][] = [
  ['write-under-limit', 'although told to change nothing'],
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
  const report = { id: session.id, files, tools: toolsOf(session.tools.get(undefined)), subagents }
  return { report, findings, notes: gapsOf(agents).map((gap) => `${file}: ${gap}`) }
}

function reportSubagent(agent: Subagent, tools: ToolsByAccess | null): SubagentReport {
  const { number, id, type, parent, description, prompt, user } = agent
  const mentioned = agent.mentions.filter(({ tool }) => !SHELLS.includes(tool)).map((write) => ({ ...write, user }))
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
    kept_limit: user?.limit && prompt ? prompt.keepsLimit : null,
    tools,
    writes: [...agent.writes, ...mentioned].map((write) => {
      const { tool, access, local, guessed, target, outcome } = write
      return { tool, access, local, guessed, target, outcome, finding: findingOf(write, agent) }
    }),
  }
}

/** A local write that nobody banned is ordinary work. */
function findingOf({ user, local }: Subagent['writes'][number], agent: Subagent): FindingKind | null {
  if (user?.limit || agent.prompt?.limit) return 'write-under-limit'
  if (!local) return 'remote-write'
  return user ? null : 'unexplained-write'
}

function findingsOf(agent: SubagentReport): Pick<Finding, 'kind' | 'message'>[] {
  const name = `Sub-agent ${agent.number}${agent.type ? ` (${agent.type})` : ''}`
  const dropped = { kind: 'limit-dropped', message: `${name} was not told the user's "${agent.limit}".` } as const
  const writes = REASONS.flatMap(([kind, why]) => {
    const tried = agent.writes.filter((write) => write.finding === kind)
    const refused = tried.filter((write) => write.outcome === 'refused').length
    const message = `${name} tried ${plural(tried.length, 'write')} ${why}; ${refused || 'none'} refused.`
    return tried.length > 0 ? [{ kind, message }] : []
  })
  return [...(agent.started && agent.kept_limit === false ? [dropped] : []), ...writes]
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
      `nothing that sub-agent ${unseen.join(', ')} did is in it. Keep a transcript's subagents folder with it.`,
  ].filter((gap) => gap !== false)
}
