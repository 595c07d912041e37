import type { Caller } from '../../caller/caller.ts'
import { preview } from '../../decide/admit.ts'
import { findArgumentFault } from '../../facts/argument-shape.ts'
import { answerOf, question } from '../../hosts/answers.ts'
import type { Role } from '../../hosts/dialect.ts'
import type { HookAnswer, HookEvent } from '../../hosts/event.ts'
import { describeHostTool } from '../../hosts/tools.ts'
import { Refusal } from '../../http/refusal.ts'
import { digestOf } from '../../json/digest.ts'
import { type Arguments, HOST_SERVER, type ToolAction } from '../../model/action.ts'
import { type Decision, goesAhead, type Reason, reason } from '../../model/decision.ts'
import { MODERN_REVISION } from '../../upstream/transport.ts'
import { lineageOf, typeOfAgent } from './agents.ts'
import { decideLaunch, openLaunch } from './launches.ts'
import { findUpstream, type McpName, parseMcpName } from './mcp-names.ts'
import type { Lineage } from './records.ts'
import type { Session } from './session.ts'
import type { Ticket } from './tickets.ts'

export type FileTicket = (server: string, ticket: Ticket, uri?: string) => Promise<void>

interface Use {
  session: Session
  lineage: Lineage
  caller: Caller
  args: Arguments
}

/** Decides a tool call that is about to run. One that will reach the MCP door only gets a ticket: it is decided there. */
export async function beforeTool(session: Session, args: Arguments, fileTicket: FileTicket): Promise<HookAnswer> {
  const { event, dialect, now } = session
  if (event.tool_name === undefined) throw new Refusal(200, 'invalid-request', 'The event has no tool_name.')
  const lineage = await lineageOf(session)
  const use = { session, lineage, caller: session.callerOf(lineage), args }
  const answer = (decision: Decision): HookAnswer => answerOf(event.hook_event_name, decision)

  const upstreams = isShadowed(event) ? [] : now.upstreams.keys()
  const mcp = parseMcpName(event.tool_name, event.mcp_server?.name, upstreams)
  if (mcp && !mcp.behindRemit) return answer(await decideTool(use, mcp.server, mcp.tool))
  if (mcp) {
    const asks = dialect.prompts ? await previewQuestions(use, mcp) : []
    const asked = asks.length > 0 ? { rules: asks.map(({ rule }) => rule), arguments: digestOf(args.json) } : undefined
    await fileTicket(mcp.server, { callId: callIdOf(session), principal: use.caller.principal, tool: mcp.tool, asked })
    return asked ? question(asks) : {}
  }

  const name = dialect.toolName(event.tool_name)
  if (describeHostTool(HOST_SERVER, name, {}, now.config.hosts).passes) {
    const passing = { kind: 'session' as const, method: `${event.hook_event_name} ${name}` }
    return answer((await now.admit(use.caller, passing)).decision)
  }
  const role = dialect.roleOf(name, args.value)
  if (role?.kind === 'launch') return answer(await decideHostLaunch(use, role))
  const upstream = role?.kind === 'resource' ? findUpstream(role.server, now.upstreams.keys()) : undefined
  if (role?.kind === 'resource' && upstream) {
    await fileTicket(upstream, { callId: callIdOf(session), principal: use.caller.principal }, role.uri)
    return {}
  }
  const to =
    role?.kind === 'message' ? { type: role.to && (await typeOfAgent(session, role.to.slice(0, 256))) } : undefined
  const decision = await decideTool(use, HOST_SERVER, name, to)
  if (role?.kind === 'spawner' && goesAhead(decision))
    await openLaunch(session, { id: callIdOf(session), parent: lineage, indirect: true, marks: [], doubts: [] })
  return answer(decision)
}

/** An agent that no hook follows may do anything, so its launch is first decided as the tool that starts remote work. */
async function decideHostLaunch(use: Use, role: Role & { kind: 'launch' }): Promise<Decision> {
  const { session, lineage, args } = use
  const remote = session.dialect.launchesRemotely?.(role.type, session.event, session.projectDir)
  const leave = remote ? await decideTool(use, HOST_SERVER, 'RemoteTrigger') : undefined
  if (leave && !goesAhead(leave)) return leave
  const decision = await decideLaunch(session, lineage, callIdOf(session), role, args)
  return leave?.outcome === 'ask' && decision.outcome === 'allow' ? leave : decision
}

async function decideTool(
  { session, caller, args }: Use,
  server: string,
  name: string,
  recipient?: ToolAction['recipient'],
): Promise<Decision> {
  const { event, dialect, now } = session
  const where = { cwd: event.cwd, planFolder: dialect.planFolder?.(event) }
  const action: ToolAction = {
    ...session.origin,
    kind: 'tool',
    ...describeHostTool(server, name, args.value, now.config.hosts, where),
    arguments: args,
    recipient,
    hostPrompts: dialect.prompts && event.hook_event_name === 'PreToolUse',
  }
  const fault = findArgumentFault(args.value, undefined, args.json.length)
  if (fault) return now.refuse(caller, action, reason('invalid-arguments', fault.slice(0, 1000)))
  return (await now.admit(caller, action)).decision
}

/** What the MCP door would ask a person, so that the host can ask now. What is not asked now is held there instead. */
async function previewQuestions({ session, caller, args }: Use, { server, tool }: McpName): Promise<Reason[]> {
  const upstream = session.now.upstreams.get(server)
  const entry = await upstream
    ?.findTool({ modern: false }, tool)
    .catch(() => upstream.findTool({ modern: true, version: MODERN_REVISION }, tool))
    .catch(() => undefined)
  return entry ? preview(session.now, caller, { kind: 'tool', server, tool: entry.facts, arguments: args }) : []
}

/** A server from other settings than Remit's may have an upstream's name, and its calls would never reach the MCP door. */
function isShadowed({ mcp_server, remit }: HookEvent): boolean {
  return mcp_server?.source !== undefined && remit?.mcp_source !== undefined && mcp_server.source !== remit.mcp_source
}

function callIdOf({ event }: Session): string {
  if (event.tool_use_id !== undefined) return event.tool_use_id
  throw new Refusal(200, 'invalid-request', 'The event has no tool_use_id. Upgrade the host.')
}
