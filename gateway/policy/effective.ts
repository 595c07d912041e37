import type { Access, Grant } from '../model/grant.ts'

/** What an agent may still do, as policies-rego/stock/effective.rego works it out. */
export interface Effective {
  /** Every grant that binds it, with its folders and URIs normalised. */
  bounds: { grant: Grant; narrowing?: { id: string } }[]
  /** The lowest access among them, and where an operator finds that limit. */
  ceiling?: { access: Access; source: string }
  /** What its own link states, when that is more than it gets. */
  claimed?: Access
  /** What becomes of its writes, when some delegation to it states no access. */
  unstated?: 'ask' | 'deny'
  /** The budget with the least left. */
  budget?: { left: number; max: number }
  /** Seconds from its launch. */
  max_age?: number
}

/** A Rego object cannot have an undefined member, so each optional one comes as a list of one or none. */
export type EffectiveDocument = Pick<Effective, 'bounds'> & {
  [Key in Exclude<keyof Effective, 'bounds'>]-?: Effective[Key][]
}

export function readEffective({ bounds, ceiling, claimed, unstated, budget, max_age }: EffectiveDocument): Effective {
  return {
    bounds,
    ceiling: ceiling[0],
    claimed: claimed[0],
    unstated: unstated[0],
    budget: budget[0],
    max_age: max_age[0],
  }
}
