import { Counter, Histogram, Registry } from 'prom-client'
import type { DecisionRecord } from '../../audit/records.ts'
import type { LineSink, Sink } from '../../audit/sink.ts'
import type { Events, Settled } from '../../decide/events.ts'
import { FIRM_RULES, POLICY_RULES } from '../../model/rules.ts'
import type { Store } from '../../store/store.ts'

/** An operator's Rego may build a rule's name from a call, so only this many names get a series. */
export const MAX_OPERATOR_RULES = 100
const RULE_NAME = /^[\w.:/-]{1,64}$/
const STOCK_RULES = ['none', ...POLICY_RULES, ...FIRM_RULES]

const POLICY_BUCKETS = [0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.01, 0.05, 0.25]
const UPSTREAM_BUCKETS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300]

/** What is counted as it happens. No label takes a value that a caller chooses. */
export class Meters {
  readonly registry = new Registry()
  readonly #upstreams = new Set<string>()
  readonly #rules = new Set<string>(STOCK_RULES)

  readonly #decisions = this.#counter('decisions', 'Decisions, by their first rule.', [
    'kind',
    'outcome',
    'rule',
    'enforced',
  ])
  readonly #calls = this.#counter('upstream_calls', 'Forwarded calls, by how they ended.', ['upstream', 'outcome'])
  readonly #admitted = this.#counter('subagents_admitted', 'Sub-agents admitted.')
  readonly #admin = this.#counter('admin_actions', 'Admin actions, and requests refused for their token.', ['action'])
  readonly #reloads = {
    policy: this.#counter('policy_reloads', "New versions of the operator's policy.", ['result']),
    config: this.#counter('config_reloads', 'New versions of the configuration.', ['result']),
  }
  readonly #storeFailures = this.#counter('store_failures', 'Store operations that failed.')
  readonly #logFailures = this.#counter('log_failures', 'Records that the decision log could not take.')
  readonly #dropped = this.#counter('history_dropped', "Records that the console's history could not take.")
  readonly #policyTime = this.#histogram('policy', 'Time in Rego for one action.', POLICY_BUCKETS)
  readonly #upstreamTime = this.#histogram('upstream', 'Time to the end of a forwarded call.', UPSTREAM_BUCKETS, [
    'upstream',
  ])

  constructor(events: Events) {
    // A series that first appears at 1 shows no increase.
    for (const counter of Object.values(this.#reloads))
      for (const result of ['ok', 'failed']) counter.inc({ result }, 0)
    this.#decisions.inc({ kind: 'tool', outcome: 'allow', rule: 'none', enforced: 'true' }, 0)
    events
      .on('decided', ({ record }) => this.#decided(record))
      .on('settled', (settled) => this.#settled(settled))
      .on('admitted', () => this.#admitted.inc())
      .on('administered', ({ record }) => this.#admin.inc({ action: record.admin.action }))
      .on('evaluated', (seconds) => this.#policyTime.observe(seconds))
      .on('reloaded', (source, result) => this.#reloads[source].inc({ result }))
  }

  /** Starts at zero the series of each upstream that is new. */
  expect(upstreams: Iterable<string>): void {
    for (const upstream of upstreams) {
      if (!this.#upstreams.has(upstream)) this.#upstreamTime.zero({ upstream })
      this.#upstreams.add(upstream)
    }
  }

  droppedFromHistory(count: number): void {
    this.#dropped.inc(count)
  }

  /** The same store, with its failures counted. */
  store(store: Store): Store {
    const failed = (error: unknown): never => {
      this.#storeFailures.inc()
      throw error
    }
    const { findRuns, whyFull } = store
    return {
      read: (space, fields) => store.read(space, fields).catch(failed),
      readAll: (space) => store.readAll(space).catch(failed),
      commit: (space, change) => store.commit(space, change).catch(failed),
      spaces: (prefix) => store.spaces(prefix).catch(failed),
      close: () => store.close(),
      findRuns: findRuns && ((query) => findRuns.call(store, query).catch(failed)),
      whyFull: whyFull && (() => whyFull.call(store).catch(failed)),
      steadyTime: store.steadyTime?.bind(store),
    }
  }

  /** The same sink, with its failures counted. */
  sink(sink: Sink): LineSink {
    const write = (line: string): boolean => {
      try {
        return sink.write(line)
      } catch (error) {
        this.#logFailures.inc()
        throw error
      }
    }
    const abandon = (): void => {
      if (sink.blocked) this.#logFailures.inc()
      sink.abandon()
    }
    return { write, abandon, resume: () => sink.resume(), begun: () => sink.begun() }
  }

  #decided(record: DecisionRecord): void {
    const { kind } = record.input
    const { outcome, reasons } = record.result
    const rule = this.#ruleLabel(reasons[0]?.rule ?? 'none')
    this.#decisions.inc({ kind, outcome, rule, enforced: String(record.enforced) })
  }

  #settled({ record: { outcome, duration_ms }, kind, server: upstream }: Settled): void {
    if (upstream === undefined || kind === 'list' || kind === 'session') return
    this.#calls.inc({ upstream, outcome })
    this.#upstreamTime.observe({ upstream }, duration_ms / 1000)
  }

  #ruleLabel(rule: string): string {
    if (this.#rules.has(rule)) return rule
    if (this.#rules.size >= STOCK_RULES.length + MAX_OPERATOR_RULES || !RULE_NAME.test(rule)) return 'other'
    this.#rules.add(rule)
    return rule
  }

  #counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name: `remit_${name}_total`, help, labelNames, registers: [this.registry] })
  }

  #histogram(name: string, help: string, buckets: number[], labelNames: string[] = []): Histogram {
    const registers = [this.registry]
    return new Histogram({ name: `remit_${name}_duration_seconds`, help, buckets, labelNames, registers })
  }
}
