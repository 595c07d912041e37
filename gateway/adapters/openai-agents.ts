// Remit for the OpenAI Agents SDK: `remit-gateway/openai-agents`.
import { RemitError } from '../model/errors.ts'
import { type AdapterOptions, alreadyDecided, currentBriefing, Guard, refusalText, removalOf } from './guard.ts'

export { type AdapterOptions, viaGateway } from './guard.ts'

interface Operation {
  path: string
  diff?: string
  moveTo?: string
}

type Edit = (operation: Operation, context: unknown) => Promise<unknown>

interface Tool {
  type: string
  name: string
  invoke?(context: unknown, input: string, details: unknown): Promise<unknown>
  shell?: { run(action: { commands: string[] }, ...rest: unknown[]): Promise<unknown> }
  editor?: Record<'createFile' | 'updateFile' | 'deleteFile', Edit>
}

interface OpenAiAgent {
  name: string
  instructions: string | ((context: unknown, agent: unknown) => string | Promise<string>)
  tools: Tool[]
  mcpServers: { name: string }[]
  handoffs: (OpenAiAgent | { agent: OpenAiAgent })[]
  asTool(options: unknown): Tool
}

const guardedAgents = new WeakSet<OpenAiAgent>()
/** The `asTool` tools of guarded agents. The SDK has no public way from such a tool back to its agent. */
const subagentTools = new WeakSet<Tool>()

/**
 * Changes an agent in place: its local tools are decided, its `asTool` tools are launches, and it is briefed if it
 * is a sub-agent. The agents that it hands off to are changed too.
 *
 * @example
 * const reader = withRemit(new Agent({ name: 'reader', mcpServers: [viaGateway(files)] }))
 * const lead = withRemit(new Agent({ name: 'lead', tools: [reader.asTool({})] }))
 */
export function withRemit<T extends { name: string; tools: object[] }>(agent: T, options: AdapterOptions = {}): T {
  guardAgent(agent as unknown as OpenAiAgent, new Guard(options))
  return agent
}

function guardAgent(agent: OpenAiAgent, guard: Guard): void {
  if (guardedAgents.has(agent)) return
  const direct = agent.mcpServers.find((server) => !alreadyDecided.has(server))
  if (direct)
    throw new RemitError(
      'invalid-usage',
      `${agent.name}: nothing would decide the tools of the MCP server ${direct.name}. ` +
        'Put it behind the gateway and mark it with viaGateway(server), or pass its tools in `tools`.',
    )
  agent.tools = agent.tools.map((tool) => (alreadyDecided.has(tool) ? tool : guarded(tool, guard)))
  guardedAgents.add(agent)
  for (const target of agent.handoffs) guardAgent('agent' in target ? target.agent : target, guard)
  const { instructions, asTool } = agent
  agent.instructions = async (context, running) => {
    const own = typeof instructions === 'function' ? await instructions(context, running) : instructions
    return [own, await currentBriefing()].filter(Boolean).join('\n\n')
  }
  agent.asTool = (options) => {
    const tool = asTool.call(agent, options)
    subagentTools.add(tool)
    return tool
  }
}

/** A tool that asks first. A hosted tool runs at the model's provider, and stays as it is. */
function guarded(original: Tool, guard: Guard): Tool {
  const { type, name, invoke, shell, editor } = original
  const launches = subagentTools.has(original)
  // Only an `asTool` tool has `on`.
  if ('on' in original && !launches)
    throw new RemitError('invalid-usage', `${name}: pass its agent to withRemit before calling asTool on it.`)
  if (type === 'computer') throw new RemitError('invalid-usage', `${name}: Remit cannot decide a computer tool.`)
  // The SDK resumes a sub-agent by its tool's identity. Any other tool is copied, since agents may share it.
  const tool = launches ? original : { ...original }
  if (invoke)
    tool.invoke = (context, text, details) =>
      guard.run({ name, input: parsed(text), launches }, () => invoke(context, text, details)).catch(refusalText)
  if (shell) tool.shell = guardedShell(shell, guard)
  if (editor) tool.editor = guardedEditor(editor, guard)
  alreadyDecided.add(tool)
  return tool
}

function guardedShell(shell: NonNullable<Tool['shell']>, guard: Guard): Tool['shell'] {
  return {
    async run(action, ...rest) {
      try {
        for (const command of action.commands) await guard.check(['host/Bash', { command }])
      } catch (error) {
        return { output: [{ stdout: '', stderr: refusalText(error), outcome: { type: 'exit', exitCode: 1 } }] }
      }
      return shell.run(action, ...rest)
    },
  }
}

function guardedEditor(editor: NonNullable<Tool['editor']>, guard: Guard): Tool['editor'] {
  const askingFirst =
    (method: keyof typeof editor, tool?: string): Edit =>
    async (operation, context) => {
      const { path, moveTo, diff } = operation
      try {
        if (!tool || moveTo) await guard.check(removalOf(path))
        if (tool) await guard.check([tool, { file_path: moveTo ?? path, diff }])
      } catch (error) {
        return { status: 'failed', output: refusalText(error) }
      }
      return editor[method](operation, context)
    }
  return {
    createFile: askingFirst('createFile', 'host/Write'),
    updateFile: askingFirst('updateFile', 'host/Edit'),
    deleteFile: askingFirst('deleteFile'),
  }
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}
