import type { Inspection, Masker } from '../audit/masker.ts'
import { maskedClasses } from '../facts/sensitive/marks.ts'
import { normaliseUri } from '../facts/uri.ts'
import type { Action, Arguments, ListItem, UnreadAction } from '../model/action.ts'
import type { Chain, Link, Principal } from '../model/chain.ts'
import type { Finding } from '../model/finding.ts'
import type { AgentFacts, PolicyInput } from '../model/policy-input.ts'
import type { StockFacts } from '../policy/stock-input.ts'
import type { LinkState, RunState } from '../runs/run-state.ts'

/** One action by one principal, and the facts about it that hold however often it is decided. */
export class Question {
  readonly principal: Principal
  readonly action: Action
  /** The principal's chain, and for a launch the new link after it. */
  readonly chain: Chain
  /** Listing and listening admit nobody, since a sub-agent is numbered at its first call. Nor does asking about a rival. */
  readonly admits: boolean
  readonly #masker: Masker
  #inspection: Inspection | undefined

  constructor(principal: Principal, action: Action, masker: Masker, admits: boolean = action.kind !== 'list') {
    this.admits = admits
    this.principal = principal
    this.action = action
    this.chain = action.kind === 'launch' ? [...principal.chain, action.link] : principal.chain
    this.#masker = masker
  }

  /** Of the arguments, or of what a launch hands over. */
  get inspection(): Inspection {
    const { action } = this
    this.#inspection ??= this.#masker.inspect(
      action.kind === 'launch' ? { task: action.link.task, context: action.context } : argumentsOf(action)?.value,
    )
    return this.#inspection
  }

  /** The links that this action launches: those not seen before, and a renewed one that is handed something new. */
  launches(state: RunState): number[] {
    if (!this.admits) return []
    const { action } = this
    const handsOver = action.kind === 'launch' && (action.link.task !== undefined || action.context !== undefined)
    return state.links.flatMap(({ admission }, i) =>
      i > 0 && (!admission || (handsOver && this.#isNew(i))) ? [i] : [],
    )
  }

  stockFacts(state: RunState): StockFacts {
    const launches = this.launches(state)
    const recipient = this.action.kind === 'tool' ? this.action.recipient : undefined
    return {
      now: state.now / 1000,
      state: state.links.map(({ number, age, ended, admission, running }, i) => ({
        number,
        age,
        ended,
        admitting: this.admits && !admission,
        running: this.admits ? running : undefined,
        findings: launches.includes(i) ? this.#handoffFindings(i) : undefined,
      })),
      run: { ended: state.ended, subagents: state.subagents, narrowings: state.narrowings },
      spent: state.spent,
      message: recipient && { type: recipient.type, findings: this.inspection.findings },
    }
  }

  /** What the operator's Rego is asked, as JSON text: about each launch, then about the call itself. */
  policyInputs(state: RunState): string[] {
    const inputs = this.launches(state).map((i) => {
      const launch = launchOf(state.links[i])
      return JSON.stringify({
        kind: 'launch',
        ...this.#context(state, i - 1),
        launch,
        findings: this.#handoffFindings(i),
      })
    })
    const { action } = this
    if (action.kind !== 'tool' && action.kind !== 'resource' && action.kind !== 'prompt') return inputs
    const input = this.itemInput(state, action, this.inspection.findings)
    const json = argumentsOf(action)?.json
    return [...inputs, json ? `${input.slice(0, -1)},"arguments":${json}}` : input]
  }

  itemInput(state: RunState, item: ListItem, findings: Finding[] = []): string {
    return JSON.stringify({
      kind: item.kind,
      ...this.#context(state, this.chain.length - 1),
      ...subjectOf(item),
      findings,
    })
  }

  #context(state: RunState, depth: number): Omit<PolicyInput, 'kind' | 'findings'> {
    const { issuer, user, run, instruction, via: host } = this.principal
    const chain = this.chain.slice(0, depth + 1)
    return {
      now: Math.floor(state.now / 1000),
      issuer,
      user,
      run,
      instruction,
      agent: agentFacts(chain, state),
      chain,
      host,
    }
  }

  #handoffFindings(i: number): Finding[] {
    if (this.#isNew(i)) return this.inspection.findings
    // Minting masks the task in the token, but the sub-agent was handed it whole.
    const task = this.chain[i]?.task ?? ''
    const found = this.#masker.inspect({ task }).findings.map((it) => it.class)
    return [...new Set([...found, ...maskedClasses(task)])].map((it) => ({ class: it, pointer: '/task' }))
  }

  #isNew(i: number): boolean {
    return i === this.principal.chain.length
  }
}

export function argumentsOf(action: Action | UnreadAction): Arguments | undefined {
  return action.kind === 'tool' || action.kind === 'prompt' ? action.arguments : undefined
}

export function subjectOf(item: ListItem): Pick<PolicyInput, 'tool' | 'resource' | 'prompt'> {
  if (item.kind === 'tool') return { tool: item.tool }
  if (item.kind === 'prompt') return { prompt: { server: item.server, name: item.name } }
  return { resource: { server: item.server, uri: normaliseUri(item.uri).uri } }
}

/** Of the last agent of the chain. Without the run's state, its number and age are not known and read 0. */
export function agentFacts(chain: readonly Link[], state: RunState | undefined): AgentFacts {
  const depth = chain.length - 1
  const { number = 0, age = 0 } = state?.links[depth] ?? {}
  return { id: chain[depth]?.agent ?? '', type: chain[depth]?.type, depth, number, age: Math.floor(age) }
}

function launchOf(state: LinkState | undefined): PolicyInput['launch'] {
  return state && { agent: state.link.agent, type: state.link.type, number: state.number, task: state.link.task }
}
