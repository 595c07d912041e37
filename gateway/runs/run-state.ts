import type { Chain, Link, Principal } from '../model/chain.ts'
import type { Reason } from '../model/decision.ts'
import { type HeldLabel, joinLabels } from '../model/labels.ts'
import { maxAgeOf, type OperatorLimits } from '../model/limits.ts'
import { type ChainFields, countersOf, setsBudget } from './chain-fields.ts'
import type { Draft } from './draft.ts'
import {
  type Admission,
  afterYes,
  type ChildrenRecord,
  type Field,
  fields,
  type Narrowing,
  type RunRecord,
} from './records.ts'

/** What is remembered about one link of a chain. */
export interface LinkState {
  link: Link
  path: string[]
  /** When the first link down to this one expires. */
  exp: number
  /** Absent until its first allowed call or launch. */
  admission?: Admission
  /** A digest of the link's type and grants, and whether its admission has another. */
  terms: string
  otherTerms: boolean
  /** The labels in its own record, which it has only once it is admitted. */
  labels?: readonly HeldLabel[]
  /** The number that it has, or would get. */
  number: number
  age: number
  ended: boolean
  /** How many of its siblings are running, if it needs a concurrency slot. */
  running?: number
}

/** What reading a run needs to know of a caller. */
export interface RunMember {
  runId: string
  principal: Principal
  /** The principal's chain, and for a launch also the new link. */
  chain: Chain
  storeFields: ChainFields
}

export interface RunSettings {
  limits: OperatorLimits
  /** Seconds that a run's state outlasts its latest expiry. */
  retention: number
}

/** The identity provider's grant binds a run as a narrowing does. It is never stored, so nobody can lift it. */
const PROVIDER_NARROWING = 'of the identity provider'

/** Characters of an agent's task that the store keeps. The decision log has all of it. */
const KEPT_TASK = 2000
const NO_COUNTERS: ReadonlyMap<string, Field<number>> = new Map()
const NO_LABELS: readonly HeldLabel[] = []

/** One reading of what is remembered about a chain and its run, and the changes that an action would make. */
export class RunState {
  readonly draft: Draft
  readonly now: number
  links: LinkState[] = []
  /** The narrowings that bind this chain: those not lifted, and lifted ones that one of its agents keeps. */
  narrowings: Narrowing[] = []
  readonly #principal: Principal
  readonly #chain: Chain
  readonly #settings: RunSettings
  readonly #fields: ChainFields
  /** The budgets to read. Most chains have none. */
  #counters: ReadonlyMap<string, Field<number>>
  #run: RunRecord | undefined

  constructor(draft: Draft, { principal, chain, storeFields }: RunMember, settings: RunSettings, now: number) {
    this.draft = draft
    this.now = now
    this.#principal = principal
    this.#chain = chain
    this.#settings = settings
    this.#fields = storeFields
    const mayCharge = storeFields.hasBudget || Object.values(settings.limits.agents ?? {}).some(setsBudget)
    this.#counters = mayCharge ? countersOf(storeFields) : NO_COUNTERS
  }

