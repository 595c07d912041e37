// A shell command that cannot be judged runs in a sandbox, where the host lets a hook rewrite it. Rego decides when.
import type { Confiner, HookAnswer, ToolCall } from '../../hosts/event.ts'
import type { ToolAction } from '../../model/action.ts'
import { type Decision, goesAhead } from '../../model/decision.ts'
import { answerOf } from './answers.ts'
import type { HostSession } from './host-session.ts'
import { hostFields } from './records.ts'

/** Undefined unless this call could be confined. In observe mode a command must run as it would have. */
export function confinerOf(
  { now, folders }: HostSession,
  call: ToolCall,
  { changes }: ToolAction,
): Confiner | undefined {
  const enforcing = now.policies.enforces('access-exceeded') && now.policies.enforces('path-not-granted')
  if (!changes?.opaque || now.config.hosts.confine === 'off' || !enforcing) return undefined
  return call.confiner?.(folders, changes.commands ?? [])
}

/** The answer to a decision, with the command rewritten if the policy lets it run only confined. */
export async function confinedAnswer(
  session: HostSession,
  action: ToolAction,
  decision: Decision,
  confiner?: Confiner,
): Promise<HookAnswer> {
  const { warnings } = decision
  const confined = warnings.filter((it) => it.confinement)
  const unheld = warnings.find((it) => it.rule === 'not-confined' && it.source !== 'policy')
  const answer = answerOf({
    ...decision,
    warnings: warnings.filter((it) => !it.confinement && it.rule !== unheld?.rule),
  })
  if (!goesAhead(decision)) return answer
  const limits = confined.flatMap((it) => it.confinement ?? [])
  if (limits.length === 0)
    return unheld && (await isFirstNotice(session)) ? { ...answer, tellUser: `Remit: ${unheld.message}` } : answer
  if (!confiner) throw new Error('The policy confined a call that cannot be confined.')
  const git = action.changes?.commands?.every(([program]) => program?.exact && /^(git|cd)$/.test(program.text))
  const notes = [answer.tellAgent, ...new Set(confined.map((it) => it.message))]
  return {
    ...answer,
    tellAgent: notes.join(' ').trim(),
    rewrite: confiner({ limits, scratch: session.now.config.hosts.scratch_dirs, git }),
  }
}

function isFirstNotice(session: HostSession): Promise<boolean> {
  return session.update([hostFields.toldUnconfined], (draft) => {
    const first = !draft.get(hostFields.toldUnconfined)
    if (first) draft.put(hostFields.toldUnconfined, true)
    return first
  })
}
