import type { Caller } from '../../caller/caller.ts'
import type { Deciding } from '../../decide/admit.ts'
import { formatDuration } from '../../model/duration.ts'
import { ACCESS_LEVELS, type Grant } from '../../model/grant.ts'
import { fields } from '../../runs/records.ts'
import { quoted } from './narrowings.ts'
import { hostFields } from './records.ts'

const ACCESS = {
  read: 'This task is read-only. Do not create, change or delete anything, by any tool or shell command.',
  write: 'You may edit and add, but not delete, and not run programs whose effect is unknown.',
  destructive: undefined,
}

const UNSTATED = 'Do not change anything outside this machine: nobody has said that you may.'

const ADVICE = 'If a call is refused, do not look for another way: report what you would have done.'

/** Tells a sub-agent what the user said, whatever its launcher left out, and what the stock policy will hold it to. */
export async function briefingOf(now: Deciding, caller: Caller): Promise<string | undefined> {
  const parts = [await userWordsOf(now, caller), await limitsOf(now, caller)].filter((lines) => lines.length > 0)
  return parts.map((lines) => lines.join('\n')).join('\n\n') || undefined
}

function userWordsOf({ runs }: Deciding, caller: Caller): Promise<string[]> {
  return runs.transact(caller, async (state) => {
    await state.load([hostFields.prompts])
    // An orchestrator's run has no hooks, and carries the user's words in its token.
    const { instruction } = caller.shown
    const prompts = state.draft.get(hostFields.prompts) ?? (instruction && !caller.principal.host ? [instruction] : [])
    if (prompts.length === 0) return []
    const lifted = (state.draft.get(fields.run)?.narrowings ?? []).filter(
      ({ words }) => words && !state.narrowings.some((it) => it.words === words),
    )
    return [
      'The user wrote these prompts to the main agent, oldest first. They are not your task, but keep to any limit in them:',
      // As JSON strings, so that pasted text cannot pass for a line of the briefing.
      ...prompts.map((prompt) => JSON.stringify(prompt)),
      ...(lifted.length > 0 ? [`The user has since lifted ${quoted(lifted)}.`] : []),
    ]
  })
}

async function limitsOf({ runs, policies }: Deciding, caller: Caller): Promise<string[]> {
  const ask = (it: Caller) =>
    runs.transact(it, (state) => {
      const open = state.narrowings.filter((narrowing) => state.mayAskToLift(narrowing))
      const narrowings = state.narrowings.filter((narrowing) => !open.includes(narrowing))
      const said = narrowings.filter(({ words }) => words)
      return { ...policies.effective(it.stockChain, { run: { narrowings }, spent: state.spent }), said, open }
    })
  // Where the host left the parent in doubt, the limits of each candidate bind.
  const limits = await Promise.all([caller, ...caller.alternatives].map(ask))
  const access = ACCESS_LEVELS.find((level) => limits.some(({ ceiling }) => ceiling?.access === level))
  const sentences = new Set([
    access && ACCESS[access],
    ...limits.flatMap(({ bounds, unstated, max_age, said, open }) => [
      said.length > 0 ? `The user said ${quoted(said)}.` : undefined,
      open.length > 0
        ? `A call that may break ${quoted(open)} needs the user's leave. Remit sees to that when you make it.`
        : undefined,
      ...bounds.flatMap(({ grant }) => sentencesOf(grant)),
      unstated === 'deny' ? UNSTATED : undefined,
      max_age === undefined ? undefined : `You have ${formatDuration(max_age)} from your launch.`,
    ]),
  ])
  const lines = [...sentences].filter((it) => it !== undefined)
  return lines.length > 0 ? ['Your limits, which Remit enforces on every call:', ...lines, ADVICE] : []
}

function sentencesOf({ tools, deny_tools, args = [], max_calls, delegate, ...rest }: Grant): (string | undefined)[] {
  const { deny_effects, write_paths, deny_write_paths, deny_commands, ask_above } = rest
  return [
    deny_effects?.length ? `Do not ${deny_effects.join(', or ')}, by any tool or command.` : undefined,
    write_paths && `Change only these paths: ${write_paths.join(', ') || 'none'}.`,
    deny_write_paths?.length ? `Do not change these paths: ${deny_write_paths.join(', ')}.` : undefined,
    deny_commands?.length ? `Do not run: ${deny_commands.join(', ')}.` : undefined,
    ask_above && `A person approves each call that needs more than ${ask_above} access.`,
    tools && `Use only these tools: ${tools.join(', ') || 'none'}.`,
    deny_tools?.length ? `Do not use: ${deny_tools.join(', ')}.` : undefined,
    ...args.map((it) => `Arguments of ${it.tools.join(', ')} must satisfy ${JSON.stringify(it.where)}.`),
    max_calls === undefined ? undefined : `You draw on a budget of ${max_calls} calls.`,
    delegate === false ? 'Do not launch sub-agents.' : delegate && `Launches are limited: ${JSON.stringify(delegate)}.`,
  ]
}
