import { LRUCache } from 'lru-cache'
import { digestOf } from '../json/digest.ts'
import { agentPath, type Chain, type Link } from '../model/chain.ts'
import { type AgentRecord, type Field, fields } from './records.ts'

/** The fields in which the store keeps what is known of a chain. */
export interface ChainFields {
  /** One for each link. `exp` is when the first link down to it expires. */
  links: { link: Link; path: string[]; agent: Field<AgentRecord>; exp: number; terms: string }[]
  /** The fields that every action reads. */
  records: readonly string[]
  /** Whether one of its grants has `max_calls`. */
  hasBudget: boolean
}

export function chainFields(chain: Chain): ChainFields {
  const links = chain.map((link, i) => {
    const above = chain.slice(0, i + 1)
    const path = agentPath(above)
    return { link, path, agent: fields.agent(path), terms: termsOf(link), exp: Math.min(...above.map((it) => it.exp)) }
  })
  return { links, records: [fields.run, ...links.map((it) => it.agent)], hasBudget: chain.some(setsBudget) }
}

export function setsBudget({ grant, self_grant }: Pick<Link, 'grant' | 'self_grant'>): boolean {
  return grant?.max_calls !== undefined || self_grant?.max_calls !== undefined
}

/** From the stock policy's name for each budget that a chain can have to its field. */
export function countersOf({ links }: ChainFields): Map<string, Field<number>> {
  const counters = new Map<string, Field<number>>()
  for (const [i, { path }] of links.entries())
    counters.set(`grant:${i}`, fields.calls(path)).set(`self_grant:${i}`, fields.ownCalls(path))
  return counters
}

/** Siblings mostly have the same terms, and all have the same ancestors. */
const digests = new LRUCache<string, string>({
  maxSize: 256 * 1024,
  sizeCalculation: (_, terms) => terms.length + 100,
  memoMethod: (terms) => digestOf(terms).slice(0, 32),
})

/** A digest of a link's type and grants. */
export function termsOf({ type, grant = {}, self_grant = {}, quarantine }: Link): string {
  return digests.memo(JSON.stringify({ type, grant, self_grant, quarantine: quarantine || undefined }))
}
