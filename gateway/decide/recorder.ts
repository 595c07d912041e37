import { randomUUID } from 'node:crypto'
import type { DecisionLog } from '../audit/decision-log.ts'
import { type Examined, examine, type RecordSettings } from '../audit/examine.ts'
import type { Masker } from '../audit/masker.ts'
import type { AdminRecord, DecisionRecord, LogRecord } from '../audit/records.ts'
import type { Caller } from '../caller/caller.ts'
import type { Action, UnreadAction } from '../model/action.ts'
import type { Approval } from '../model/approval.ts'
import { type Decision, goesAhead, type Reason } from '../model/decision.ts'
import { messageOf } from '../model/errors.ts'
import { ENDED_RULES } from '../model/rules.ts'
import type { Logger } from '../model/runtime.ts'
import type { RunState } from '../runs/run-state.ts'
import type { Judgement } from './enforcement.ts'
import type { ApprovalChange, Events, Settled } from './events.ts'
import { inputOf, maskInput } from './input.ts'

/** What judging an action found. */
export interface Judged {
  judgement: Judgement
  /** What the judgement would have been, where observe mode relaxed it to an allow. */
  unenforced?: Judgement
  observed?: Reason[]
  state?: RunState
  examined?: Examined
  bundles: DecisionRecord['bundles']
  now: number
}

const TIGHTENING = new Set(['revoke', 'narrow', 'deny'])

/** Writes each kind of record to the decision log, and then tells the observers. */
export class Recorder {
  readonly #decisionLog: DecisionLog
  readonly #masker: Masker
  readonly #events: Events
  readonly #log: Logger
  readonly #settings: RecordSettings

  constructor(
    parts: { decisionLog: DecisionLog; masker: Masker; events: Events; log: Logger },
    settings: RecordSettings,
  ) {
    this.#settings = settings
    this.#decisionLog = parts.decisionLog
    this.#masker = parts.masker
    this.#events = parts.events
    this.#log = parts.log
  }

  /** While the latest record waits for a slow reader of the log, this is what to await. It may reject. */
  get pending(): Promise<void> | undefined {
    return this.#decisionLog.pending
  }

  examine(action: Action | UnreadAction, read: () => string[][]): Examined | Promise<Examined> {
    return examine(action, this.#masker, this.#settings, read)
  }

  /** Throws `log-unavailable`. */
  decision(id: string, caller: Caller | undefined, action: Action | UnreadAction, judged: Judged): Decision {
    const { judgement, unenforced, observed, state, bundles, examined } = judged
    const decision = this.#masked(id, judgement)
    const input = maskInput(inputOf(caller?.shown, action, state, judged.now), this.#masker)
    const logged = examined?.logged
    if (input.launch || input.resource) input.findings = examined?.inspection.findings ?? []
    const record: DecisionRecord = {
      decision_id: id,
      trace_id: action.trace?.parent?.slice(3, 35) ?? randomUUID().replaceAll('-', ''),
      input: Object.assign(input, logged?.fields),
      masked: logged?.masked,
      erased: logged?.erased,
      cut: logged?.cut,
      result: unenforced ? this.#masked(id, unenforced) : decision,
      enforced: !unenforced,
      observed: observed?.length ? observed : undefined,
      bundles,
    }
    const [why] = decision.reasons
    const { ration } = this.#decisionLog
    const free = why && (!caller || ENDED_RULES.has(why.rule))
    if (free && !ration.allows(caller?.runId ?? '', caller?.agentKey ?? why.message)) {
      this.#events.emit('decided', { record, line: '' })
      return decision
    }
    record.omitted = ration.takeOmitted()
    // Ending and narrowing only tighten, so they go ahead on a full disk.
    const tightens = action.kind === 'control' && decision.outcome === 'allow'
    this.#write(
      record,
      (line) => this.#events.emit('decided', { record, line, caller, state, trace: action.trace }),
      tightens,
    )
    if (caller && state && action.kind !== 'list' && goesAhead(judgement)) this.#admissions(id, caller, state)
    return decision
  }

  /** Never throws: the call has happened, and no failure here can stop it. */
  outcome(settled: Settled): void {
    try {
      this.#write(settled.record, () => this.#events.emit('settled', settled))
    } catch {
      // The failure shows in health, and refuses the next call.
    }
  }

  /** For an operator's action that is about to be carried out. Rejects with `log-unavailable`, unless it only tightens. */
  async admin(admin: AdminRecord['admin']): Promise<void> {
    const tightens = TIGHTENING.has(admin.action)
    this.#write({ admin }, (line) => this.#events.emit('administered', { record: { admin }, line }), tightens)
    if (!tightens) await this.pending
  }

  /** For one that has already happened, failed or been refused. */
  tryAdmin(admin: AdminRecord['admin']): void {
    const announce = (line: string): unknown => this.#events.emit('administered', { record: { admin }, line })
    if (admin.action === 'refused' && !this.#decisionLog.ration.allows('', 'admin')) announce('')
    else this.#write({ admin }, announce, true)
  }

  /** For a change that a decision's or an operator's record has already logged. */
  approvalChanged(change: ApprovalChange, approval: Approval): void {
    this.#events.emit('approval', change, approval)
  }

  /** For an approval that is over without a call having used it or a person having closed it. */
  approvalEnded(approval: Approval): void {
    const { id, status, run_id, run, user, agent, action: held } = approval
    const record = { approval_ended: { id, status, run_id, run, user, agent, held } }
    this.#write(record, (line) => this.#events.emit('approvalEnded', { record, line }), true)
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

  #write(record: LogRecord, announce: (line: string) => void, whenPossible = false): void {
    const written = (line: string): void => {
      try {
        announce(line)
      } catch (error) {
        // The record stands, so the call must get the answer that it states.
        this.#log.error({ error: messageOf(error) }, 'a reader of the decision log failed')
      }
    }
    if (whenPossible) this.#decisionLog.writeWhenPossible(record, written)
    else this.#decisionLog.write(record, written)
  }
}