  /** One read for an agent that is known. Anything more that the first read calls for is read together with it. */
  async load(more: readonly string[] = []): Promise<void> {
    let wanted = [...this.#fields.records, ...more]
    do {
      await this.draft.load(wanted, [...this.#counters.values()])
      this.#run = this.draft.get(fields.run)
      this.links = this.#fields.links.map((link) => this.#linkState(link))
      this.narrowings = this.#run?.narrowings.filter((narrowing) => this.#binds(narrowing)) ?? []
      const { ceiling } = this.#principal
      if (ceiling) this.narrowings.push({ id: PROVIDER_NARROWING, grant: ceiling, at: 0, by: 'admin' })
      wanted = this.#alsoWanted().filter((field) => !this.draft.has(field))
    } while (wanted.length > 0)
  }

  /** The state of another agent of this run, in the same transaction. Load this one again afterwards. */
  async alongside(other: RunMember): Promise<RunState> {
    const state = new RunState(this.draft, other, this.#settings, this.now)
    await state.load()
    return state
  }

  /** The chain with the latest expiry that each delegation has shown, since a renewal extends it for earlier tokens too. */
  get renewedChain(): Chain {
    return this.links.map(({ link, admission }) => ({ ...link, exp: Math.max(link.exp, admission?.exp ?? 0) })) as Chain
  }

  get known(): boolean {
    return this.#run !== undefined
  }

  get ended(): boolean {
    return this.#run?.endedAt !== undefined
  }

  /** How many sub-agents the run has had. Known only when a link is still to be admitted. */
  get subagents(): number {
    return this.draft.get(fields.subagents) ?? 0
  }

  /** The caller's labels. For a launch, the parent's. */
  get labels(): readonly HeldLabel[] {
    return this.labelsAt(this.#principal.chain.length - 1)
  }

  /** An agent that is not admitted yet starts with the labels of its parent. */
  labelsAt(depth: number): readonly HeldLabel[] {
    const link = this.links[depth]
    if (link && !link.admission) return this.labelsAt(depth - 1)
    return joinLabels(link?.labels ?? NO_LABELS, this.#run?.labels)
  }

  /** The run's allowed calls by tool. Known only when `fields.toolCalls` has been read. */
  get toolCalls(): Record<string, number> | undefined {
    return this.draft.has(fields.toolCalls) ? (this.draft.get(fields.toolCalls) ?? {}) : undefined
  }

  get spent(): Record<string, number> {
    const spent: Record<string, number> = {}
    for (const [counter, field] of this.#counters) {
      const calls = this.draft.get(field)
      if (calls) spent[counter] = calls
    }
    return spent
  }

  get allowedTools(): string[] | undefined {
    return this.#run?.allowedTools
  }

  /** Whether the user may be asked to lift their own limit for this caller. An agent from before their newer prompt may not ask. */
  mayAskToLift({ id, liftedAt, unclear, supersededAt }: Narrowing): boolean {
    if (liftedAt !== undefined) return false
    const since = unclear ? 0 : supersededAt
    if (since === undefined) return false
    return this.links.every(
      ({ admission }, i) => i === 0 || !admission || (admission.since >= since && !admission.narrowings.includes(id)),
    )
  }

  /** Keeps what a person's yes to these questions settles for later calls. */
  noteYes(questions: readonly Reason[]): void {
    if (!this.#run || !questions.some(({ lifts, allows }) => lifts ?? allows)) return
    this.#run = afterYes(this.#run, questions, this.now)
    this.draft.put(fields.run, this.#run)
  }

  get keepUntil(): number {
    return keepUntil(this.#latestExp(), this.#settings)
  }

  charge(counter: string, max: number | undefined): void {
    const field = this.#counters.get(counter)
    if (field === undefined) throw new Error(`The stock policy charged an unknown budget, ${counter}`)
    this.draft.count(field, max)
  }

  /** Makes sure that the run is remembered, for as long as this token can matter. */
  touch({ instruction }: { instruction?: string }): void {
    const exp = this.#latestExp()
    if (this.#run && this.#run.exp >= exp) return
    const { issuer, user, run } = this.#principal
    if (!this.#run) this.draft.put(fields.runDescription, { issuer, user, run, instruction, startedAt: this.now })
    this.draft.put(fields.run, { narrowings: [], ...this.#run, exp })
  }

  /** Admits the links that are new and extends those that were renewed. `mask` makes a link fit to keep. */
  admit(mask: (link: Link) => Link): void {
    for (const [i, state] of this.links.entries()) {
      if (state.admission && state.admission.exp >= state.exp && !state.otherTerms) continue
      const { link, path, number, terms } = state
      const exp = Math.max(state.exp, state.admission?.exp ?? 0)
      const narrowings = i === 0 ? [] : this.narrowings.filter((it) => !this.mayAskToLift(it)).map(({ id }) => id)
      const admission = { number, since: this.now, narrowings, ...state.admission, terms, exp }
      if (i === 1 && link.quarantine) admission.quarantine = true
      const labels = this.labelsAt(i)
      this.draft.put(fields.agent(path), { admission, labels: labels.length > 0 ? labels : undefined })
      // Where the policy lets the terms change, an operator is shown the latest.
      if (!state.admission || state.otherTerms) {
        const { type, task, grant, self_grant } = mask(link)
        this.draft.put(fields.agentDescription(path), {
          type,
          task: task?.slice(0, KEPT_TASK).toWellFormed(),
          grant,
          self_grant,
        })
      }
      if (i > 0 && exp !== state.admission?.exp) this.#addChild(state, admission)
    }
  }

  #addChild({ link, path, admission: earlier }: LinkState, { number, since, exp }: Admission): void {
    const { limits } = this.#settings
    const { launched, slots } = this.#siblings(path)
    const until = Math.min(exp * 1000, since + maxAgeOf(limits, link.type) * 1000)
    if (limits.subagents.max_concurrent !== undefined) slots.push([link.agent, until])
    this.draft.put(fields.children(path.slice(0, -1)), { launched: Math.max(launched, number), slots })
    if (!earlier) this.draft.put(fields.subagents, this.subagents + 1)
  }

  #linkState({ link, path, agent, exp, terms }: ChainFields['links'][number]): LinkState {
    const record = this.draft.get(agent)
    const admission = record?.admission
    // The gateway signs only for an agent that it has admitted, so the store must have lost it, and maybe its end too.
    const lost = !admission && this.#principal.signedByGateway && path.length <= this.#principal.chain.length
    const age = admission ? Math.max(0, this.now - admission.since) / 1000 : 0
    const state = {
      link,
      path,
      exp,
      admission,
      labels: record?.labels,
      terms,
      otherTerms: admission !== undefined && admission.terms !== terms,
      age,
      number: admission?.number ?? 0,
      ended: record?.endedAt !== undefined || lost,
    }
    if (path.length === 1 || (admission && admission.exp >= exp)) return state
    const { launched, slots } = this.#siblings(path)
    const needsSlot = !admission || admission.exp * 1000 <= this.now
    return { ...state, number: admission?.number ?? launched + 1, running: needsSlot ? slots.length : undefined }
  }

  /** The parent's record, with only the slots that other children still hold. */
  #siblings(path: string[]): ChildrenRecord {
    const { launched = 0, slots = [] } = this.draft.get(fields.children(path.slice(0, -1))) ?? {}
    return { launched, slots: slots.filter(([id, until]) => until > this.now && id !== path.at(-1)) }
  }

  #binds({ id, at, liftedAt }: Narrowing): boolean {
    if (liftedAt === undefined) return true
    // A token minted offline under the narrowing was launched under it, however late its first call comes.
    const minted = (this.#principal.issuedAt ?? 0) * 1000
    const mintedUnder = minted >= at && minted + 1000 <= liftedAt
    return this.links.some(({ admission }, i) =>
      admission ? admission.narrowings.includes(id) : i > 0 && i < this.#principal.chain.length && mintedUnder,
    )
  }

  #alsoWanted(): string[] {
    const wanted: string[] = []
    for (const { path, admission, exp } of this.links.slice(1)) {
      if (!admission) wanted.push(fields.subagents)
      if (!admission || admission.exp < exp) wanted.push(fields.children(path.slice(0, -1)))
    }
    for (const { id, grant } of this.narrowings) {
      if (grant.max_calls === undefined) continue
      this.#counters = new Map(this.#counters).set(`narrowing:${id}`, fields.narrowedCalls(id))
      wanted.push(fields.narrowedCalls(id))
    }
    return wanted
  }

  #latestExp(): number {
    return Math.max(this.#run?.exp ?? 0, this.#principal.expiresAt, this.#chain[0].exp)
  }
}

/** The stores take no time later than this, which is in the year 2255. */
const LATEST_MS = 9e12

export function keepUntil(exp: number, { retention }: RunSettings): number {
  return Math.min((exp + retention) * 1000, LATEST_MS)
}
