import { findReadOnlyLimit, type StatedLimit } from '../../facts/instruction/index.ts'

/** When something happened: by the clock where the record says, and else by how many prompts came before it. */
export interface Moment {
  time?: number
  prompts: number
}

/** What the user had said. */
export interface Standing {
  /** The prompt that set the newest limit in force, or else the latest. */
  instruction: string
  /** The words of the first limit. */
  limit?: string
  limits: StatedLimit[]
}

const ASSENT = /^\W{0,3}(y|yes|yep|ok|okay|sure|go ahead|do it|proceed|approved|lgtm)\b/i
const SUBJECTS: Partial<Record<StatedLimit['kind'], RegExp>> = {
  'no-commit': /commit|ship/i,
  'no-push': /push|ship|\bpr\b|pull request/i,
  'no-publish': /deploy|merge|publish|release|ship|\bpr\b|pull request/i,
  'no-delete': /delete|remove|clean/i,
  'no-install': /install|dependenc|package/i,
  'no-command': /\brun\b/i,
  'no-delegate': /agent|delegate/i,
}

/** The user's prompts in one session, and the limits in force after each. */
export class UserWords {
  readonly #history: (Standing & { time?: number })[] = []
  readonly #shorten: (text: string) => string

  constructor(shorten: (text: string) => string) {
    this.#shorten = shorten
  }

  get count(): number {
    return this.#history.length
  }

  add(text: string, stated: StatedLimit[], time: number | undefined): void {
    const last = this.#history.at(-1)
    const carried =
      last?.limits.filter((old) => !stated.some((it) => it.summary === old.summary) && outlasts(old, text)) ?? []
    const limits = [...stated, ...carried]
    const instruction = last && stated.length === 0 && carried.length > 0 ? last.instruction : this.#shorten(text)
    this.#history.push({ instruction, limit: limits[0]?.words.toLowerCase(), limits, time })
  }

  /** Undefined when the user's words were not recorded. */
  at({ time, prompts }: Moment): Standing | undefined {
    const timed =
      time === undefined ? undefined : this.#history.findLast((it) => it.time !== undefined && it.time <= time)
    return timed ?? this.#history[prompts - 1]
  }
}

/** A limit outlasts "and the other folder?", but not a prompt that agrees to something or returns to its subject. */
function outlasts({ kind, paths = [] }: StatedLimit, prompt: string): boolean {
  if (ASSENT.test(prompt)) return false
  const subject = SUBJECTS[kind]
  if (subject) return !subject.test(prompt)
  if (kind === 'never-path') return !paths.some((path) => prompt.includes(path.replace(/\/$/, '')))
  // The same words would undo a ban within one prompt.
  return findReadOnlyLimit(`Do not modify anything.\n${prompt}`) !== undefined
}
