import type { Caller } from '../../caller/caller.ts'
import { preview } from '../../decide/admit.ts'
import { findArgumentFault } from '../../facts/argument-shape.ts'
import type { HookAnswer, Role, ToolCall } from '../../hosts/event.ts'
import { describeHostTool } from '../../hosts/tools.ts'
import { Refusal } from '../../http/refusal.ts'
import { digestOf } from '../../json/digest.ts'
import type { ToolAction } from '../../model/action.ts'
import { type Decision, goesAhead, type Reason, reason } from '../../model/decision.ts'
import { MODERN_REVISION } from '../../upstream/transport.ts'
import { lineageOf, typeOfAgent } from './agents.ts'
import { answerOf, question } from './answers.ts'
import type { HostSession } from './host-session.ts'
import { decideLaunch, openLaunch } from './launches.ts'
import type { Lineage } from './records.ts'
import type { Ticket } from './tickets.ts'

/** The tool that stands for starting an agent on another machine. */
const REMOTE_LAUNCH = 'RemoteTrigger'

export type FileTicket = (server: string, ticket: Ticket, uri?: string) => Promise<void>

interface Use {
  session: HostSession
  lineage: Lineage
  caller: Caller
  call: ToolCall
}

/** Decides a tool call that is about to run. One that will reach the MCP door only gets a ticket: it is decided there. */
export async function beforeTool(session: HostSession, call: ToolCall, fileTicket: FileTicket): Promise<HookAnswer> {
  const lineage = await lineageOf(session)
  const use = { session, lineage, caller: session.callerOf(lineage), call }
  const { principal } = use.caller
  const { role } = call
  if (call.behindRemit) {
    const asks = call.canAsk ? await previewQuestions(use) : []
    const rules = asks.map(({ rule }) => rule)
    const asked = asks.length > 0 ? { rules, arguments: digestOf(call.arguments.json) } : undefined
    await fileTicket(call.server, { callId: idOf(call), principal, tool: call.name, asked })
    return asked ? question(asks) : {}
  }
  if (role?.kind === 'resource') {
    await fileTicket(role.server, { callId: idOf(call), principal }, role.uri)
    return {}
  }
  if (role?.kind === 'launch') return answerOf(await decideHostLaunch(use, role))
  const to =
    role?.kind === 'message' ? { type: role.to && (await typeOfAgent(session, role.to.slice(0, 256))) } : undefined
  const decision = await decideTool(use, call.name, to)
  if (role?.kind === 'spawner' && goesAhead(decision))
    await openLaunch(session, { id: idOf(call), parent: lineage, indirect: true, marks: [], doubts: [] })
  return answerOf(decision)
}

/** An agent that no hook follows may do anything, so its launch is first decided as the tool that starts remote work. */
async function decideHostLaunch(use: Use, role: Role & { kind: 'launch' }): Promise<Decision> {
  const { session, lineage, call } = use
  const remote = role.remote || session.definitionOf(role.type).remote
  const leave = remote ? await decideTool(use, REMOTE_LAUNCH) : undefined
  if (leave && !goesAhead(leave)) return leave
  const decision = await decideLaunch(session, lineage, idOf(call), role, call)
  return leave?.outcome === 'ask' && decision.outcome === 'allow' ? leave : decision
}

async function decideTool(
  { session, caller, call }: Use,
  name: string,
  recipient?: ToolAction['recipient'],
): Promise<Decision> {
  const { event, now } = session
  const { arguments: args, server, planFolder } = call
  const action: ToolAction = {
    ...session.origin,
    kind: 'tool',
    ...describeHostTool(server, name, args.value, now.config.hosts, { cwd: event.cwd, planFolder }),
    arguments: args,
    recipient,
    hostPrompts: call.canAsk,
  }
  const fault = findArgumentFault(args.value, undefined, args.json.length)
  if (fault) return now.refuse(caller, action, reason('invalid-arguments', fault.slice(0, 1000)))
  return (await now.admit(caller, action)).decision
}

/** What the MCP door would ask a person, so that the host can ask now. What is not asked now is held there instead. */
async function previewQuestions({ session, caller, call }: Use): Promise<Reason[]> {
  const { server, name, arguments: args } = call
  const upstream = session.now.upstreams.get(server)
  const entry = await upstream
    ?.findTool({ modern: false }, name)
    .catch(() => upstream.findTool({ modern: true, version: MODERN_REVISION }, name))
    .catch(() => undefined)
  return entry ? preview(session.now, caller, { kind: 'tool', server, tool: entry.facts, arguments: args }) : []
}

function idOf({ id }: ToolCall): string {
  if (id !== undefined) return id
  throw new Refusal(200, 'invalid-request', 'The event has no id for the call. Upgrade the host.')
}
