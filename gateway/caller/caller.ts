import { hash } from 'node:crypto'
import type { Masker, ShownPrincipal } from '../audit/masker.ts'
import { agentPath, type Chain, type Link, type Principal } from '../model/chain.ts'
import { type Prepared, prepareChain } from '../policy/stock-input.ts'
import { type ChainFields, chainFields } from '../runs/chain-fields.ts'
import { runId } from '../runs/records.ts'

/** Who is calling, with all that follows from it. Each part is worked out once, when a call first needs it. */
export class Caller {
  readonly principal: Principal
  /** The principal's chain. While a launch is decided, the new link follows it. */
  readonly chain: Chain
  /** The bearer token of the request. It is empty where there was no request, as in a command. */
  readonly token: string
  /** Its delegation was over when it last shook hands, so each request of it is checked before it reaches an upstream. */
  seenEnded = false
  readonly #masker: Masker
  #runId: string | undefined
  #userKey: string | undefined
  #agentKey: string | undefined
  #storeFields: ChainFields | undefined
  #stockChain: Prepared | undefined
  #shown: ShownPrincipal | undefined
  #alternatives: Caller[] | undefined

  constructor(principal: Principal, masker: Masker, token = '', chain: Chain = principal.chain) {
    this.principal = principal
    this.chain = chain
    this.token = token
    this.#masker = masker
  }

  /** The run's id in the store and on the admin routes. */
  get runId(): string {
    this.#runId ??= runId(this.principal)
    return this.#runId
  }

  /** An opaque key for the run's user, which a fresh token does not change. */
  get userKey(): string {
    this.#userKey ??= userKeyOf(this.principal)
    return this.#userKey
  }

  /** The same, for the agent. */
  get agentKey(): string {
    this.#agentKey ??= agentKeyOf(this.runId, agentPath(this.chain))
    return this.#agentKey
  }

  get storeFields(): ChainFields {
    this.#storeFields ??= chainFields(this.chain)
    return this.#storeFields
  }

  /** The chain as the stock policy reads it. */
  get stockChain(): Prepared {
    this.#stockChain ??= prepareChain(this.chain)
    return this.#stockChain
  }

  /** The principal as the log and the store may keep it. */
  get shown(): ShownPrincipal {
    this.#shown ??= this.#masker.principal(this.principal)
    return this.#shown
  }

  /** Who else this may be, where a host left that in doubt. The limits of each of them bind too. */
  get alternatives(): Caller[] {
    this.#alternatives ??= this.principal.rivals?.map((it) => this.as(it)) ?? []
    return this.#alternatives
  }

  /** The agent behind a host token, which all of a host's agents share. */
  as(principal: Principal): Caller {
    return new Caller(principal, this.#masker, this.token)
  }

  launching(link: Link): Caller {
    return new Caller(this.principal, this.#masker, this.token, [...this.principal.chain, link])
  }
}

export function userKeyOf({ issuer, user }: Pick<Principal, 'issuer' | 'user'>): string {
  return keyOf(JSON.stringify([issuer, user]))
}

export function agentKeyOf(runId: string, path: readonly string[]): string {
  return keyOf(runId + JSON.stringify(path))
}

function keyOf(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, 22)
}
