import type { CommandWord, Write } from '../../model/changes.ts'
import type { Access, Effect } from '../../model/grant.ts'

export interface CommandFacts {
  access: Access
  /** Some part is known to change something on another machine. */
  remoteWrite: boolean
  /** Unless the command reads: one sentence that tells the model which part is at fault, and what to do instead. */
  hint?: string
}

const RANK: Record<Access, number> = { read: 0, write: 1, destructive: 2 }
const MAX_QUOTED = 80
const MAX_REASON = 160

const LEAVE_OUT = 'leave it out, or tell the user what you would run'

function excerpt(text: string, length: number): string {
  const line = text.slice(0, length).replace(/[\s\p{C}`]+/gu, ' ')
  return text.length > length ? `${line}…` : line
}

/** Gathers what the parts of a command do. The hint goes to the first part with the highest access. */
export class Verdict {
  access: Access = 'read'
  hint: string | undefined
  remoteWrite = false
  /** The access that the parts which could be judged need. */
  known: Access = 'read'
  /** Some part could not be judged. */
  opaque = false
  /** Some part was not even looked at. */
  unread = false
  /** The paths in `writes` are the likely ones, as for a glob. */
  approximate = false
  /** The first written path that cannot be worked out, as the command spells it. */
  unplaced: string | undefined
  /** How often a part has been found not to read. */
  objections = 0
  readonly effects = new Set<Effect>()
  readonly writes: Write[] = []
  readonly commands: CommandWord[][] = []

  /** For a part that is known to need this access. */
  raise(access: Access, part: string, why: string, instead?: string): void {
    if (RANK[access] > RANK[this.known]) this.known = access
    this.#object(access, part, why, instead)
  }

  /** For a part that cannot be judged, and so may do anything. */
  refuse(part: string, why: string, instead?: string): void {
    this.opaque = true
    this.#object('destructive', part, why, instead)
  }

  /** For a part that is past one of the limits. */
  giveUp(part: string, why: string): void {
    this.unread = true
    this.raise('destructive', part, why, 'split it into simpler commands')
  }

  #object(access: Access, part: string, why: string, instead: string = LEAVE_OUT): void {
    this.objections++
    if (RANK[access] <= RANK[this.access]) return
    this.access = access
    this.hint = `\`${excerpt(part, MAX_QUOTED)}\` ${excerpt(why, MAX_REASON)}; ${instead}.`
  }

  facts(): CommandFacts {
    const { access, remoteWrite, hint } = this
    return { access, remoteWrite, ...(hint && { hint }) }
  }
}
