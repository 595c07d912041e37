// The narrowings of a host's session: how one is made, passed to a fork, and lifted by the user's yes.

import { type HookAnswer, LIFT_PROMPT, type SessionSource } from '../../hosts/event.ts'
import { Refusal } from '../../http/refusal.ts'
import type { ControlAction } from '../../model/action.ts'
import type { Decision, Reason } from '../../model/decision.ts'
import { codeOf, messageOf } from '../../model/errors.ts'
import { afterYes, type Field, fields, type Narrowing } from '../../runs/records.ts'
import { forgetRunning } from './agents.ts'
import type { HostSession } from './host-session.ts'
import { inheritLabels } from './labels.ts'
import { PROMPTED, RESUMED, recall, remember } from './project-sessions.ts'

export const HOW_TO_LIFT = `To lift, send "${LIFT_PROMPT}".`

/** A run may be narrowed 100 times, and a fork must leave room for its own. */
const MAX_INHERITED = 50
const MAX_OPEN_QUESTIONS = 64

export async function sessionStarted(session: HostSession, source: SessionSource): Promise<HookAnswer> {
  await session.note({ announced: true, ...(source !== 'compacted' && { fresh: source === 'new' }) })
  if (source !== 'compacted') await forgetRunning(session)
  if (source !== 'new' && source !== 'cleared') await inherit(session, PROMPTED)
  if (source === 'resumed') await remember(session, RESUMED)
  // By this record `remit exec` knows which session to resume, even if nothing more happens in it.
  if (source === 'forked' || source === 'resumed') await recordControl(session, {}, `${session.event.name} ${source}`)
  const kept = (await session.now.runs.narrowingsOf(session.runId)) ?? []
  const own = kept.filter(({ by }) => by === 'user')
  if (kept.length > 0)
    return { tellUser: `Remit: this session keeps ${quoted(kept)}. ${own.length > 0 ? HOW_TO_LIFT : ''}`.trim() }
  const [previous] = source === 'cleared' ? await recall(session, PROMPTED) : []
  const ended = previous === undefined ? [] : await limitsInForce(session, previous)
  if (source === 'cleared') await remember(session, PROMPTED)
  return ended.length > 0
    ? { tellUser: `Remit: this is a new session, so ${quoted(ended)} no longer binds. Say it again to keep it.` }
    : {}
}

/** A host does not say which session a new one came from, so it takes the narrowings and labels of each candidate. */
export async function inherit(session: HostSession, from: Field<string[]>): Promise<void> {
  const { runs } = session.now
  if (await runs.narrowingsOf(session.runId)) return
  const ids = await recall(session, from)
  const all = await Promise.all(ids.map((id) => runs.narrowingsOf(id)))
  const distinct = new Map<string, Narrowing>()
  for (const it of all.flatMap((narrowings) => narrowings ?? [])) {
    const key = JSON.stringify([it.by === 'user', it.grant])
    const known = distinct.get(key)
    if (known ? known.unclear && !it.unclear : distinct.size < MAX_INHERITED) distinct.set(key, it)
  }
  for (const narrowing of distinct.values()) await narrow(session, narrowing)
  await inheritLabels(
    session,
    ids.filter((_, i) => all[i]),
    () => recordControl(session, {}),
  )
}

/** The narrowings from the user's words that have not been lifted. */
export async function limitsInForce(session: HostSession, runId = session.runId): Promise<Narrowing[]> {
  return ((await session.now.runs.narrowingsOf(runId)) ?? []).filter(({ by }) => by === 'user')
}

export async function narrow(
  session: HostSession,
  { grant, by, words, summary, unclear, untilAgreed }: Omit<Narrowing, 'id' | 'at'>,
): Promise<string> {
  await recordControl(session, { narrow: grant, words })
  const id = await session.now.runs
    .narrow(session.runId, grant, by, { words, summary, unclear, untilAgreed })
    .catch((error: unknown) => {
      // The run has no room for another narrowing. The prompt is blocked, and its user should hear why.
      throw codeOf(error) === 'conflict' ? new Refusal(200, 'limit-exceeded', messageOf(error)) : error
    })
  session.now.streams.toolsChanged(session.runId)
  return id
}

/** A host reports no answer to its question. So what a yes would settle is kept until the call is seen to have run. */
export async function noteQuestion(session: HostSession, callId: string | undefined, reasons: Reason[]): Promise<void> {
  const asked = reasons.flatMap(({ lifts, allows }) => ((lifts ?? allows) ? { callId, lifts, allows } : []))
  if (callId === undefined || asked.length === 0) return
  await session.note(({ questions = [] }) => ({ questions: [...questions, ...asked].slice(-MAX_OPEN_QUESTIONS) }))
}

export async function callRan(session: HostSession, callId: string): Promise<HookAnswer> {
  const answered = (await session.read()).questions?.filter((it) => it.callId === callId) ?? []
  if (answered.length === 0) return {}
  const lifted = (await limitsInForce(session)).filter(({ id }) => answered.some(({ lifts }) => lifts === id))
  await settle(session, answered)
  await dropQuestion(session, callId)
  return lifted.length > 0 ? { tellUser: `Remit: lifted ${quoted(lifted)}.` } : {}
}

/** Some models use a call's id again. The result of the new call must not pass for a yes to the old one. */
export async function dropQuestion(session: HostSession, callId: string | undefined): Promise<void> {
  if (!session.record.questions?.some((it) => it.callId === callId)) return
  await session.note(({ questions }) => ({ questions: questions?.filter((it) => it.callId !== callId) }))
}

/** Applies the user's yes. */
export async function settle(session: HostSession, questions: Pick<Reason, 'lifts' | 'allows'>[]): Promise<void> {
  const { now, runId } = session
  const lift = [...new Set(questions.flatMap(({ lifts }) => lifts ?? []))]
  if (lift.length > 0) await recordControl(session, { lift })
  await now.runs.edit(runId, [], (draft, run, at) => draft.put(fields.run, afterYes(run, questions, at)))
  now.streams.toolsChanged(runId)
}

/** Logs a change before it is made, and makes the run known. Throws if it cannot be logged. */
export async function recordControl(
  session: HostSession,
  control: ControlAction['control'],
  method = session.event.name,
): Promise<void> {
  const { decision } = await session.now.admit(session.callerOf(), { method, kind: 'control', control })
  if (decision.outcome !== 'allow') throw new NotRecorded(decision)
}

/** A change to the run was refused. That refusal is in the log already, if the log can be written at all. */
export class NotRecorded extends Error {
  readonly decision: Decision

  constructor(decision: Decision) {
    super('The change was refused.')
    this.decision = decision
  }
}

export function quoted(narrowings: Pick<Narrowing, 'words' | 'grant'>[]): string {
  return [...new Set(narrowings.map(({ words, grant }) => (words ? `"${words}"` : JSON.stringify(grant))))].join(', ')
}
