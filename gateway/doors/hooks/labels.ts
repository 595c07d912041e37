// Where labels go in a host's session, which names its agents by ids of its own and does not always say who is who.
import type { Recipient } from '../../model/action.ts'
import { type HeldLabel, joinLabels } from '../../model/labels.ts'
import type { Draft } from '../../runs/draft.ts'
import { giveLabels, giveLabelsToAll } from '../../runs/labels.ts'
import { fields } from '../../runs/records.ts'
import type { HostSession } from './host-session.ts'
import { hostFields, type Launch } from './records.ts'

/** What Claude Code and Codex call the main agent in a message. */
const MAIN = ['main', '/root']

/** The agents that a message to this id may reach. A name that the gateway has not seen may mean any of them. */
export async function recipientOf(session: HostSession, to: string | undefined): Promise<Recipient> {
  if (to === undefined) return {}
  const id = to.slice(0, 256)
  return session.update([hostFields.agent(id), hostFields.launches], (draft) => {
    const { type, lineage, launchId, openAtStart } = draft.get(hostFields.agent(id)) ?? {}
    if (lineage) return { type, paths: [lineage.branch, ...lineage.rivals].map((it) => session.pathOf(it)) }
    // Until it first acts it lies under the id of its launch, and it may be moved before the message is decided.
    const paths = (draft.get(hostFields.launches) ?? [])
      .filter((it) => (launchId ? it.id === launchId : openAtStart?.includes(it.id)))
      .flatMap((it) => [it.id, id].map((last) => [...session.pathOf(it.parent.branch), last]))
    if (paths.length > 0) return { type, paths }
    return { type, paths: MAIN.includes(id) ? [session.pathOf([])] : undefined }
  })
}

/** Launches that cannot be told apart each take the labels of all, since an agent may be matched with the wrong one. */
export async function poolLabels(session: HostSession, draft: Draft, launches: Launch[]): Promise<void> {
  if (launches.length < 2) return
  const paths = launches.map((it) => [...session.pathOf(it.parent.branch), it.id])
  await draft.extend(paths.map(fields.agent))
  const labels = paths.reduce<readonly HeldLabel[]>(
    (all, it) => joinLabels(all, draft.get(fields.agent(it))?.labels),
    [],
  )
  for (const path of paths) await giveLabels(draft, path, labels)
}

/** A fork begins with the conversation of the session that it came from. `makeKnown` makes the new run known. */
export async function inheritLabels(
  session: HostSession,
  from: string[],
  makeKnown: () => Promise<void>,
): Promise<void> {
  const { runs } = session.now
  const root = fields.agent(session.pathOf([]))
  const read = (id: string): Promise<HeldLabel[]> =>
    runs.edit(id, [root], (draft, run) => [...(draft.get(root)?.labels ?? []), ...(run.labels ?? [])])
  const labels = joinLabels([], (await Promise.all(from.map(read))).flat())
  if (labels.length === 0) return
  await makeKnown()
  await runs.edit(session.runId, [], (draft) => giveLabelsToAll(draft, labels))
}
