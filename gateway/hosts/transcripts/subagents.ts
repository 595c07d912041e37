import type { Launch, Prompt, Session, Traces, Write } from './session.ts'
import type { Moment, Standing } from './user-words.ts'

/** A sub-agent, put together from its launch and its own records. Either may be missing. */
export interface Subagent {
  /** From 1, in order of launch. */
  number: number
  /** Claude Code's id for it. */
  id?: string
  type?: string
  description?: string
  parent?: Subagent
  /** Its launch was refused. */
  refused?: boolean
  prompt?: Prompt
  /** What the user had said when it was launched. */
  user?: Standing
  /** The tools that it was given, where they were recorded. */
  tools?: Set<string>
  writes: (Write & { user?: Standing })[]
  /** Calls that the stream mentions without their arguments. They are not among `writes`. */
  mentions: Write[]
  /** It started, and none of its own records was found. */
  missing?: boolean
}

export function subagentsOf(session: Session): Subagent[] {
  const launchOf = pairLaunches(session)
  const keyOf = (actor: string): string => launchOf.get(actor) ?? actor
  const agents = new Map<string, Subagent>()
  const agentOf = (actor: string, moment: Moment): Subagent => {
    const known = agents.get(keyOf(actor))
    const agent = known ?? { number: agents.size + 1, user: session.words.at(moment), writes: [], mentions: [] }
    agents.set(keyOf(actor), agent)
    return agent
  }
  for (const [call, launch] of session.launches) {
    const { type, description, prompt } = launch
    const refused = launch.outcome === 'refused'
    Object.assign(agentOf(call, launch), {
      type,
      description,
      prompt,
      refused,
      mentions: session.mentions.get(call) ?? [],
    })
  }
  for (const [actor, traces] of session.traces) merge(agentOf(actor, traces), traces, session.tools.get(actor))
  const seen = new Set([...[...session.traces.keys()].map(keyOf), ...session.mentions.keys()])
  for (const [id, call] of launchOf) Object.assign(agents.get(call) ?? {}, { id, missing: !seen.has(call) })
  for (const [call, launch] of session.launches) adopt(agentOf(call, launch), launch, agentOf)
  for (const write of session.writes.values()) {
    const agent = agentOf(write.by ?? '', write)
    agent.writes.push({ ...write, user: (write.time !== undefined && session.words.at(write)) || agent.user })
  }
  return [...agents.values()]
}

function merge(agent: Subagent, traces: Traces, tools: Set<string> | undefined): void {
  agent.type ??= traces.type
  agent.prompt ??= traces.prompt
  agent.tools ??= tools
  if (traces.hasCalls) agent.mentions = []
}

function adopt(agent: Subagent, launch: Launch, agentOf: (actor: string, moment: Moment) => Subagent): void {
  if (launch.by === undefined) return
  agent.parent = agentOf(launch.by, launch)
  if (launch.time === undefined) agent.user = agent.parent.user
}

/** An older version names the agent only in the launch's result. Where that never came, the prompt tells. */
function pairLaunches({ launchOf, launches, traces }: Session): Map<string, string> {
  const pairs = new Map(launchOf)
  const taken = new Set(pairs.values())
  const waiting = new Map<string, string[]>()
  for (const [call, { prompt }] of launches) {
    if (!taken.has(call)) waiting.set(prompt.text, [...(waiting.get(prompt.text) ?? []), call])
  }
  for (const [actor, { prompt }] of traces) {
    const call = prompt && !pairs.has(actor) && !launches.has(actor) ? waiting.get(prompt.text)?.shift() : undefined
    if (call) pairs.set(actor, call)
  }
  return pairs
}
