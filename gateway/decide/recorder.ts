import { randomUUID } from 'node:crypto'
import type { DecisionLog } from '../audit/decision-log.ts'
import type { Inspection, Masker } from '../audit/masker.ts'
import type { DecisionRecord } from '../audit/records.ts'
import type { Action, UnreadAction } from '../model/action.ts'
import type { Principal } from '../model/chain.ts'
import { type Decision, goesAhead, type Reason } from '../model/decision.ts'
import type { RunState } from '../runs/run-state.ts'
import type { Judgement } from './enforcement.ts'
import { agentFacts, argumentsOf, subjectOf } from './question.ts'

/** All that is known of an action when it has been judged. */
export interface Conclusion {
  principal?: Principal
  action: Action | UnreadAction
  judgement: Judgement
  /** What the judgement would have been, where observe mode relaxed it to an allow. */
  unenforced?: Judgement
  observed?: Reason[]
  state?: RunState
  inspection?: Inspection
  bundles: DecisionRecord['bundles']
  now: number
}

/** Turns a conclusion into a decision and its records. */
export class Recorder {
  readonly #log: DecisionLog
  readonly #masker: Masker

  constructor(log: DecisionLog, masker: Masker) {
    this.#log = log
    this.#masker = masker
  }

  /** Throws `log-unavailable`. */
  record(id: string, conclusion: Conclusion): Decision {
    const { action, judgement, unenforced, observed, bundles, inspection } = conclusion
    const decision = this.#decision(id, judgement)
    const args = argumentsOf(action)
    const logged = args && this.#masker.arguments(args, inspection ?? this.#masker.inspect(args.value))
    this.#log.write({
      decision_id: id,
      trace_id: action.traceId ?? randomUUID().replaceAll('-', ''),
      input: Object.assign(this.#input(conclusion), logged?.fields),
      masked: logged?.masked,
      erased: logged?.erased,
      result: unenforced ? this.#decision(id, unenforced) : decision,
      enforced: !unenforced,
      observed: observed?.length ? observed : undefined,
      bundles,
    })
    if (goesAhead(judgement)) this.#recordAdmissions(id, conclusion)
    return decision
  }

  // A message may quote an argument, so the caller and the log both get it masked.
  #decision(id: string, { outcome, reasons, warnings, approval }: Judgement): Decision {
    const mask = (it: Reason): Reason => ({ ...it, message: this.#masker.text(it.message) })
    const decision: Decision = { id, outcome, reasons: reasons.map(mask), warnings: warnings.map(mask) }
    if (approval) decision.approval = approval
    return decision
  }

  #input({ principal, action, state, inspection, now }: Conclusion): DecisionRecord['input'] {
    const shown = principal && this.#masker.principal(principal)
    const input = {
      kind: action.kind,
      method: action.method && this.#masker.text(action.method),
      server: action.server && this.#masker.text(action.server),
      now: Math.floor(now / 1000),
      issuer: shown?.issuer,
      user: shown?.user,
      run: shown?.run,
      instruction: shown?.instruction,
      chain: shown?.chain,
      agent: shown && agentFacts(shown.chain, state),
      host: principal?.via && this.#masker.withoutCredentials(principal.via),
    }
    return Object.assign(input, this.#subject(action, state, inspection))
  }

  #subject(action: Conclusion['action'], state: RunState | undefined, inspection: Inspection | undefined): object {
    switch (action.kind) {
      case 'tool': {
        const { server, name, access, annotations } = action.tool
        return { tool: { server: this.#masker.text(server), name: this.#masker.text(name), access, annotations } }
      }
      case 'resource':
      case 'prompt':
        return { ...(this.#masker.inspect(subjectOf(action)).masked as object), findings: [] }
      case 'launch': {
        const { agent, type, task, grant, self_grant } = this.#masker.link(action.link)
        const launch = { agent, type, number: state?.links.at(-1)?.number ?? 0, task }
        return { launch, launch_grants: { grant, self_grant }, findings: inspection?.findings ?? [] }
      }
      case 'control':
        return { control: this.#masker.withoutCredentials(action.control) }
      default:
        return {}
    }
  }

  #recordAdmissions(id: string, { principal, action, state }: Conclusion): void {
    if (!principal || !state || action.kind === 'list' || state.links.every((it) => it.admission)) return
    const { user, run } = this.#masker.principal(principal)
    const links = state.links.map(({ link }) => this.#masker.link(link))
    for (const [i, { admission, number }] of state.links.entries()) {
      const [parent, link] = [links[i - 1], links[i]]
      if (admission || !parent || !link) continue
      const via = i === principal.chain.length ? 'launch' : 'first-call'
      const { agent, type } = link
      const chain = links.slice(0, i + 1)
      this.#log.write({
        delegation_of: id,
        delegation: { user, run, parent: parent.agent, agent, type, number, chain, via },
      })
    }
  }
}
