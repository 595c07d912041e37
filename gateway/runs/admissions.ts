// Changes to an agent's admission, which holds its number, its age and its concurrency slot.
import type { Link } from '../model/chain.ts'
import { termsOf } from './chain-fields.ts'
import type { Draft } from './draft.ts'
import { fields } from './records.ts'

/** Moves an admission from the id under which it was reserved to the agent that takes it, before that agent has acted. */
export async function moveAdmission(draft: Draft, parent: string[], reservedAs: string, link: Link): Promise<void> {
  const [from, to] = [
    [...parent, reservedAs],
    [...parent, link.agent],
  ]
  await draft.extend([fields.agent(from), fields.agent(to), fields.agentDescription(from), fields.children(parent)])
  const [reserved, own] = [draft.get(fields.agent(from)), draft.get(fields.agent(to))]
  if (!reserved?.admission || own?.admission) return
  const { type, grant, self_grant } = link
  // A link with no task may not be the one that the admission was reserved for.
  const task = link.task && draft.get(fields.agentDescription(from))?.task
  draft.put(fields.agent(from), undefined)
  draft.put(fields.agentDescription(from), undefined)
  // An end under either id stands.
  draft.put(fields.agent(to), { ...reserved, ...own, admission: { ...reserved.admission, terms: termsOf(link) } })
  draft.put(fields.agentDescription(to), { type, task, grant, self_grant })
  const children = draft.get(fields.children(parent))
  if (!children) return
  const slots = children.slots.map(([id, until]): [string, number] => [id === reservedAs ? link.agent : id, until])
  draft.put(fields.children(parent), { ...children, slots })
}

/** Lets a delegation expire now, which frees its slot. If the agent acts again it is renewed, with its number and age. */
export async function releaseSlot(draft: Draft, path: string[], now: number): Promise<void> {
  const siblings = fields.children(path.slice(0, -1))
  await draft.extend([fields.agent(path), siblings])
  const [record, children] = [draft.get(fields.agent(path)), draft.get(siblings)]
  if (!record?.admission) return
  const exp = Math.min(record.admission.exp, Math.floor(now / 1000))
  draft.put(fields.agent(path), { ...record, admission: { ...record.admission, exp } })
  if (children) draft.put(siblings, { ...children, slots: children.slots.filter(([id]) => id !== path.at(-1)) })
}

export async function releaseSlotsUnder(draft: Draft, parent: string[], now: number): Promise<void> {
  await draft.extend([fields.children(parent)])
  for (const [id] of draft.get(fields.children(parent))?.slots ?? []) await releaseSlot(draft, [...parent, id], now)
}
