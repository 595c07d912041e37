import { clipText } from '../../../audit/entry.ts'
import type { Approval } from '../../../model/approval.ts'
import { historyKeyOf } from '../../../observe/history/item.ts'
import type { SeenAgent } from '../../../observe/history/reading.ts'
import type { AgentRow, Standing } from '../../../observe/shapes.ts'
import type { AgentView } from '../../../runs/directory.ts'
import type { AccessOf, Member } from './agent-access.ts'

export interface TreeSources {
  runId: string
  runStatus: Standing
  stored: AgentView[]
  seen: SeenAgent[]
  /** The agents with an open approval. Another gateway's history may be the only one that has seen them. */
  asking: Pick<Approval, 'agent' | 'type' | 'task'>[]
  accessOf: AccessOf
}

interface Node {
  path: string[]
  stored?: AgentView
  seen?: SeenAgent
  asked?: { type?: string; task?: string }
  children: Map<string, Node>
}

const MAX_TEXT = 300

/** The agents that the store admitted, and those that only the history knows because nothing of theirs was allowed. */
export function agentTree({ runId, runStatus, stored, seen, asking, accessOf }: TreeSources): AgentRow[] {
  const top: Node = { path: [], children: new Map() }
  for (const it of stored) nodeAt(top, it.path).stored = it
  for (const it of seen) nodeAt(top, it.about.path).seen = it
  for (const { agent, type, task } of asking) nodeAt(top, agent).asked = { type, task }

  const rows: AgentRow[] = []
  const visit = ({ path, stored, seen, asked, children }: Node, above: Member[], ended: boolean): void => {
    // An id that was ended before it did anything gets no row.
    if (stored && stored.started_at === undefined && !seen && !asked && children.size === 0) return
    const member = { path, calls: 0, own_calls: 0, narrowings: [], ...asked, ...seen?.about, ...stored }
    const members = [...above, member]
    const status = stored?.status ?? (ended ? 'ended' : 'unadmitted')
    rows.push({
      key: seen?.id ?? historyKeyOf(runId, path),
      path,
      type: member.type,
      task: member.task && clipText(member.task, MAX_TEXT),
      status,
      ...accessOf(members),
      grant: stored?.grant && clipText(JSON.stringify(stored.grant), MAX_TEXT),
      expires_at: stored?.expires_at && stored.expires_at * 1000,
      allowed: seen?.allowed ?? 0,
      denied: seen?.denied ?? 0,
      held: seen?.held ?? 0,
      revoked_by: stored?.revoked_by,
      labels: stored?.labels,
      quarantine: stored?.quarantine,
      recent: seen?.recent ?? '',
    })
    for (const child of children.values()) visit(child, members, status === 'ended')
  }
  for (const root of top.children.values()) visit(root, [], runStatus === 'ended')
  return rows
}

function nodeAt(top: Node, path: string[]): Node {
  return path.reduce((parent, id) => {
    const node = parent.children.get(id) ?? { path: [...parent.path, id], children: new Map() }
    parent.children.set(id, node)
    return node
  }, top)
}
