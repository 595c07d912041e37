// How an upstream's tools differ from their pins, and how that is shown.
import { childPointer } from '../../facts/pointer.ts'
import { type Definition, escapeInJson, pinnedAmong } from '../../upstream/pins.ts'
import { describeTool } from '../../upstream/tool-access.ts'
import { oneLine, print } from '../output.ts'

export interface Drift {
  /** `server/tool` */
  tool: string
  change: 'new' | 'changed' | 'removed'
  /** By the server's own hints. For a changed tool it is present only if it differs. */
  access?: { was?: string; now?: string }
  differences: Difference[]
}

interface Difference {
  pointer: string
  was?: unknown
  now?: unknown
}

const SIGNS = { new: '+', changed: '~', removed: '-' }

export function driftOf(server: string, pinned: Definition[], listed: Definition[]): Drift[] {
  const isPinned = pinnedAmong(pinned)
  const accessOf = (it: Definition): string => describeTool(server, it.name, it.annotations).access
  const byName = new Map<string, Definition[]>()
  for (const it of pinned) byName.set(it.name, [...(byName.get(it.name) ?? []), it])
  const drift = new Map<string, Drift>()
  for (const now of listed.filter((it) => !isPinned(it))) {
    const tool = `${server}/${now.name}`
    // A server may define a tool differently for each generation of MCP, so the nearest pin is the one to compare.
    const [nearest] = (byName.get(now.name) ?? [])
      .map((was) => ({ was: accessOf(was), differences: differencesOf(was, now, '') }))
      .sort((a, b) => a.differences.length - b.differences.length)
    const access = nearest?.was === accessOf(now) ? undefined : { was: nearest?.was, now: accessOf(now) }
    const differences = nearest?.differences ?? [{ pointer: '/description', now: now.description }]
    if (!drift.has(tool)) drift.set(tool, { tool, change: nearest ? 'changed' : 'new', access, differences })
  }
  for (const { name } of listed) byName.delete(name)
  const removed = [...byName.keys()].map(
    (name): Drift => ({ tool: `${server}/${name}`, change: 'removed', differences: [] }),
  )
  return [...drift.values(), ...removed]
}

export function printDrift(drift: Drift[]): void {
  const shown = (value: unknown): string => JSON.stringify(value).replace(/\p{Cf}/gu, escapeInJson)
  for (const { tool, change, access, differences } of drift) {
    const note =
      access && (access.was ? `, and went from ${access.was} to ${access.now}` : `, with ${access.now} access`)
    print(
      `${SIGNS[change]} ${oneLine(tool)} ${change === 'new' ? 'is new' : change === 'removed' ? 'is gone' : 'has changed'}${note ?? ''}`,
    )
    for (const { pointer, was, now } of differences) {
      if (was !== undefined) print(`    - ${oneLine(pointer)}: ${shown(was)}`)
      if (now !== undefined) print(`    + ${oneLine(pointer)}: ${shown(now)}`)
    }
  }
}

function differencesOf(was: unknown, now: unknown, pointer: string): Difference[] {
  const nested = (it: unknown): it is object => typeof it === 'object' && it !== null
  if (!nested(was) || !nested(now) || Array.isArray(was) !== Array.isArray(now))
    return was === now ? [] : [{ pointer, was, now }]
  const [before, after] = [new Map(Object.entries(was)), new Map(Object.entries(now))]
  const keys = new Set([...before.keys(), ...after.keys()])
  return [...keys].flatMap((key) => differencesOf(before.get(key), after.get(key), childPointer(pointer, key)))
}
