import { randomUUID } from 'node:crypto'
import type { Examined } from '../audit/examine.ts'
import type { Inspection, Masker } from '../audit/masker.ts'
import type { Caller } from '../caller/caller.ts'
import { maskedClasses } from '../facts/sensitive/marks.ts'
import { type Action, argumentsOf, type ListItem, type Origin, type Prompting } from '../model/action.ts'
import type { Approval } from '../model/approval.ts'
import type { Link } from '../model/chain.ts'
import type { Finding } from '../model/finding.ts'
import type { StockFacts } from '../policy/stock-input.ts'
import type { RunState } from '../runs/run-state.ts'
import { inputOf } from './input.ts'

const NOTHING: Inspection = { findings: [], masked: undefined, maskedPointers: [] }

/** One action by one caller, and the facts about it that hold however often it is decided. */
export class Question {
  /** The id of its decision. */
  readonly id: string
  /** For a launch, its chain ends with the new link. */
  readonly caller: Caller
  readonly action: Action
  /** Listing and listening admit nobody, since a sub-agent is numbered at its first call. */
  readonly admits: boolean
  /** Set once it has been put to the run's approvals: the one that it opened, or whether it may have used one up. */
  hold?: { opened?: Approval; used?: boolean; rules: string[] }
  readonly #masker: Masker
  /** It is set before the question is put, if the action carries anything. */
  examined: Examined | undefined

  constructor(caller: Caller, action: Action, masker: Masker, admits = true, id: string = randomUUID()) {
    this.id = id
    this.admits = admits && action.kind !== 'list' && !(action.kind === 'tool' && action.passes)
    this.caller = action.kind === 'launch' ? caller.launching(action.link) : caller
    this.action = action
    this.#masker = masker
  }

  /** The same question about each other agent that the caller may be. Asking admits none of them. */
  alternatives(): Question[] {
    return this.caller.alternatives.map((it) =>
      Object.assign(new Question(it, this.action, this.#masker, false, this.id), { examined: this.examined }),
    )
  }

  /** The sensitive data in the arguments, or in what a launch hands over. */
  get inspection(): Inspection {
    return this.examined?.inspection ?? NOTHING
  }

  get handsOver(): boolean {
    const { action } = this
    return action.kind === 'launch' && (action.link.task !== undefined || action.context !== undefined)
  }

  /** The links that this action launches: those not seen before, and a renewed one that is handed something new. */
  launches(state: RunState): number[] {
    if (!this.admits) return []
    const { handsOver } = this
    return state.links.flatMap(({ admission }, i) =>
      i > 0 && (!admission || (handsOver && this.#isNew(i))) ? [i] : [],
    )
  }

  stockFacts(state: RunState): StockFacts {
    const launches = this.launches(state)
    const recipient = this.action.kind === 'tool' ? this.action.recipient : undefined
    const { hostPrompts, approvedRules } = this.action as Prompting
    const canAsk = hostPrompts === true || approvedRules !== undefined
    const narrowings = state.narrowings.map((it) => (canAsk && state.mayAskToLift(it) ? { ...it, asks: true } : it))
    // A call that is judged again after its commit must not be refused for a label that it brings itself.
    const labels = state.labels.filter(({ decision }) => decision !== this.id)
    return {
      now: state.now / 1000,
      state: state.links.map(({ number, age, ended, admission, running, otherTerms }, i) => ({
        number,
        age,
        ended,
        other_terms: otherTerms || undefined,
        admitting: this.admits && !admission,
        running: this.admits ? running : undefined,
        findings: launches.includes(i) ? this.#handoffFindings(i) : undefined,
      })),
      run: { ended: state.ended, subagents: state.subagents, narrowings, allowedTools: state.allowedTools },
      spent: state.spent,
      labels: labels.length > 0 ? labels : undefined,
      host_session: this.caller.principal.via && true,
      message: recipient && { type: recipient.type, findings: this.inspection.findings },
    }
  }

  /** What the operator's Rego is asked, as JSON text: about each launch, then about the call itself. */
  policyInputs(state: RunState): string[] {
    const { action, caller } = this
    const { method, server } = action
    const inputs = this.launches(state).map((i) => {
      const parent = { ...caller.principal, chain: caller.chain.slice(0, i) }
      const launch = { kind: 'launch' as const, method, server, link: caller.chain[i] as Link, request: '' }
      return JSON.stringify({ ...inputOf(parent, launch, state, state.now), findings: this.#handoffFindings(i) })
    })
    if (action.kind !== 'tool' && action.kind !== 'resource' && action.kind !== 'prompt') return inputs
    const input = this.#input(state, action, this.inspection.findings)
    const args = argumentsOf(action)
    if (!args) return [...inputs, input]
    const forms = args.withoutNulls === undefined ? [args.json] : [args.json, args.withoutNulls]
    return [...inputs, ...forms.map((json) => `${input.slice(0, -1)},"arguments":${json}}`)]
  }

  /** What the operator's Rego is asked about one entry of a list. */
  itemInput(state: RunState, item: ListItem): string {
    return this.#input(state, { method: this.action.method, server: this.action.server, ...item }, [])
  }

  #input(state: RunState, subject: ListItem & Origin, findings: Finding[]): string {
    return JSON.stringify(Object.assign(inputOf(this.caller.principal, subject, state, state.now), { findings }))
  }

  #handoffFindings(i: number): Finding[] {
    if (this.#isNew(i)) return this.inspection.findings
    // Minting masks the task in the token, but the sub-agent was handed it whole.
    const task = this.caller.chain[i]?.task ?? ''
    const found = this.#masker.inspect({ task }).findings.map((it) => it.class)
    return [...new Set([...found, ...maskedClasses(task)])].map((it) => ({ class: it, pointer: '/task' }))
  }

  #isNew(i: number): boolean {
    return i === this.caller.principal.chain.length
  }
}
