// Hosts do not say which launch made an agent. This weighs what evidence there is.
import { hash } from 'node:crypto'
import { isSameType } from '../../hosts/event.ts'
import { type Branch, type Launch, type Lineage, ROOT_LINEAGE } from './records.ts'

export interface Evidence {
  agent: string
  type?: string
  launchId?: string
  /** The host says that no launch made it. */
  indirect?: boolean
  marks: string[]
  /** The launches that were open when it started. */
  openAtStart?: string[]
}

export interface Parentage {
  /** The launch whose number it takes. */
  launch?: Launch
  /** Its likeliest parent, with the other candidates. */
  parent: Lineage
  /** Only if every candidate gave the same. */
  task?: string
  /** The launches that are still open after this one is matched. */
  remaining: Launch[]
}

export function markOf(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, 16)
}

export function findParentage(launches: Launch[], evidence: Evidence): Parentage {
  const named = launches.find(({ id }) => id === evidence.launchId)
  const candidates = named ? [named] : candidatesFor(launches, evidence)
  // The deepest, so that limits on depth bind too.
  const [chosen] = candidates.toSorted(
    (a, b) => Number(a.indirect ?? 0) - Number(b.indirect ?? 0) || b.parent.branch.length - a.parent.branch.length,
  )
  if (!chosen) return { parent: ROOT_LINEAGE, remaining: launches }
  const { branch } = chosen.parent
  const possible = distinct(
    candidates.flatMap(({ parent, doubts }) => [parent.branch, ...parent.rivals, ...(named ? [] : doubts)]),
  )
  const parent = { branch, rivals: possible.filter((it) => keyOf(it) !== keyOf(branch)) }
  const sure = named || candidates.every(({ task, doubts }) => task === chosen.task && doubts.length === 0)
  if (chosen.indirect) return { parent, remaining: launches }
  // If the guess is wrong, the chosen launch's own agent will take one of the others.
  const remaining = launches
    .filter((it) => it !== chosen)
    .map((it) => (candidates.includes(it) ? { ...it, doubts: possible } : it))
  return { launch: chosen, parent, task: sure ? chosen.task : undefined, remaining }
}

function candidatesFor(launches: Launch[], { agent, type, indirect, marks, openAtStart }: Evidence): Launch[] {
  const free = launches.filter(({ claimedBy }) => claimedBy === undefined || claimedBy === agent)
  if (indirect) return free.filter((it) => it.indirect)
  const earlier = free.filter(({ id }) => openAtStart?.includes(id) ?? true)
  const alike = preferring(earlier, (it) => it.indirect === true || isSameType(it.type, type))
  const marked = preferring(alike, (it) => it.marks.some((mark) => marks.includes(mark)))
  // One that is left over from a guess stands for whichever launch was taken in its place, so nothing rules it out.
  return [...new Set([...marked, ...launches.filter(({ doubts }) => doubts.length > 0)])]
}

function preferring(launches: Launch[], fits: (launch: Launch) => boolean): Launch[] {
  return launches.some(fits) ? launches.filter(fits) : launches
}

function distinct(branches: Branch[]): Branch[] {
  return [...new Map(branches.map((branch) => [keyOf(branch), branch])).values()]
}

function keyOf(branch: Branch): string {
  return JSON.stringify(branch.map(({ agent }) => agent))
}
