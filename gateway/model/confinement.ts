/** What a confined command may do. The stock policy gives one for each grant that needs it, and all of them bind. */
export interface Confinement {
  /** No write lasts, and there is no network and no Unix socket. */
  sealed?: boolean
  /** Patterns of paths, each ending in `/*`. A lasting write must match `allow`, if that is there, and never `deny`. */
  allow?: string[]
  deny?: string[]
}

/** What the hook door hands to the wrapper, as JSON in this variable. Without it, the wrapper seals. */
export const CONFINE_VARIABLE = 'REMIT_CONFINE'

export interface ConfineOrder {
  limits: Confinement[]
  /** Folders that take lasting writes under any limit. */
  scratch?: string[]
  /** The command is git's alone, so it may change the repository's own folder. */
  git?: boolean
}
