// What the user's own words do: they become the run's instruction and its narrowings, and only they lift one.

import type { maskText } from '../../facts/sensitive/index.ts'
import { type HookAnswer, LIFT_PROMPT, type Prompt } from '../../hosts/event.ts'
import { offload } from '../../model/offload.ts'
import { describeLimits, type StatedLimit } from '../../model/stated-limit.ts'
import { cutMiddle } from '../../model/text.ts'
import { isAgentText } from './agent-texts.ts'
import type { HostSession } from './host-session.ts'
import { HOW_TO_LIFT, inherit, limitsInForce, narrow, quoted, recordControl, settle } from './narrowings.ts'
import { markOf } from './parentage.ts'
import { PROMPTED, RESUMED, remember } from './project-sessions.ts'
import { hostFields } from './records.ts'

/** Characters of one prompt. Every record of the run repeats the latest. */
const KEPT_PROMPT = 2000
/** Characters of all the prompts that a briefing quotes. Claude Code cuts a hook's text at 10,000. */
const QUOTED_CHARACTERS = 6000
const QUOTED_PROMPTS = 12
/** A longer text is read and masked in a worker. Up to this many characters, that takes a few tens of milliseconds. */
const LONG_PROMPT = 16 * 1024

export async function prompted(session: HostSession, prompt: Prompt): Promise<HookAnswer> {
  const { text, from } = prompt
  const caused = from !== 'user' && (await isAgentText(session, text))
  if (from === 'host' || caused) {
    await session.note({ ignoredPrompt: markOf(text) })
    return from === 'host' ? {} : explainIgnored(session, text)
  }
  if (text.trim() === LIFT_PROMPT) return liftAll(session)

  const texts = [text, ...session.commandTexts(text)]
  const announced = await keep(session, texts)
  // Older versions of Claude Code report a fork as the old session's resumption, and then go on under a new id.
  if (!announced) await inherit(session, RESUMED)
  await remember(session, PROMPTED)
  const limits = await limitsOf(session, texts)
  if (limits.every(({ grant }) => !grant)) await recordControl(session, {})
  const restated = await bind(session, limits)
  const earlier = await session.now.runs.supersede(session.runId, restated)
  // A host reports no rewind, so the user is reminded at each prompt of what still holds.
  const reminder = earlier.length > 0 ? `Still in force: ${quoted(earlier)}.` : ''
  return tell([describeLimits(limits), reminder], restated.length + earlier.length > 0)
}

/** The host names the command behind a prompt that it has already reported. That name may find a file that the prompt did not. */
export async function commandExpanded(session: HostSession, prompt: string, command: string): Promise<HookAnswer> {
  const { ignoredPrompt } = await session.read()
  if (ignoredPrompt === markOf(prompt) || (await isAgentText(session, prompt, true))) return {}
  const firm = (await limitsInForce(session)).filter(({ supersededAt }) => supersededAt === undefined)
  const limits = (await limitsOf(session, session.commandTexts(command))).filter(
    ({ grant }) => grant && !firm.some((it) => JSON.stringify(it.grant) === JSON.stringify(grant)),
  )
  await bind(session, limits)
  return tell([describeLimits(limits)], limits.length > 0)
}

async function limitsOf({ now, projectDir, event }: HostSession, texts: string[]): Promise<StatedLimit[]> {
  const { limitsIn } = await import('../../facts/instruction/on-disk.ts')
  const read = async (...asked: Parameters<typeof limitsIn>): Promise<StatedLimit[]> =>
    asked[0].length > LONG_PROMPT
      ? offload<typeof limitsIn>('facts/instruction/on-disk.js', 'limitsIn', ...asked)
      : limitsIn(...asked)
  const found = texts.map((text) => read(text, projectDir ?? event.cwd, now.config.hosts.read_only_phrases))
  return (await Promise.all(found))
    .flat()
    .map((it) => ({ ...it, words: now.masker.text(it.words), summary: now.masker.text(it.summary) }))
}

/** Returns the ids of the narrowings that carry the limits. */
async function bind(session: HostSession, limits: StatedLimit[]): Promise<string[]> {
  const ids: string[] = []
  // Of two limits with one grant, the later one counts.
  const firmLast = limits.toSorted((a, b) => Number(a.handling === 'enforce') - Number(b.handling === 'enforce'))
  for (const { grant, words, summary, handling, untilAgreed } of firmLast)
    if (grant)
      ids.push(await narrow(session, { grant, by: 'user', words, summary, unclear: handling === 'ask', untilAgreed }))
  return ids
}

/** Keeps the prompt, masked, for the log and for briefings. Returns whether the session's start was reported. */
async function keep(session: HostSession, texts: string[]): Promise<boolean | undefined> {
  const { masker } = session.now
  // A text is masked before it is cut, since no detector would know half of a secret.
  const masked = await Promise.all(
    texts.map((text) =>
      text.length > LONG_PROMPT
        ? offload<typeof maskText>('facts/sensitive/index.js', 'maskText', text, { literals: masker.literals })
        : masker.text(text),
    ),
  )
  const instruction = cutMiddle(masked[0] ?? '', KEPT_PROMPT)
  // A question from before this prompt can no longer be answered.
  const { announced } = await session.note({ instruction, questions: undefined, ignoredPrompt: undefined })
  // A briefing quotes prompts as JSON, where a control character from a pasted log would take six characters.
  const latest = cutMiddle(masked.join('\n'), KEPT_PROMPT).replace(/[^\P{Cc}\n\t]/gu, ' ')
  await session.update([hostFields.prompts], (draft) => {
    const prompts = [...(draft.get(hostFields.prompts) ?? []), latest]
    const tooLong = (): boolean => prompts.length > QUOTED_PROMPTS || JSON.stringify(prompts).length > QUOTED_CHARACTERS
    // The first prompt stays, because it usually sets the task and its rules.
    while (prompts.length > 2 && tooLong()) prompts.splice(1, 1)
    draft.put(hostFields.prompts, prompts)
  })
  return announced
}

async function liftAll(session: HostSession): Promise<HookAnswer> {
  const limits = await limitsInForce(session)
  const notACommand = `"${LIFT_PROMPT}" is a message to Remit, which has dealt with it. Do not run it.`
  if (limits.length === 0) return { tellUser: 'Remit: no limit from your words is in force.', tellAgent: notACommand }
  await settle(
    session,
    limits.map(({ id }) => ({ lifts: id })),
  )
  const advice =
    'Go on with their last request, if one was refused. Sub-agents that were launched earlier keep those limits.'
  return {
    tellUser: `Remit: lifted ${quoted(limits)}.`,
    tellAgent: `${notACommand} The user has lifted ${quoted(limits)}. ${advice}`,
  }
}

/** The user may have typed the very words that an agent scheduled. They are told, where that would have mattered. */
async function explainIgnored(session: HostSession, text: string): Promise<HookAnswer> {
  const why = 'Remit: an agent scheduled or sent these very words, so they are not taken for yours.'
  if (text.trim() !== LIFT_PROMPT) return (await limitsOf(session, [text])).length > 0 ? { tellUser: why } : {}
  const commands = (await limitsInForce(session)).map(({ id }) =>
    session.commandLine(`runs lift ${session.runId.slice(0, 12)} ${id}`),
  )
  return { tellUser: commands.length > 0 ? `${why} To lift, run in another terminal: ${commands.join(' && ')}` : why }
}

function tell(sentences: string[], binds: boolean): HookAnswer {
  const line = [...sentences, binds && HOW_TO_LIFT].filter(Boolean).join(' ')
  return line ? { tellUser: `Remit: ${line}` } : {}
}
