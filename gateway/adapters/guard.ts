// What the framework adapters share: each tool call is either a sub-agent's launch, or a call to be decided.
// No adapter imports its framework. Each states the few members that it uses, so the frameworks stay optional.
import { RemitError } from '../model/errors.ts'
import { shellQuote } from '../model/text.ts'
import type { Agent, DelegateOptions } from '../sdk/agent.ts'
import { currentAgent, runAs } from '../sdk/current.ts'
import { RefusedError } from '../sdk/errors.ts'

export type Arguments = Record<string, unknown>

/** The tool and the arguments that the gateway is asked about. */
export type Question = [tool: string, args: Arguments]

export interface AdapterOptions {
  /** The terms of each sub-agent, by the name of the tool that runs it. */
  subagents?: Record<string, DelegateOptions>
  /** The tool that a local tool counts as, such as `host/Bash`. By default it is `host/<its name>`. */
  decideAs?: Record<string, string | ((args: Arguments) => Question)>
  /** The folder in which local tools run. */
  cwd?: string
}

export interface ToolCall {
  name: string
  input: unknown
  /** The framework says that this call runs a sub-agent, of the type `name`. */
  launches?: boolean
}

const TASK_KEYS = ['task', 'description', 'input', 'prompt', 'query', 'request']

/** The tools and MCP servers that an adapter need not ask about, because the gateway or another wrapper does. */
export const alreadyDecided = new WeakSet<object>()
const briefings = new WeakMap<Agent, string>()

/**
 * Marks MCP tools, or an MCP server, as reached through the gateway, which decides their calls itself.
 *
 * @example
 * const tools = viaGateway(await client.tools())
 */
export function viaGateway<T extends object>(tools: T): T {
  const isOneThing = 'name' in tools && typeof tools.name === 'string'
  for (const each of isOneThing ? [tools] : Object.values(tools)) alreadyDecided.add(each)
  return tools
}

/** Asks the gateway before each of an agent's tools runs. A refusal throws `RefusedError`, and the tool does not run. */
export class Guard {
  readonly #subagents: Map<string, DelegateOptions>
  readonly #decideAs: Map<string, string | ((args: Arguments) => Question)>
  readonly #cwd: string | undefined

  constructor({ subagents = {}, decideAs = {}, cwd, ...unknown }: AdapterOptions) {
    const [key] = Object.keys(unknown)
    if (key) throw new RemitError('invalid-usage', `${key}: unknown option; there are subagents, decideAs and cwd`)
    this.#subagents = new Map(Object.entries(subagents))
    this.#decideAs = new Map(Object.entries(decideAs))
    this.#cwd = cwd
  }

  /** Runs a tool if it is allowed. The work of a launch runs as the new sub-agent, which is then ended. */
  async run<T>(call: ToolCall, work: () => T): Promise<Awaited<T>> {
    const subagent = await this.admit(call)
    try {
      return await runAs(subagent ?? currentAgent(), work)
    } finally {
      await release(subagent)
    }
  }

  /** Returns the new sub-agent if the call is a launch. The caller has to `release` it. */
  async admit({ name, input, launches }: ToolCall): Promise<Agent | undefined> {
    const args: Arguments = typeof input === 'object' && input && !Array.isArray(input) ? { ...input } : { input }
    if (launches || this.#subagents.has(name))
      return currentAgent().delegate({ type: name, ...handOffIn(args), ...this.#subagents.get(name) })
    const countsAs = this.#decideAs.get(name) ?? `host/${name}`
    await this.check(typeof countsAs === 'string' ? [countsAs, args] : countsAs(args))
    return undefined
  }

  /** Throws unless the gateway allows the call. */
  async check([tool, args]: Question): Promise<void> {
    const decision = await currentAgent().decide(tool, args, { cwd: this.#cwd })
    if (decision.outcome !== 'allow') throw new RefusedError(decision)
  }
}

/** Ends a sub-agent. A failure is only a warning, since throwing would lose its answer, and its token expires anyway. */
export async function release(subagent: Agent | undefined): Promise<void> {
  await subagent?.end().catch((error: Error) => process.emitWarning(`Could not end ${subagent.id}: ${error.message}`))
}

/** The text for the model if the error is a refusal. Any other error is thrown on. */
export function refusalText(error: unknown): string {
  if (error instanceof RefusedError) return error.message
  throw error
}

/** No file tool in the gateway's table deletes, so a deletion is asked about as the command that would do it. */
export function removalOf(path: string): Question {
  return ['host/Bash', { command: `rm -r -- ${shellQuote(path)}` }]
}

/** The current sub-agent's briefing. It is undefined for the root, which hears the user itself. */
export async function currentBriefing(): Promise<string | undefined> {
  const agent = currentAgent()
  if (agent.chain.length > 1 && !briefings.has(agent)) briefings.set(agent, await agent.briefing())
  return briefings.get(agent)
}

/** Whatever is not the task is the context, so that all of the hand-off is screened. */
function handOffIn(args: Arguments): Pick<DelegateOptions, 'task' | 'context'> {
  const key = [...TASK_KEYS, ...Object.keys(args)].find((it) => typeof args[it] === 'string')
  const others = Object.entries(args).filter(([other]) => other !== key)
  return { task: key && String(args[key]), context: others.length > 0 ? Object.fromEntries(others) : undefined }
}
