import type { Role, ToolCall, ToolResult } from '../../hosts/event.ts'
import { Refusal } from '../../http/refusal.ts'
import { MAX_CHAIN_LINKS, nameSchema } from '../../model/chain.ts'
import { type Decision, goesAhead } from '../../model/decision.ts'
import { cutMiddle } from '../../model/text.ts'
import { releaseSlot } from '../../runs/admissions.ts'
import type { Draft } from '../../runs/draft.ts'
import type { HostSession } from './host-session.ts'
import { markOf } from './parentage.ts'
import { hostFields, type Launch, type Lineage } from './records.ts'

/** A launch is open for the moment before its agent acts, so this is far above any fan-out. */
const MAX_OPEN_LAUNCHES = 500
/** Characters of a task that each record of the agent's calls repeats. The record of its launch has the whole task. */
const KEPT_TASK = 400

/** Admits the new agent under the call's id, since the host has not yet given it one of its own. */
export async function decideLaunch(
  session: HostSession,
  parent: Lineage,
  id: string,
  { type, task, description }: Role & { kind: 'launch' },
  { arguments: args, canAsk }: ToolCall,
): Promise<Decision> {
  const { now } = session
  if (!nameSchema.safeParse(type).success)
    throw new Refusal(200, 'invalid-request', "An agent's type has 1 to 256 characters.")
  if (parent.branch.length + 1 >= MAX_CHAIN_LINKS)
    throw new Refusal(200, 'too-deep', `A chain has at most ${MAX_CHAIN_LINKS} links.`)
  const marks = [task, description].flatMap((text) => (text === undefined ? [] : markOf(text)))
  const kept = task && cutMiddle(now.masker.text(task), KEPT_TASK)
  const { decision } = await session.admit(session.callerOf(parent), {
    ...session.origin,
    kind: 'launch',
    link: session.linkOf({ agent: id, type, task, ...session.definitionOf(type).grants }),
    context: Object.fromEntries(Object.entries(args.value).filter(([, value]) => value !== task)),
    request: args.json,
    hostPrompts: canAsk,
  })
  if (goesAhead(decision)) await openLaunch(session, { id, parent, type, task: kept, marks, doubts: [] })
  return decision
}

export async function openLaunch(session: HostSession, launch: Launch): Promise<void> {
  const opened = await session.update([hostFields.launches], (draft) => {
    const others = launchesIn(draft).filter(({ id }) => id !== launch.id)
    if (others.length < MAX_OPEN_LAUNCHES) draft.put(hostFields.launches, [...others, launch])
    return others.length < MAX_OPEN_LAUNCHES
  })
  if (opened) return
  throw new Refusal(200, 'limit-exceeded', `${MAX_OPEN_LAUNCHES} launches are waiting to start. Wait until some have.`)
}

/** Notes that a launching tool has returned, which may be before its agent starts or after it has finished. */
export function launchReturned(
  session: HostSession,
  { callId: id, startedAgent, startsNoMore }: ToolResult,
): Promise<void> {
  const agent = nameSchema.safeParse(startedAgent).data
  return session.update([hostFields.launches, ...(agent ? [hostFields.agent(agent)] : [])], (draft) => {
    const launches = launchesIn(draft)
    const launch = launches.find((it) => it.id === id)
    if (!launch) return
    const record = agent === undefined ? undefined : draft.get(hostFields.agent(agent))
    const awaited = agent !== undefined && !record?.lineage
    if (awaited) draft.put(hostFields.agent(agent), { ...record, launchId: id })
    Object.assign(launch, { started: true, claimedBy: awaited ? agent : undefined })
    const over = startsNoMore && !awaited
    draft.put(hostFields.launches, over ? launches.filter((it) => it !== launch) : launches)
  })
}

/** Closes launches that never happened, such as one that the user declined. Their numbers stay taken. */
export async function abandonLaunches(
  session: HostSession,
  draft: Draft,
  which: (it: Launch) => boolean,
): Promise<void> {
  const launches = launchesIn(draft)
  const abandoned = launches.filter((it) => !it.started && which(it))
  if (abandoned.length === 0) return
  for (const { id, parent } of abandoned)
    await releaseSlot(draft, [...session.pathOf(parent.branch), id], session.now.clock())
  // One that could not be told from another may still be owed an agent.
  draft.put(
    hostFields.launches,
    launches.filter((it) => !abandoned.includes(it) || it.doubts.length > 1),
  )
}

export function launchesIn(draft: Draft): Launch[] {
  return draft.get(hostFields.launches) ?? []
}
