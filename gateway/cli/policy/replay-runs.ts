// Plays a log's runs again on an empty store, with the gateway's own code, under the `agents`, `flows`, labels and effects of today.
import { LRUCache } from 'lru-cache'
import { type AttributedInput, isAttributed } from '../../audit/entry.ts'
import { Masker } from '../../audit/masker.ts'
import { Caller } from '../../caller/caller.ts'
import { broughtBy, countCall, moveLabels } from '../../decide/labelling.ts'
import { Question } from '../../decide/question.ts'
import { describeHostTool } from '../../hosts/tools.ts'
import { textAt } from '../../json/text.ts'
import { valueAt } from '../../json/value.ts'
import { type Action, nameOf } from '../../model/action.ts'
import { agentPath, chainSchema, lastLink } from '../../model/chain.ts'
import type { Reason } from '../../model/decision.ts'
import { labelsOf, labelsSchema } from '../../model/labels.ts'
import type { InputDocument } from '../../model/policy-input.ts'
import { StockPolicy } from '../../policy/stock.ts'
import { moveAdmission } from '../../runs/admissions.ts'
import { giveLabels, removeLabel } from '../../runs/labels.ts'
import { AGENT_FIELD, fields, RUN_SPACE } from '../../runs/records.ts'
import type { RunState } from '../../runs/run-state.ts'
import { Runs } from '../../runs/runs.ts'
import { openSqlite } from '../../store/sqlite.ts'
import type { Store } from '../../store/store.ts'
import { describeTool, withOverrides } from '../../upstream/tool-access.ts'
import type { LoggedDecision } from './replay.ts'
import type { ReplayLimits } from './replay-limits.ts'

/** What today's configuration makes of one past action. */
export interface Rejudged {
  deny: Reason[]
  ask: Reason[]
  /** Whether a logged reason came from a part of the configuration that has been replayed, and so gives way to these. */
  replaces(reason: Reason): boolean
  labels: string[]
  calls?: Record<string, number>
}

const FOREVER = 100 * 365 * 86_400

export class ReplayedRuns {
  readonly #limits: ReplayLimits
  readonly #stock: StockPolicy
  readonly #store: Store
  readonly #runs: Runs
  readonly #counting: boolean
  readonly #masker = new Masker('masked', [])
  readonly #callers = new LRUCache<string, Caller>({ max: 10_000 })
  /** Calls whose outcome record, which may bring labels, is still to come. */
  readonly #awaited = new LRUCache<string, { caller: Caller; name: string }>({ max: 100_000 })
  /** By run and parent, the launches that a host has not yet been seen to start. */
  readonly #launches = new Map<string, { id: string; type?: string }[]>()
  #now = 0

  static async open(limits: ReplayLimits, counting: boolean): Promise<ReplayedRuns> {
    return new ReplayedRuns(limits, counting, await openSqlite({ path: ':memory:', maxBytes: 2 ** 32, clock: () => 0 }))
  }

  private constructor(limits: ReplayLimits, counting: boolean, store: Store) {
    this.#limits = limits
    this.#counting = counting
    this.#stock = new StockPolicy(limits)
    this.#store = store
    this.#runs = new Runs(store, { limits, retention: FOREVER }, () => this.#now)
  }

