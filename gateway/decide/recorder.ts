import { randomUUID } from 'node:crypto'
import type { DecisionLog } from '../audit/decision-log.ts'
import type { Inspection, Masker } from '../audit/masker.ts'
import type { AdminRecord, DecisionRecord, LogRecord } from '../audit/records.ts'
import type { Caller } from '../caller/caller.ts'
import { type Action, argumentsOf, type UnreadAction } from '../model/action.ts'
import { type Decision, goesAhead, type Reason } from '../model/decision.ts'
import { messageOf } from '../model/errors.ts'
import type { Logger } from '../model/runtime.ts'
import type { RunState } from '../runs/run-state.ts'
import type { Judgement } from './enforcement.ts'
import type { Events, Settled } from './events.ts'
import { inputOf, maskInput } from './input.ts'

/** What judging an action found. */
export interface Judged {
  judgement: Judgement
  /** What the judgement would have been, where observe mode relaxed it to an allow. */
  unenforced?: Judgement
  observed?: Reason[]
  state?: RunState
  inspection?: Inspection
  bundles: DecisionRecord['bundles']
  now: number
}

/** Writes each kind of record to the decision log, and then tells the observers. */
export class Recorder {
  readonly #decisionLog: DecisionLog
  readonly #masker: Masker
  readonly #events: Events
  readonly #log: Logger

  constructor(parts: { decisionLog: DecisionLog; masker: Masker; events: Events; log: Logger }) {
    this.#decisionLog = parts.decisionLog
    this.#masker = parts.masker
    this.#events = parts.events
    this.#log = parts.log
  }

  /** Throws `log-unavailable`. */
  decision(id: string, caller: Caller | undefined, action: Action | UnreadAction, judged: Judged): Decision {
    const { judgement, unenforced, observed, state, bundles, inspection } = judged
    const decision = this.#masked(id, judgement)
    const input = maskInput(inputOf(caller?.shown, action, state, judged.now), this.#masker)
    const args = argumentsOf(action)
    const logged = args && this.#masker.arguments(args, inspection)
    if (input.launch || input.resource) input.findings = inspection?.findings ?? []
    const record = {
      decision_id: id,
      trace_id: action.traceId ?? randomUUID().replaceAll('-', ''),
      input: Object.assign(input, logged?.fields),
      masked: logged?.masked,
      erased: logged?.erased,
      result: unenforced ? this.#masked(id, unenforced) : decision,
      enforced: !unenforced,
      observed: observed?.length ? observed : undefined,
      bundles,
    }
    this.#write(record, (line) => this.#events.emit('decided', { record, line, caller }))
    if (caller && state && action.kind !== 'list' && goesAhead(judgement)) this.#admissions(id, caller, state)
    return decision
  }

  /** Never throws: the call has happened, and no failure here can stop it. */
  outcome(settled: Settled): void {
    this.#tryWrite(settled.record, () => this.#events.emit('settled', settled))
  }

  /** For an operator's action that is about to be carried out. Throws `log-unavailable`. */
  admin(admin: AdminRecord['admin']): void {
    this.#write({ admin }, (line) => this.#events.emit('administered', { record: { admin }, line }))
  }

  /** For one that has already been refused, or has failed. */
  tryAdmin(admin: AdminRecord['admin']): void {
    this.#tryWrite({ admin }, (line) => this.#events.emit('administered', { record: { admin }, line }))
  }

  // A message may quote an argument, so the caller and the log both get it masked.
  #masked(id: string, { outcome, reasons, warnings, approval }: Judgement): Decision {
    const mask = (it: Reason): Reason => ({ ...it, message: this.#masker.text(it.message) })
    const decision: Decision = { id, outcome, reasons: reasons.map(mask), warnings: warnings.map(mask) }
    if (approval) decision.approval = approval
    return decision
  }

  #admissions(id: string, { principal, shown: { user, run } }: Caller, state: RunState): void {
    if (state.links.every((it) => it.admission)) return
    const links = state.links.map(({ link }) => this.#masker.link(link))
    for (const [i, { admission, number }] of state.links.entries()) {
      const [parent, link] = [links[i - 1], links[i]]
      if (admission || !parent || !link) continue
      const via = i === principal.chain.length ? ('launch' as const) : ('first-call' as const)
      const { agent, type } = link
      const delegation = { user, run, parent: parent.agent, agent, type, number, chain: links.slice(0, i + 1), via }
      const record = { delegation_of: id, delegation }
      this.#write(record, () => this.#events.emit('admitted', record))
    }
  }

  #write(record: LogRecord, announce: (line: string) => void): void {
    const line = this.#decisionLog.write(record)
    try {
      announce(line)
    } catch (error) {
      // The record stands, so the call must get the answer that it states.
      this.#log.error({ error: messageOf(error) }, 'a reader of the decision log failed')
    }
  }

  #tryWrite(record: LogRecord, announce: (line: string) => void): void {
    try {
      this.#write(record, announce)
    } catch {
      // The failure shows in health, and refuses the next call.
    }
  }
}
