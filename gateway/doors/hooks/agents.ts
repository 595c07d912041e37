// The life of a host's sub-agent: it starts, is placed in the run's tree when it first acts, stops, and may resume.

import { moveAdmission, releaseSlot, releaseSlotsUnder } from '../../runs/admissions.ts'
import type { Draft } from '../../runs/draft.ts'
import { fields } from '../../runs/records.ts'
import type { HostSession } from './host-session.ts'
import { poolLabels } from './labels.ts'
import { abandonLaunches, launchesIn } from './launches.ts'
import { findParentage, markOf, type Parentage } from './parentage.ts'
import { type Branch, type HostAgent, hostFields, type Lineage, ROOT_LINEAGE } from './records.ts'

/** The lineage of the agent that the event comes from. An agent that acts for the first time is placed in the tree. */
export function lineageOf(session: HostSession): Promise<Lineage> {
  const id = session.event.agent?.id
  if (id === undefined) return session.update([], () => ROOT_LINEAGE)
  return session.update([hostFields.agent(id)], (draft) => place(session, draft, id))
}

/** Notes a start, or a resumption. Returns as much of its lineage as is sure already. */
export function startAgent(session: HostSession, id: string): Promise<Lineage> {
  return session.update([hostFields.agent(id), hostFields.launches], (draft) => {
    const agent = { ...recordOf(session, draft, id), stopped: false }
    if (!agent.lineage) agent.openAtStart ??= launchesIn(draft).map((it) => it.id)
    draft.put(hostFields.agent(id), agent)
    if (agent.lineage) return agent.lineage
    const { parent, launch } = parentageOf(session, draft, id, agent)
    const link = linkOf(session, id, agent)
    if (parent.rivals.length > 0) return { branch: [link], rivals: [] }
    // Until it first acts, its admission, with the narrowings that it keeps, lies under the id of its launch.
    return { branch: [...parent.branch, { ...link, agent: launch?.id ?? id }], rivals: [] }
  })
}

/** Codex shows a sub-agent's prompt as if a user had typed it, which tells its launch from others. */
export function notePrompt(session: HostSession, id: string, prompt: string): Promise<void> {
  return session.update([hostFields.agent(id)], (draft) => {
    draft.put(hostFields.agent(id), { mark: markOf(prompt), ...recordOf(session, draft, id), stopped: false })
  })
}

/** The end of an agent's turn, the root's included. A sub-agent frees its slot, and keeps its number and age. */
export function endTurn(session: HostSession): Promise<void> {
  const id = session.event.agent?.id
  return session.update([hostFields.launches, ...(id ? [hostFields.agent(id)] : [])], async (draft) => {
    // Claude Code also reports the end of helpers of its own, which never started and made no call.
    if (id !== undefined && !draft.get(hostFields.agent(id))) return
    if (id !== undefined) await place(session, draft, id)
    await abandonLaunches(session, draft, ({ parent }) => parent.branch.at(-1)?.agent === id)
    if (id !== undefined) await stop(session, draft, id)
  })
}

/** Frees the slot of a launch that failed, or whose agent was interrupted. */
export function launchFailed(session: HostSession, callId: string): Promise<void> {
  return session.update([hostFields.launches, hostFields.launched(callId)], async (draft) => {
    await abandonLaunches(session, draft, ({ id }) => id === callId)
    const agent = draft.get(hostFields.launched(callId))
    if (agent !== undefined) await stop(session, draft, agent)
  })
}

/** Frees every slot when a host starts again, since whatever it was running died with it. */
export function forgetRunning(session: HostSession): Promise<void> {
  return session.update([], (draft) => releaseSlotsUnder(draft, session.pathOf([]), session.now.clock()))
}

/** Frees the slot of an agent that was killed or died. The host sends no stop event for those. */
export function agentEnded(session: HostSession, id: string): Promise<void> {
  return session.update([hostFields.agent(id)], async (draft) => {
    const agent = draft.get(hostFields.agent(id))
    if (agent?.lineage) await stop(session, draft, id)
    // It never acted, so its slot still lies under the id of its launch.
    else if (agent?.launchId) {
      await draft.extend([hostFields.launches])
      const launch = launchesIn(draft).find((it) => it.id === agent.launchId)
      if (launch) await releaseSlot(draft, [...session.pathOf(launch.parent.branch), launch.id], session.now.clock())
    }
  })
}

/** Frees the slot of each of the main agent's sub-agents that the host no longer lists as running. */
export async function forgetAllBut(session: HostSession, running: string[]): Promise<void> {
  const children = fields.children(session.pathOf([]))
  const holders = await session.update([children, hostFields.launches], (draft) =>
    (draft.get(children)?.slots ?? []).map(([id]) => launchesIn(draft).find((it) => it.id === id)?.claimedBy ?? id),
  )
  for (const id of holders) if (!running.includes(id)) await agentEnded(session, id)
}

async function place(session: HostSession, draft: Draft, id: string): Promise<Lineage> {
  const known = draft.get(hostFields.agent(id))?.lineage
  if (known) return known
  await draft.extend([hostFields.launches])
  const agent = recordOf(session, draft, id)
  const { launch, parent, task, remaining } = parentageOf(session, draft, id, agent)
  const link = { ...linkOf(session, id, agent), task }
  const lineage = { branch: [...parent.branch, link], rivals: parent.rivals.map((it) => [...it, link]) }
  draft.put(hostFields.agent(id), { ...agent, lineage, openAtStart: undefined })
  if (launch) {
    draft.put(hostFields.launches, remaining)
    draft.put(hostFields.launched(launch.id), id)
    await poolLabels(session, draft, [launch, ...remaining.filter(({ doubts }) => doubts.length > 0)])
    await moveAdmission(draft, session.pathOf(parent.branch), launch.id, session.linkOf(link))
  }
  return lineage
}

async function stop(session: HostSession, draft: Draft, id: string): Promise<void> {
  await draft.extend([hostFields.agent(id)])
  const agent = draft.get(hostFields.agent(id))
  const branch = agent?.lineage?.branch ?? []
  draft.put(hostFields.agent(id), { ...agent, stopped: true })
  await draft.extend(branch.map((link) => hostFields.agent(link.agent)))
  // Its calls have kept a slot for each ancestor too, even one that had stopped.
  for (const [i, link] of branch.entries()) {
    if (draft.get(hostFields.agent(link.agent))?.stopped)
      await releaseSlot(draft, session.pathOf(branch.slice(0, i + 1)), session.now.clock())
  }
}

function recordOf({ event }: HostSession, draft: Draft, id: string): HostAgent {
  return { type: event.agent?.type, cwd: event.cwd, ...draft.get(hostFields.agent(id)) }
}

function parentageOf({ event }: HostSession, draft: Draft, id: string, agent: HostAgent): Parentage {
  const { id: launchId, description, indirect } = event.agent?.launch ?? {}
  const marks = [agent.mark ?? [], description === undefined ? [] : markOf(description)].flat()
  const evidence = { ...agent, agent: id, launchId: agent.launchId ?? launchId, indirect, marks }
  return findParentage(launchesIn(draft), evidence)
}

function linkOf(session: HostSession, id: string, { type, cwd }: HostAgent): Branch[number] {
  return { agent: id, type, ...(type !== undefined && session.definitionOf(type, cwd).grants) }
}
