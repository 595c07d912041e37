import type { Caller } from '../../caller/caller.ts'
import { preview } from '../../decide/admit.ts'
import { findTwinKeys } from '../../facts/argument-shape.ts'
import type { HookAnswer, Role, ToolCall, ToolResult } from '../../hosts/event.ts'
import { Refusal } from '../../http/refusal.ts'
import { digestOf } from '../../json/digest.ts'
import type { ToolAction } from '../../model/action.ts'
import { type Decision, goesAhead, type Reason, reason } from '../../model/decision.ts'
import { MODERN_REVISION } from '../../upstream/transport.ts'
import { expectTexts } from './agent-texts.ts'
import { agentEnded, launchFailed, lineageOf } from './agents.ts'
import { answerOf, question } from './answers.ts'
import { confinedAnswer, confinerOf } from './confinement.ts'
import type { HostSession } from './host-session.ts'
import { recipientOf } from './labels.ts'
import { decideLaunch, launchReturned, openLaunch } from './launches.ts'
import { callRan, dropQuestion, noteQuestion } from './narrowings.ts'
import type { Lineage } from './records.ts'
import type { Ticket } from './tickets.ts'

/** The tool that stands for starting an agent on another machine. */
const REMOTE_LAUNCH = 'RemoteTrigger'

export type FileTicket = (server: string, ticket: Ticket, uri?: string) => Promise<void>

interface Answered {
  decision: Decision
  answer?: HookAnswer
}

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
  const { role } = call
  await dropQuestion(session, call.id)
  await expectTexts(session, call.sends)
  if (call.behindRemit) return vouch(use, fileTicket)
  if (role?.kind === 'resource') {
    await fileTicket(role.server, { callId: idOf(call), principal: use.caller.principal }, role.uri)
    return {}
  }
  const to = role?.kind === 'message' ? await recipientOf(session, role.to) : undefined
  const { decision, answer = answerOf(decision) }: Answered =
    role?.kind === 'launch' ? { decision: await decideHostLaunch(use, role) } : await decideTool(use, call.name, to)
  if (role?.kind === 'spawner' && goesAhead(decision))
    await openLaunch(session, { id: idOf(call), parent: lineage, indirect: true, marks: [], doubts: [] })
  if (answer.ask) await noteQuestion(session, call.id, decision.reasons)
  const held = decision.outcome === 'ask' && decision.approval
  return held ? { ...answer, tellUser: holding(use, `approve ${held.id}`) } : answer
}

export async function afterTool(session: HostSession, result: ToolResult): Promise<HookAnswer> {
  const { callId, outcome, stoppedAgent } = result
  await (outcome === 'done' ? launchReturned(session, result) : launchFailed(session, callId))
  if (outcome === 'done' && stoppedAgent) await agentEnded(session, stoppedAgent.slice(0, 256))
  return outcome === 'interrupted' ? {} : callRan(session, callId)
}

/** Files the ticket for a call that the MCP door will decide. What that door would ask a person, the host asks now. */
async function vouch(use: Use, fileTicket: FileTicket): Promise<HookAnswer> {
  const { session, caller, call } = use
  const hostChecks = hostChecksOf(use)
  const asks = call.canAsk || hostChecks === false ? await previewQuestions(use, hostChecks) : []
  const rules = asks.map(({ rule }) => rule)
  const asked = call.canAsk && asks.length > 0 ? { rules, arguments: digestOf(call.arguments.json) } : undefined
  await fileTicket(call.server, { callId: idOf(call), principal: caller.principal, tool: call.name, asked, hostChecks })
  if (!asked) return asks.length > 0 ? { tellUser: holding(use, 'list') } : {}
  await noteQuestion(session, call.id, asks)
  return question(asks)
}

/** Whether the host checks the call itself. That matters only for a sub-agent, whose writes may have nobody's consent. */
function hostChecksOf({ session, call }: Use): boolean | undefined {
  return session.event.agent && call.hostChecks(session.folders)
}

/** A host that cannot ask would otherwise never show that a call waits for a person. */
function holding({ session, call }: Use, command: string): string {
  return `Remit: ${call.name} needs your approval. In another terminal, run: ${session.commandLine(`approvals ${command}`)}`
}

/** An agent that no hook follows may do anything, so its launch is first decided as the tool that starts remote work. */
async function decideHostLaunch(use: Use, role: Role & { kind: 'launch' }): Promise<Decision> {
  const { session, lineage, call } = use
  const remote = role.remote || session.definitionOf(role.type).remote
  const leave = remote ? (await decideTool(use, REMOTE_LAUNCH)).decision : undefined
  if (leave && !goesAhead(leave)) return leave
  const decision = await decideLaunch(session, lineage, idOf(call), role, call)
  return leave?.outcome === 'ask' && decision.outcome === 'allow' ? leave : decision
}

async function decideTool(use: Use, name: string, recipient?: ToolAction['recipient']): Promise<Answered> {
  const { session, caller, call } = use
  const { event, now } = session
  const { arguments: args, server, planFolder, cwdMayDiffer } = call
  // The shell's parser is loaded by the first call that may need it.
  const { readHostTool } = await import('../../hosts/tools.ts')
  const action: ToolAction = {
    ...session.origin,
    kind: 'tool',
    ...(await readHostTool(server, name, args.value, now.config.hosts, { cwd: event.cwd, planFolder, cwdMayDiffer })),
    arguments: args,
    recipient,
    hostPrompts: call.canAsk,
  }
  if (action.tool.access !== 'read' && !action.local) action.hostChecks = hostChecksOf(use)
  const fault = await findTwinKeys(args, now.policy !== undefined)
  if (fault) return { decision: await now.refuse(caller, action, reason('invalid-arguments', fault)) }
  const confiner = confinerOf(session, call, action)
  if (confiner && action.changes) action.changes = { ...action.changes, confinable: true }
  const { decision } = await session.admit(caller, action)
  return { decision, answer: await confinedAnswer(session, action, decision, confiner) }
}

async function previewQuestions({ session, caller, call }: Use, hostChecks?: boolean): Promise<Reason[]> {
  const { server, name, arguments: args } = call
  const upstream = session.now.upstreams.get(server)
  const credential = upstream?.needsCredential ? await session.now.credentials?.ifUsable(upstream, caller) : undefined
  // The call itself is about to be refused, with the way to connect.
  if (upstream?.needsCredential && !credential) return []
  const entry = await upstream
    ?.findTool({ modern: false, credential }, name)
    .catch(() => upstream.findTool({ modern: true, version: MODERN_REVISION, credential }, name))
    .catch(() => undefined)
  return upstream && entry
    ? preview(session.now, caller, {
        kind: 'tool',
        server,
        ...upstream.describeCall(name, entry, args),
        arguments: args,
        hostPrompts: call.canAsk,
        hostChecks,
      })
    : []
}

function idOf({ id }: ToolCall): string {
  if (id !== undefined) return id
  throw new Refusal(200, 'invalid-request', 'The event has no id for the call. Upgrade the host.')
}
