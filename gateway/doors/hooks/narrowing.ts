// How a host's run comes to be narrowed: by the user's words, or by the session that it was forked from.
import { findReadOnlyLimit, isHostNotification } from '../../facts/instruction/index.ts'
import type { HookAnswer, SessionSource } from '../../hosts/event.ts'
import type { Decision } from '../../model/decision.ts'
import type { Grant } from '../../model/grant.ts'
import { cutMiddle } from '../../model/text.ts'
import type { Field, Narrowing } from '../../runs/records.ts'
import { forgetRunning } from './agents.ts'
import { answerOf } from './answers.ts'
import type { HostSession } from './host-session.ts'
import { PROMPTED, RESUMED, recall, remember } from './project-sessions.ts'

/** Characters. Every record of the run repeats it. */
const KEPT_PROMPT = 2000

/** Records the prompt as the run's instruction. Its words can only tighten the run. */
export async function userPrompted(session: HostSession, prompt: string): Promise<HookAnswer> {
  const { masker, config } = session.now
  if (isHostNotification(prompt)) return {}
  const { announced } = await session.note({ instruction: cutMiddle(masker.text(prompt), KEPT_PROMPT) })
  // Older versions of Claude Code report a fork as the old session's resumption, and then go on under a new id.
  const inherited = !announced && (await inherit(session, RESUMED))
  await remember(session, PROMPTED)
  const ban = findReadOnlyLimit(prompt, config.hosts.read_only_phrases)
  const { decision, id } = await narrow(session, ban && { access: 'read' }, 'user')
  if (decision.outcome !== 'allow') return answerOf(decision)
  if (!ban || !id) return inherited ? reminder(session) : {}
  const said = `Remit: you said "${ban.phrase}", so this session and its sub-agents are read-only.`
  return { tellUser: `${said} ${howToLift(session, id)}` }
}

export async function sessionStarted(session: HostSession, source: SessionSource): Promise<HookAnswer> {
  await session.note({ announced: true })
  if (source !== 'compacted') await forgetRunning(session)
  if (source !== 'new' && source !== 'cleared') await inherit(session, PROMPTED)
  if (source === 'resumed') await remember(session, RESUMED)
  return reminder(session)
}

/** A host does not say which session a new one came from, so it takes the narrowings of each that it could have. */
async function inherit(session: HostSession, from: Field<string[]>): Promise<boolean> {
  const { runs } = session.now
  if (await runs.narrowingsOf(session.runId)) return false
  const all = await Promise.all((await recall(session, from)).map((id) => runs.narrowingsOf(id)))
  const inherited = new Map(all.flatMap((it) => it ?? []).map((it) => [JSON.stringify(it.grant), it]))
  for (const { grant, by } of inherited.values()) await narrow(session, grant, by)
  return inherited.size > 0
}

async function reminder(session: HostSession): Promise<HookAnswer> {
  const lines = ((await session.now.runs.narrowingsOf(session.runId)) ?? []).map(
    ({ id, grant }) =>
      `Remit: this session keeps an earlier limit, ${JSON.stringify(grant)}. ${howToLift(session, id)}`,
  )
  return lines.length > 0 ? { tellUser: lines.join('\n') } : {}
}

/** With no grant, it only logs the event and makes the run known. */
async function narrow(
  session: HostSession,
  grant: Grant | undefined,
  by: Narrowing['by'],
): Promise<{ decision: Decision; id?: string }> {
  const { now } = session
  const action = { ...session.origin, kind: 'control' as const, control: { narrow: grant } }
  const { decision } = await now.admit(session.callerOf(), action)
  if (!grant || decision.outcome !== 'allow') return { decision }
  const id = await now.runs.narrow(session.runId, grant, by)
  now.streams.toolsChanged(session.runId)
  return { decision, id }
}

function howToLift({ runId, event }: HostSession, narrowing: string): string {
  const config = event.adminConfig
  const quoted = config && (/^[\w./-]+$/.test(config) ? config : `'${config.replaceAll("'", "'\\''")}'`)
  return `To lift that, run in another terminal: remit runs lift ${runId.slice(0, 12)} ${narrowing}${quoted ? ` -c ${quoted}` : ''}`
}
