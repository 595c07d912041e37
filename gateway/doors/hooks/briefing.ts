import type { Caller } from '../../caller/caller.ts'
import type { Deciding } from '../../decide/admit.ts'
import { formatDuration } from '../../model/duration.ts'
import { ACCESS_LEVELS, type Grant } from '../../model/grant.ts'

const ACCESS = {
  read: 'This task is read-only. Do not create, change or delete anything, by any tool or shell command.',
  write: 'You may edit and add, but not delete, and not run programs whose effect is unknown.',
  destructive: undefined,
}

const UNSTATED = 'Do not change anything outside this machine: nobody has said that you may.'

/** Tells a sub-agent what the stock policy will hold it to, so that it plans within that. Undefined if it has no limits. */
export async function briefingOf({ runs, policies }: Deciding, caller: Caller): Promise<string | undefined> {
  const ask = (it: Caller) =>
    runs.transact(it, ({ narrowings, spent }) => ({
      ...policies.effective(it.stockChain, { run: { narrowings }, spent }),
      byUser: narrowings.some(({ by }) => by === 'user'),
    }))
  // Where the host left the parent in doubt, the limits of each candidate bind.
  const limits = await Promise.all([caller, ...caller.alternatives].map(ask))
  const access = ACCESS_LEVELS.find((level) => limits.some(({ ceiling }) => ceiling?.access === level))
  const sentences = new Set([
    limits.some((it) => it.byUser) ? 'The user said that nothing may be changed.' : undefined,
    access && ACCESS[access],
    ...limits.flatMap(({ bounds, unstated, max_age }) => [
      ...bounds.flatMap(({ grant }) => sentencesOf(grant)),
      unstated === 'deny' ? UNSTATED : undefined,
      max_age === undefined ? undefined : `You have ${formatDuration(max_age)} from your launch.`,
    ]),
  ])
  sentences.delete(undefined)
  if (sentences.size === 0) return undefined
  const advice = 'If a call is refused, do not look for another way: report what you would have done.'
  return ['Your limits, which Remit enforces on every call:', ...sentences, advice].join('\n')
}

function sentencesOf({ tools, deny_tools, args = [], max_calls, delegate }: Grant): (string | undefined)[] {
  return [
    tools && `Use only these tools: ${tools.join(', ') || 'none'}.`,
    deny_tools?.length ? `Do not use: ${deny_tools.join(', ')}.` : undefined,
    ...args.map((it) => `Arguments of ${it.tools.join(', ')} must satisfy ${JSON.stringify(it.where)}.`),
    max_calls === undefined ? undefined : `You draw on a budget of ${max_calls} calls.`,
    delegate === false ? 'Do not launch sub-agents.' : delegate && `Launches are limited: ${JSON.stringify(delegate)}.`,
  ]
}
