import type { Access, Effect } from './grant.ts'

/** What a call is known to change. Limits on effects, paths and commands are decided on this. */
export interface Changes {
  effects: Effect[]
  writes: Write[]
  /** It writes somewhere that the call does not spell out, such as a path in a variable. This is how it names it. */
  unplaced?: string
  /** Each simple command of a shell command, however it is nested. */
  commands?: CommandWord[][]
  /**
   * Some part cannot be judged: a `program`, such as a script or a test run, or else a path that is not certain.
   * `known` is the access that the other parts need.
   */
  opaque?: { known: Access; program?: boolean }
  /** The host can run it in a sandbox. */
  confinable?: boolean
  /** The call was too large or too deeply nested to read, or starts another session, so it may break any limit. */
  unread?: boolean
}

export interface Write {
  /** Absolute. For a shell's glob, `*` stands for the parts that vary. */
  path: string
  /** It reaches all that is beneath the path, or all that the glob matches. */
  wide?: boolean
  /** It acts on the name, so a symbolic link there is not followed. */
  removes?: boolean
  /** It may be written, as when a `cd` fails or a new link points there. Only limits see it, and `writes` does not. */
  possible?: boolean
}

export interface CommandWord {
  /** The whole word when `exact`, and otherwise how it is sure to begin. */
  text: string
  exact: boolean
  /** On a command's first word: another command runs it, as `sudo` or `sh -c` does. */
  wrapped?: boolean
}

export const NO_CHANGES: Changes = { effects: [], writes: [] }

/** The `writes` of the policy input and the log. */
export function writtenPaths({ writes }: Changes): string[] {
  return [...new Set(writes.filter((write) => !write.possible).map((write) => write.path))]
}
