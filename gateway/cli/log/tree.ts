import { clipText } from '../../audit/entry.ts'
import { inert, oneLine, printError } from '../output.ts'
import type { LogEvent } from './event.ts'
import { paint } from './paint.ts'

interface Tally {
  outcome: LogEvent['outcome']
  action: string
  rules: string[]
  enforced: boolean
  count: number
}

interface Branch {
  /** A run's or an agent's own facts. */
  about: Record<string, string | undefined>
  actions: Map<string, Tally>
  agents: Map<string, Branch>
}

/** The most runs, agents and kinds of action that are kept, all together. It bounds memory. */
const MAX_LINES = 50_000
const MAX_TEXT = 200

/** Counts what each agent of each run did. */
export class RunTrees {
  readonly #runs = new Map<string, Branch>()
  #lines = 0
  #leftOut = 0

  add({ run, chain, launch, outcome, enforced, action, reasons }: LogEvent): void {
    const about = { run: run?.name ?? '(no valid token)', user: run?.user, id: run?.id() }
    let branch = this.#branch(this.#runs, about.id ?? '', { ...about, instruction: run?.instruction })
    // An allowed launch shows as the agent that it made.
    const launched = launch && outcome === 'allow'
    for (const { agent, type, task, grant } of launched ? [...chain, launch] : chain) {
      branch &&= this.#branch(branch.agents, agent, { agent, type, access: grant?.access, task })
    }
    if (launched && branch) return
    const rules = [...new Set(reasons.map(({ rule }) => rule))]
    const key = short(`${outcome} ${enforced} ${rules} ${action}`)
    const fresh = (): Tally => ({ outcome, action: short(action), rules, enforced, count: 0 })
    const tally = branch && this.#entry(branch.actions, key, fresh)
    if (tally) tally.count++
    else this.#leftOut++
  }

  /** Lines of text, or one line of JSON a run. */
  *render(json = false): Generator<string> {
    for (const run of this.#runs.values()) {
      if (json) {
        yield inert(JSON.stringify(toJson(run)))
        continue
      }
      const { run: name = '', user, instruction } = run.about
      const title = `${paint('strong', oneLine(name))}${user ? oneLine(`  for ${user}`) : ''}`
      yield [title, ...(instruction ? [oneLine(`"${instruction}"`)] : []), ...below(run, ''), ''].join('\n')
    }
    if (this.#leftOut > 0) {
      printError(
        `The tree is full at ${MAX_LINES} lines, so ${this.#leftOut} records are left out. Add --run or --since.`,
      )
    }
  }

  #branch(siblings: Map<string, Branch>, key: string, about: Branch['about']): Branch | undefined {
    const branch = this.#entry(siblings, key, (): Branch => ({ about: {}, actions: new Map(), agents: new Map() }))
    for (const name in about) {
      const value = about[name]
      if (branch && typeof value === 'string') branch.about[name] ??= short(value)
    }
    return branch
  }

  #entry<T>(map: Map<string, T>, key: string, make: () => T): T | undefined {
    if (!map.has(key) && this.#lines++ < MAX_LINES) map.set(key, make())
    return map.get(key)
  }
}

/** Clips text into a copy, because a slice would keep the whole of a long text alive. */
function short(text: string): string {
  return text.length > MAX_TEXT ? Buffer.from(clipText(text, MAX_TEXT)).toString() : text
}

function* below({ actions, agents }: Branch, indent: string): Generator<string> {
  const items = [...actions.values(), ...agents.values()]
  for (const [i, item] of items.entries()) {
    const last = i === items.length - 1
    yield `${indent}${last ? '└─' : '├─'} ${'about' in item ? agentLine(item) : tallyLine(item)}`
    if ('about' in item) yield* below(item, indent + (last ? '   ' : '│  '))
  }
}

function agentLine({ about: { agent = '', type, access, task } }: Branch): string {
  const facts = [type && ` (${type})`, access && `  granted ${access}`, task && `  "${task}"`]
  return paint('strong', oneLine(agent)) + oneLine(facts.filter(Boolean).join(''))
}

function tallyLine({ outcome, action, rules, enforced, count }: Tally): string {
  const why = rules.length > 0 ? `  ${rules.join(', ')}${enforced ? '' : ' (not enforced)'}` : ''
  const what = `  ${action}${count > 1 ? ` ×${count}` : ''}`
  return paint(outcome, oneLine(String(outcome).padEnd(5))) + oneLine(what) + paint(outcome, oneLine(why))
}

function toJson({ about, actions, agents }: Branch): object {
  return { ...about, actions: [...actions.values()], agents: [...agents.values()].map(toJson) }
}
