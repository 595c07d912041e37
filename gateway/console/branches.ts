import type { AgentRow } from '../observe/shapes.ts'

/** What is drawn in one column to the left of an agent. */
export type Guide = 'blank' | 'trunk' | 'fork' | 'last'

export interface Branch {
  agent: AgentRow
  guides: Guide[]
  /** The next row is its child. */
  parent: boolean
}

/** The agents that pass `keep`, with their ancestors. Going from the bottom up shows who has a sibling below. */
export function branchesOf(agents: AgentRow[], keep: (agent: AgentRow) => boolean): Branch[] {
  const branches: Branch[] = []
  let continues: boolean[] = []
  let depthBelow = 0
  for (const agent of agents.toReversed()) {
    const depth = agent.path.length - 1
    const parent = depth < depthBelow
    if (!parent && !keep(agent)) continue
    const guides = agent.path.slice(1).map((_, i): Guide => {
      if (i + 1 < depth) return continues[i + 1] ? 'trunk' : 'blank'
      return continues[depth] ? 'fork' : 'last'
    })
    continues = continues.slice(0, depth)
    continues[depth] = true
    depthBelow = depth
    branches.push({ agent, guides, parent })
  }
  return branches.reverse()
}

export function descendantsOf(agents: AgentRow[], { path }: AgentRow): number {
  return agents.filter((it) => it.path.length > path.length && path.every((id, i) => it.path[i] === id)).length
}
