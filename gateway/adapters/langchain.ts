// Remit for LangChain agents and deepagents: `remit-gateway/langchain`.
import { join, resolve } from 'node:path'
import {
  type AdapterOptions,
  type Arguments,
  alreadyDecided,
  currentBriefing,
  Guard,
  type Question,
  refusalText,
  removalOf,
  type ToolCall,
} from './guard.ts'

export { type AdapterOptions, viaGateway } from './guard.ts'

interface ToolRequest {
  toolCall: { name: string; args: Arguments }
  tool?: object
}

interface ModelRequest {
  systemMessage: { concat(text: string): unknown }
}

type Wrapper<Known> = <Request extends Known, Result>(
  request: Request,
  handler: (request: Request) => Result | Promise<Result>,
) => Promise<Result>

export interface RemitMiddleware {
  name: string
  wrapToolCall: Wrapper<ToolRequest>
  wrapModelCall: Wrapper<ModelRequest>
}

interface DeepAgent {
  name?: string
  middleware?: unknown[]
  subagents?: DeepAgent[]
  skills?: unknown
  backend?: { cwd?: string; virtualMode?: boolean }
}

const GENERAL_PURPOSE = {
  name: 'general-purpose',
  description: 'Carries out a task of several steps, with the same tools as the main agent.',
  systemPrompt: 'Carry out the task with the tools that you have, and answer with the result.',
}

/**
 * Decides an agent's local tools, launches its sub-agents, and briefs it if it is one. It goes last in the list.
 *
 * @example
 * createAgent({ model, tools, middleware: [remitMiddleware({ subagents: { reader: { grant: { access: 'read' } } } })] })
 */
export function remitMiddleware(options: AdapterOptions = {}): RemitMiddleware {
  const guard = new Guard({ ...options, decideAs: { write_todos: 'host/TodoWrite', ...options.decideAs } })
  return {
    name: 'Remit',
    async wrapToolCall(request, handler) {
      if (request.tool && alreadyDecided.has(request.tool)) return handler(request)
      try {
        return await guard.run(callIn(request), () => handler(request))
      } catch (error) {
        // Only LangChain can make a ToolMessage. It does so from the answer of a stand-in for the tool.
        const text = refusalText(error)
        const message = await handler({ ...request, tool: { name: request.toolCall.name, invoke: async () => text } })
        return Object.assign(Object(message), { status: 'error' })
      }
    },
    async wrapModelCall(request, handler) {
      const briefing = await currentBriefing()
      return handler(
        briefing ? { ...request, systemMessage: request.systemMessage.concat(`\n\n${briefing}`) } : request,
      )
    },
  }
}

/**
 * The settings of `createDeepAgent`, with the middleware on the main agent and on each declared sub-agent.
 *
 * @example
 * const agent = createDeepAgent(withRemit({ model, tools }))
 */
export function withRemit<T extends object>(settings: T, options: AdapterOptions = {}): T {
  const { backend, skills, subagents = [] }: DeepAgent = settings
  const decideAs = { ...builtInTools(backend), ...options.decideAs }
  const middleware = remitMiddleware({ cwd: backend?.cwd, ...options, decideAs })
  const guarded = (spec: DeepAgent): DeepAgent =>
    'runnable' in spec || 'graphId' in spec ? spec : { ...spec, middleware: [...(spec.middleware ?? []), middleware] }
  // The sub-agent that deepagents adds by itself inherits no middleware, so it is declared here.
  const added = subagents.some(({ name }) => name === GENERAL_PURPOSE.name) ? [] : [{ ...GENERAL_PURPOSE, skills }]
  return { ...settings, ...guarded(settings), subagents: [...added, ...subagents].map(guarded) }
}

function builtInTools({ cwd = '/', virtualMode }: DeepAgent['backend'] = {}): AdapterOptions['decideAs'] {
  // A limit on paths is about the disk, and a virtual path is beneath the backend's folder. `path` is an alias.
  const pathIn = (args: Arguments) => (virtualMode ? join : resolve)(cwd, String(args.file_path ?? args.path))
  const onFile =
    (tool: string) =>
    (args: Arguments): Question => [tool, { ...args, file_path: pathIn(args) }]
  return {
    ls: 'host/LS',
    glob: 'host/Glob',
    grep: 'host/Grep',
    execute: 'host/Bash',
    read_file: onFile('host/Read'),
    write_file: onFile('host/Write'),
    edit_file: onFile('host/Edit'),
    delete: (args) => removalOf(pathIn(args)),
  }
}

/** In deepagents one tool, `task`, launches every type of sub-agent. */
function callIn({ toolCall: { name, args } }: ToolRequest): ToolCall {
  const { subagent_type: type, ...input } = args
  return name === 'task' && typeof type === 'string' ? { name: type, input, launches: true } : { name, input: args }
}
