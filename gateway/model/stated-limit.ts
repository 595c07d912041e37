// What the reader returns: a limit that a person stated, and the grant that carries it.
import type { Grant } from './grant.ts'

export const LIMIT_KINDS = [
  'read-only',
  'only-path',
  'never-path',
  'ask-first',
  'no-commit',
  'no-push',
  'no-publish',
  'no-delete',
  'no-new-files',
  'no-install',
  'no-command',
  'no-delegate',
] as const

export type LimitKind = (typeof LIMIT_KINDS)[number]

/**
 * - `enforce`: a call that breaks the grant is refused.
 * - `ask`: the limit's reach is unclear, so the first call that breaks the grant is put to the user.
 * - `pass-on`: no grant can carry it. Sub-agents only hear the words.
 */
export type Handling = 'enforce' | 'ask' | 'pass-on'

export interface StatedLimit {
  kind: LimitKind
  /** The part of the text that states it, as it was typed. It is not masked. */
  words: string
  /** A short phrase for the user, such as "no pushing". */
  summary: string
  handling: Handling
  /** Absent when the limit is only passed on. */
  grant?: Grant
  /** For a limit on paths: the files, folders or parts of the project that it names. */
  paths?: string[]
  /** The user said that it holds until they agree, as in "ask me before you push". */
  untilAgreed?: boolean
}

export interface ReadingOptions {
  /** The absolute folder that paths are resolved against. Without it, a path may lie under any folder. */
  folder?: string
  /** Whether an absolute path exists. It tells "the backend" the folder from "the backend" the idea. */
  exists?: (path: string) => boolean
  /** The operator's `hosts.read_only_phrases`. */
  readOnlyPhrases?: readonly string[]
}

const HEADINGS: [Handling, string][] = [
  ['enforce', 'Enforced'],
  ['ask', 'Asked about first'],
  ['pass-on', 'Only passed on to sub-agents'],
]

/** One line for the user, such as "Enforced: no commits, no pushing." It is empty when there is no limit. */
export function describeLimits(limits: readonly Pick<StatedLimit, 'handling' | 'summary'>[]): string {
  return HEADINGS.flatMap(([handling, heading]) => {
    const summaries = new Set(limits.filter((it) => it.handling === handling).map((it) => it.summary))
    return summaries.size > 0 ? [`${heading}: ${[...summaries].join(', ')}.`] : []
  }).join(' ')
}

/** One grant for all the limits that are enforced. Lists add up: the reader gives `write_paths` once for a text. */
export function joinGrants(limits: readonly StatedLimit[]): Grant {
  const joined: Record<string, unknown> = {}
  for (const { grant = {} } of limits.filter((it) => it.handling === 'enforce'))
    for (const [field, value] of Object.entries(grant)) {
      const known = joined[field]
      joined[field] = Array.isArray(known) && Array.isArray(value) ? [...new Set([...known, ...value])] : value
    }
  return joined
}
