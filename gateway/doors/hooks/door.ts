import type { IncomingMessage } from 'node:http'
import { Hono } from 'hono'
import type { Caller } from '../../caller/caller.ts'
import type { HookAnswer, HookEvent } from '../../hosts/event.ts'
import type { Host } from '../../hosts/host.ts'
import { HOSTS } from '../../hosts/registry.ts'
import { readRequest } from '../../http/json-request.ts'
import type { App } from '../../http/listener.ts'
import { Refusal } from '../../http/refusal.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { type Attempt, guard } from '../guard.ts'
import { expectTexts, isAgentText } from './agent-texts.ts'
import { agentEnded, endTurn, forgetAllBut, notePrompt, startAgent } from './agents.ts'
import { answerOf } from './answers.ts'
import { briefingOf } from './briefing.ts'
import { HostSession } from './host-session.ts'
import { NotRecorded, sessionStarted } from './narrowings.ts'
import { PROMPTED, remember } from './project-sessions.ts'
import { commandExpanded, prompted } from './prompts.ts'
import type { Tickets } from './tickets.ts'
import { afterTool, beforeTool, type FileTicket } from './tool-use.ts'

/** `POST /hooks/<host>` */
export function hookDoor(runtime: Runtime, tickets: Tickets): App {
  const app: App = new Hono()
  for (const host of HOSTS)
    app.post(`/hooks/${host.name}`, (c) => serve(runtime.current(), c.env.incoming, host, tickets))
  return app
}

async function serve(now: Snapshot, incoming: IncomingMessage, host: Host, tickets: Tickets): Promise<Response> {
  const wire = await host.wire()
  const attempt: Attempt = { action: { kind: 'request', method: `POST /hooks/${host.name}` } }
  let event: HookEvent | undefined
  const answer = async (caller: Caller): Promise<Response> => {
    if (!caller.principal.host)
      throw new Refusal(403, 'not-owner', 'Hooks need a host token: `remit token mint --host`.')
    const { value, text } = await readRequest(incoming, wire.schema, now.config.limits).catch((error: unknown) => {
      // A host takes any other status from an HTTP hook as leave to go on.
      throw error instanceof Refusal ? new Refusal(200, 'invalid-request', error.message) : error
    })
    event = wire.read(value, text, [...now.upstreams.keys()])
    const session = new HostSession(caller, event, host.name, wire, now)
    session.left = () => incoming.socket.destroyed
    attempt.caller = session.callerOf()
    const said = await handle(session, (...ticket) => tickets.file(caller.principal, ...ticket)).catch(
      (error: unknown) => {
        if (error instanceof NotRecorded) return answerOf(error.decision)
        throw error
      },
    )
    return Response.json(wire.write(said, event))
  }
  return guard(now, incoming, attempt, answer, (decision, refusal) =>
    Response.json(wire.write(answerOf(decision), event), {
      status: refusal?.status ?? 200,
      headers: refusal?.details.headers,
    }),
  )
}

async function handle(session: HostSession, fileTicket: FileTicket): Promise<HookAnswer> {
  const { event } = session
  const agent = event.agent?.id
  switch (event.kind) {
    case 'tool-call':
      return beforeTool(session, event.call, fileTicket)
    case 'session-start':
      return agent ? {} : sessionStarted(session, event.source)
    case 'session-end':
      // The session that follows a /clear then knows which one it replaced.
      await session.read()
      await remember(session, PROMPTED)
      return {}
    case 'prompt':
      if (event.prompt.endedAgent) await agentEnded(session, event.prompt.endedAgent)
      if (!agent) return prompted(session, event.prompt)
      await notePrompt(session, agent, event.prompt.text)
      await isAgentText(session, event.prompt.text)
      return {}
    case 'command':
      return agent ? {} : commandExpanded(session, event.prompt, event.command)
    case 'agent-start':
      return agent
        ? { tellAgent: await briefingOf(session.now, session.callerOf(await startAgent(session, agent))) }
        : {}
    case 'tool-result':
      return afterTool(session, event.result)
    case 'turn-end':
      await endTurn(session)
      if (event.running) await forgetAllBut(session, event.running)
      await expectTexts(session, event.scheduled, true)
      return {}
    case 'other':
      return {}
  }
}
