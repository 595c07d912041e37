import type { IncomingMessage } from 'node:http'
import { Hono } from 'hono'
import type { Caller } from '../../caller/caller.ts'
import { answerOf, context } from '../../hosts/answers.ts'
import { wire as claudeCode } from '../../hosts/claude-code/wire.ts'
import { wire as codex } from '../../hosts/codex/wire.ts'
import type { Dialect } from '../../hosts/dialect.ts'
import { eventSchema, type HookAnswer, type HookEvent } from '../../hosts/event.ts'
import { readRequest } from '../../http/json-request.ts'
import type { App } from '../../http/listener.ts'
import { Refusal } from '../../http/refusal.ts'
import { textAt } from '../../json/text.ts'
import { isObject } from '../../json/value.ts'
import { type Arguments, NO_ARGUMENTS } from '../../model/action.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { type Attempt, guard } from '../guard.ts'
import { endTurn, launchFailed, notePrompt, startAgent } from './agents.ts'
import { briefingOf } from './briefing.ts'
import { launchReturned } from './launches.ts'
import { sessionStarted, userPrompted } from './narrowing.ts'
import { Session } from './session.ts'
import type { Tickets } from './tickets.ts'
import { beforeTool, type FileTicket } from './tool-use.ts'

/** `POST /hooks/<host>` */
export function hookDoor(runtime: Runtime, tickets: Tickets): App {
  const app: App = new Hono()
  for (const dialect of [claudeCode, codex])
    app.post(`/hooks/${dialect.name}`, (c) => serve(runtime.current(), c.env.incoming, dialect, tickets))
  return app
}

function serve(now: Snapshot, incoming: IncomingMessage, dialect: Dialect, tickets: Tickets): Promise<Response> {
  const attempt: Attempt = { action: { kind: 'request', method: `POST /hooks/${dialect.name}` } }
  let name = 'PreToolUse'
  const answer = async (caller: Caller): Promise<Response> => {
    if (!caller.principal.host)
      throw new Refusal(403, 'not-owner', 'Hooks need a host token: `remit token mint --host`.')
    const { value: event, text } = await readRequest(incoming, eventSchema, now.config.limits).catch(
      (error: unknown) => {
        // A host takes any other status from an HTTP hook as leave to go on.
        throw error instanceof Refusal ? new Refusal(200, 'invalid-request', error.message) : error
      },
    )
    name = event.hook_event_name
    const session = new Session(caller, event, dialect, now)
    attempt.caller = session.callerOf()
    return Response.json(await handle(session, text, (...ticket) => tickets.file(caller.principal, ...ticket)))
  }
  return guard(now, incoming, attempt, answer, (decision, refusal) =>
    Response.json(answerOf(name, decision), { status: refusal?.status ?? 200, headers: refusal?.details.headers }),
  )
}

async function handle(session: Session, text: string, fileTicket: FileTicket): Promise<HookAnswer> {
  const { event } = session
  const { agent_id: agent, tool_use_id: call } = event
  switch (event.hook_event_name) {
    case 'PreToolUse':
    case 'PreSkillShellCommand':
      return beforeTool(session, argumentsOf(event, text), fileTicket)
    case 'SessionStart':
      return agent ? {} : sessionStarted(session)
    case 'UserPromptSubmit':
      if (!agent) return userPrompted(session)
      await notePrompt(session, agent, event.prompt ?? '')
      break
    case 'SubagentStart':
      return agent ? brief(session, agent) : {}
    case 'PostToolUse':
      if (call) await launchReturned(session, call)
      break
    case 'PostToolUseFailure':
      if (call) await launchFailed(session, call)
      break
    case 'Stop':
    case 'SubagentStop':
      await endTurn(session)
  }
  return {}
}

async function brief(session: Session, agent: string): Promise<HookAnswer> {
  const { runs, config } = session.now
  const { chain } = session.principalOf({ branch: await startAgent(session, agent), rivals: [] })
  const briefing = briefingOf(chain, (await runs.narrowingsOf(session.runId)) ?? [], config)
  return briefing ? context('SubagentStart', briefing) : {}
}

function argumentsOf({ tool_input: value }: HookEvent, text: string): Arguments {
  if (value === undefined || value === null) return NO_ARGUMENTS
  if (isObject(value)) return { value, json: textAt(text, ['tool_input']) ?? '{}' }
  return { value: { input: value }, json: JSON.stringify({ input: value }) }
}
