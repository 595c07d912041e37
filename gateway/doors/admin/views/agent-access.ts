import type { Policies } from '../../../decide/policies.ts'
import type { Chain } from '../../../model/chain.ts'
import type { Grant } from '../../../model/grant.ts'
import type { AgentRow } from '../../../observe/shapes.ts'
import type { Effective } from '../../../policy/effective.ts'
import { prepareChain } from '../../../policy/stock-input.ts'
import type { AgentView } from '../../../runs/directory.ts'

export type Member = Pick<AgentView, 'path' | 'type' | 'grant' | 'self_grant' | 'calls' | 'own_calls' | 'narrowings'>

export interface SpentNarrowing {
  id: string
  grant: Grant
  lifted: boolean
  spent: number
}

/** `members` run from the root to the agent. */
export type AccessOf = (
  members: Member[],
) => Pick<AgentRow, 'access' | 'access_from' | 'claimed' | 'unstated' | 'budget'>

/** Asks the stock policy about the agents of one run. Most siblings are alike, and share one answer. */
export function agentAccess(policies: Pick<Policies, 'effective'>, all: SpentNarrowing[]): AccessOf {
  const answers = new Map<string, Effective>()
  return (members) => {
    const narrowings = all.filter(({ id, lifted }) => !lifted || members.some((it) => it.narrowings.includes(id)))
    const chain = members.map(({ type, grant, self_grant }) => ({ agent: '', exp: 0, type, grant, self_grant }))
    const spent = Object.fromEntries([
      ...members.flatMap((it, i) => [
        [`grant:${i}`, it.calls],
        [`self_grant:${i}`, it.own_calls],
      ]),
      ...narrowings.map((it) => [`narrowing:${it.id}`, it.spent]),
    ])
    const key = JSON.stringify([chain, spent])
    const answer = answers.get(key) ?? policies.effective(prepareChain(chain as Chain), { run: { narrowings }, spent })
    answers.set(key, answer)
    const { ceiling, claimed, unstated, budget } = answer
    const access_from = ceiling?.source.replace(
      /^chain\[(\d+)\]\.(\w+)$/,
      (_, link, field) => `the ${field} of ${members[Number(link)]?.path.at(-1)}`,
    )
    return { access: ceiling?.access, access_from, claimed, unstated, budget }
  }
}
