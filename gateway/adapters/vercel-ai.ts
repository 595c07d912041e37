// Remit for the Vercel AI SDK: `remit-gateway/vercel-ai`.
import { currentAgent, runAs } from '../sdk/current.ts'
import { type AdapterOptions, alreadyDecided, currentBriefing, Guard, release } from './guard.ts'

export { type AdapterOptions, viaGateway } from './guard.ts'

type Execute = (input: unknown, options: unknown) => unknown
type Instructions = string | object | undefined

interface Step {
  instructions?: Instructions
  system?: Instructions
}

interface Settings {
  tools?: Record<string, { execute?: Execute }>
  prepareStep?(step: Step): Step | undefined | Promise<Step | undefined>
}

/**
 * The settings of a `ToolLoopAgent`, `generateText` or `streamText`, with its local tools decided, its sub-agents
 * launched, and its briefing added if it is a sub-agent. A refusal reaches the model as the tool's error.
 *
 * @example
 * new ToolLoopAgent(withRemit({ model, tools }, { subagents: { reader: { grant: { access: 'read' } } } }))
 */
export function withRemit<T extends object>(settings: T, options: AdapterOptions = {}): T {
  const guard = new Guard(options)
  const { tools = {}, prepareStep }: Settings = settings
  const guarded = Object.entries(tools).map(([name, tool]) => {
    if (!tool.execute || alreadyDecided.has(tool)) return [name, tool]
    const copy = { ...tool, execute: askingFirst(name, tool.execute.bind(tool), isGenerator(tool.execute), guard) }
    alreadyDecided.add(copy)
    return [name, copy]
  })
  return {
    ...settings,
    tools: Object.fromEntries(guarded),
    async prepareStep(step: Step): Promise<Step | undefined> {
      const [prepared, content] = [await prepareStep?.(step), await currentBriefing()]
      if (!content) return prepared
      // A step's instructions carry over to the next, so the briefing may be among them already.
      const own = [prepared?.instructions ?? prepared?.system ?? step.instructions ?? []]
        .flat()
        .map((it) => (typeof it === 'string' ? { role: 'system', content: it } : it))
        .filter((it) => Object(it).content !== content)
      return { ...prepared, instructions: [...own, { role: 'system', content }] }
    },
  }
}

function isGenerator(execute: Execute): boolean {
  return execute.constructor.name === 'AsyncGeneratorFunction'
}

function askingFirst(name: string, execute: Execute, streams: boolean, guard: Guard): Execute {
  if (!streams) return (input, options) => guard.run({ name, input }, () => lastOf(execute(input, options)))
  return async function* (input, options) {
    const subagent = await guard.admit({ name, input })
    const agent = subagent ?? currentAgent()
    const outputs = execute(input, options) as AsyncGenerator
    try {
      // A generator runs in the context of whoever asks for its next value.
      const next = () => runAs(agent, () => outputs.next())
      for (let output = await next(); !output.done; output = await next()) yield output.value
    } finally {
      await runAs(agent, () => outputs.return(undefined)).finally(() => release(subagent))
    }
  }
}

/** A plain function may return a stream too, whose last value is the result. */
async function lastOf(result: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(result))) return result
  let last: unknown
  for await (const output of result as AsyncIterable<unknown>) last = output
  return last
}
