import type { Link } from '../../model/chain.ts'
import { formatDuration } from '../../model/duration.ts'
import { ACCESS_LEVELS, type Grant } from '../../model/grant.ts'
import { maxAgeOf, type OperatorLimits } from '../../model/limits.ts'
import type { Narrowing } from '../../runs/records.ts'

const ACCESS = {
  read: 'This task is read-only. Do not create, change or delete anything, by any tool or shell command.',
  write: 'You may edit and add, but not delete, and not run programs whose effect is unknown.',
  destructive: undefined,
}

/** Tells a sub-agent its limits, so that it plans within them. Undefined if it has none. It enforces nothing. */
export function briefingOf(chain: Link[], narrowings: Narrowing[], limits: OperatorLimits): string | undefined {
  const grants = [
    ...chain.flatMap((link, i) => {
      const entry = entryOf(limits, link, i)
      return [link.grant, entry?.grant, ...(i === chain.length - 1 ? [link.self_grant, entry?.self_grant] : [])]
    }),
    ...narrowings.map(({ grant }) => grant),
    { deny_tools: limits.subagents.deny_tools },
  ].filter((grant) => grant !== undefined)
  const access = ACCESS_LEVELS.find((level) => grants.some((grant) => grant.access === level))
  const age = maxAgeOf(limits, chain.at(-1)?.type)
  const sentences = new Set([
    narrowings.some(({ by }) => by === 'user') ? 'The user said that nothing may be changed.' : undefined,
    access && ACCESS[access],
    ...grants.flatMap(sentencesOf),
    age < Infinity ? `You have ${formatDuration(age)} from your launch.` : undefined,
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

function entryOf({ agents = {} }: OperatorLimits, { type }: Link, depth: number) {
  if (type !== undefined && Object.hasOwn(agents, type)) return agents[type]
  return depth > 0 ? agents['*'] : undefined
}
