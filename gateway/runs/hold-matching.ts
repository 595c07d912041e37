// Which of a run's open approvals answers a held action.
import type { Hold } from './holds.ts'
import { fields } from './records.ts'
import type { RunState } from './run-state.ts'

/** Digests of who asks and of exactly what, with the rules that hold it. */
export type HoldRequest = Required<Pick<Hold, 'agent' | 'action' | 'siblingAction' | 'asker' | 'rules'>> & {
  parent: string[]
  /** Names this call, so that an approval which it uses can be given back. */
  use: string
}

/** A person who approved one rule has not seen what a later policy asks about. */
export function covers(hold: Hold, rules: string[]): boolean {
  return rules.every((rule) => hold.rules.includes(rule))
}

/** A denial comes before an approval, and an answer to this very call before one for the whole agent. */
export function bestHold(own: Hold[], inherited: Hold[], { action, rules }: HoldRequest): Hold | undefined {
  const exact = [...own.filter((it) => it.action === action), ...inherited]
  const usable = exact.filter((it) => covers(it, rules))
  const standing = own.filter((it) => it.scope === 'agent' && covers(it, rules))
  return (
    [...exact, ...standing].find((it) => it.status === 'denied') ??
    [...usable, ...standing].find((it) => it.status === 'approved') ??
    usable[0]
  )
}

/** The holds on the same call of siblings that have finished or expired. One that still runs keeps its own. */
export async function inheritedHolds(live: Hold[], request: HoldRequest, { draft, now }: RunState): Promise<Hold[]> {
  const alike = live.filter((it) => it.siblingAction === request.siblingAction && it.agent !== request.agent)
  const fieldOf = ({ asker }: Hold) => fields.agent([...request.parent, asker?.id ?? ''])
  await draft.extend(alike.map(fieldOf))
  return alike.filter((hold) => {
    const { endedAt, finished, admission } = draft.get(fieldOf(hold)) ?? {}
    return endedAt ? finished : Math.max(admission?.exp ?? 0, hold.asker?.exp ?? Infinity) * 1000 <= now
  })
}