  /** `decide` hears what the configuration says, and answers whether the action would have gone ahead. */
  async play(record: LoggedDecision, line: string, decide: (rejudged?: Rejudged) => boolean): Promise<void> {
    const input = record.input as unknown as InputDocument
    const caller = isAttributed(input) ? this.#callerOf(input) : undefined
    const action = caller && this.#actionOf(input, line)
    if (!caller || !action) return void decide()
    this.#now = (input.now ?? 0) * 1000
    if (input.host) await this.#matchLaunch(caller)
    const question = new Question(caller, action, this.#masker, true, record.decision_id)
    const work = async (state: RunState): Promise<void> => {
      const known = state.links[caller.chain.length - 1]?.admission !== undefined
      // The log may begin in the middle of a run, when an agent already holds labels.
      const earlier =
        known || !input.agent?.age ? [] : broughtBy(input.labels ?? [], caller.chain, 'an earlier call', '-')
      const facts = question.stockFacts(state)
      const held = [...state.labels, ...earlier]
      const verdict = this.#stock.evaluate(action, question.caller.stockChain, { ...facts, labels: held })
      const replaces = ({ source = '' }: Reason): boolean =>
        (['agents', 'flows'] as const).some((key) => this.#limits[key] && source.startsWith(key))
      const unstated = [...verdict.deny, ...verdict.ask].some(({ rule }) => rule === 'unstated-write')
      const goes = decide({
        deny: verdict.deny.filter(replaces),
        ask: verdict.ask.filter(replaces),
        // An entry that states `access` is consent to a sub-agent's writes.
        replaces: (it) => replaces(it) || (it.rule === 'unstated-write' && !!this.#limits.agents && !unstated),
        labels: [...new Set(held.map(({ label }) => label))].sort(),
        calls: state.toolCalls,
      })
      if (!goes || !question.admits) return
      state.touch({})
      state.admit((link) => link)
      for (const { counter } of verdict.charges) state.charge(counter, undefined)
      countCall(action, state)
      await giveLabels(state.draft, agentPath(caller.chain), earlier)
      await moveLabels(question, state, (text) => text)
      if (action.kind !== 'launch') this.#awaited.set(record.decision_id, { caller, name: nameOf(action) })
      else if (input.host)
        this.#launchesOf(caller.runId, agentPath(caller.chain)).push({ id: action.link.agent, type: action.link.type })
    }
    await this.#runs.transact(question.caller, work, this.#counting ? [fields.toolCalls] : undefined)
  }

  /** Takes in any other record: the labels that a result brought, and those that an admin removed. */
  async note(record: unknown): Promise<void> {
    const id = String(valueAt(record, 'outcome_of'))
    const call = this.#awaited.get(id)
    this.#awaited.delete(id)
    const labels = call && labelsSchema.safeParse(valueAt(record, 'screening', 'labels')).data
    if (call && labels) {
      const { caller, name } = call
      await this.#runs.amend(caller, [], (draft) =>
        giveLabels(draft, agentPath(caller.chain), broughtBy(labels, caller.chain, name, id)),
      )
    }
    if (valueAt(record, 'admin', 'action') !== 'unlabel') return
    const [run = '', label = ''] = ['run_id', 'label'].map((key) => String(valueAt(record, 'admin', key)))
    const agent = valueAt(record, 'admin', 'agent')
    const all = [...(await this.#store.readAll(RUN_SPACE + run)).keys()].filter((it) => it.startsWith(AGENT_FIELD))
    const paths: string[][] = Array.isArray(agent) ? [agent] : all.map((it) => JSON.parse(it.slice(AGENT_FIELD.length)))
    if (all.length > 0) await this.#runs.edit(run, paths.map(fields.agent), (draft) => removeLabel(draft, paths, label))
  }

  close(): Promise<void> {
    return this.#store.close()
  }

  #callerOf({ issuer, user, run, chain: links, host }: AttributedInput): Caller | undefined {
    const key = JSON.stringify([issuer, user, run, links, !!host])
    const known = this.#callers.get(key)
    const chain = known ? undefined : chainSchema.safeParse(links).data
    if (!chain) return known
    const principal = {
      issuer,
      user,
      run,
      chain,
      host: false,
      expiresAt: chain[0].exp,
      signedByGateway: false,
      via: host,
    }
    const caller = new Caller(principal, this.#masker)
    this.#callers.set(key, caller)
    return caller
  }

  #actionOf(input: InputDocument, line: string): Action | undefined {
    const { tool, resource, prompt, launch, method = '', server } = input
    const { upstreams, hosts } = this.#limits
    const { labels, tools, preset } =
      (server !== undefined && Object.hasOwn(upstreams, server) && upstreams[server]) || {}
    const args = { value: input.arguments ?? {}, json: textAt(line, ['input', 'arguments']) ?? '{}' }
    const subscribes = method.includes('subscri')
    const free = subscribes || method === 'completion/complete'
    if (resource) return { kind: 'resource', ...resource, free, brings: subscribes ? undefined : labels }
    if (prompt) return { kind: 'prompt', ...prompt, arguments: args, free, brings: labels }
    if (launch) {
      const { number: _, ...link } = launch
      return {
        kind: 'launch',
        link: { ...link, ...input.launch_grants, exp: input.chain?.at(-1)?.exp ?? 0 },
        request: '',
      }
    }
    if (!tool) return undefined
    const today = withOverrides(describeTool(tool.server, tool.name, tool.annotations), { tools, preset }, args.json)
    const effects = [...new Set([...(input.effects ?? []), ...(today.effects ?? [])])]
    const changes = { effects, writes: (input.writes ?? []).map((path) => ({ path })) }
    const facts =
      server === undefined
        ? describeHostTool(tool.server, tool.name, args.value, hosts, { cwd: input.host?.cwd })
        : { changes, brings: labelsOf(tools, [tool.name], labels) }
    return { kind: 'tool', ...facts, tool, arguments: args, recipient: input.recipient }
  }

  /** A host's launch is logged under the id of its call, and the agent's own calls under an id that comes later. */
  async #matchLaunch(caller: Caller): Promise<void> {
    const [path, link] = [agentPath(caller.chain), lastLink(caller.chain)]
    const open = this.#launchesOf(caller.runId, path.slice(0, -1))
    const at = open.findIndex(({ type }) => type === link.type)
    if (at < 0) return
    await this.#runs.amend(caller, [fields.agent(path)], async (draft) => {
      if (!draft.get(fields.agent(path)))
        await moveAdmission(draft, path.slice(0, -1), open.splice(at, 1)[0]?.id ?? '', link)
    })
  }

  #launchesOf(run: string, parent: string[]): { id: string; type?: string }[] {
    const key = JSON.stringify([run, parent])
    const launches = this.#launches.get(key) ?? []
    this.#launches.set(key, launches)
    return launches
  }
}
