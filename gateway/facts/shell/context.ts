import type { Access, Effect } from '../../model/grant.ts'
import type { Arg } from './arg.ts'
import type { Verdict } from './verdict.ts'

export interface ShellOptions {
  /** The operator's additions, keyed by leading words such as `terraform plan`. They override the stock table. */
  commands?: Record<string, { access: Access; remote?: boolean; effects?: Effect[] }>
  /** Absolute folders where writing counts as reading. */
  scratchDirs?: readonly string[]
  cwd?: string
  /** The host lets the model pick another folder, and does not say so. */
  cwdMayDiffer?: boolean
}

/** What is learnt over one pass through a whole command. */
export interface Pass {
  options: ShellOptions
  verdict: Verdict
  /** False on a second pass, made when the first relied on a value or folder that turned out to change. */
  trusting: boolean
  /** How often each variable is set, anywhere. The working folder counts as the variable `.`. */
  bindings: Map<string, number>
  relied: Set<string>
  /** Variables that may hold something other than a number. */
  textual: Set<string>
  /** Variables that arithmetic evaluates. */
  counted: Set<string>
  /** A loop's body is being read again for its next word, which sets no variable more often. */
  repeating: boolean
  /** How many `cd` commands have been seen, and each folder that the command may have been in. */
  moves: number
  folders: Set<string>
  /** Some `cd` led to a folder that is not in `folders`. */
  lost: boolean
  /** Characters still to be spent on nested scripts and wrapped commands. */
  budget: number
}

/** What holds at one place in a command. */
export interface Context {
  pass: Pass
  /** The variables that are sure to have been set by now. */
  values: Map<string, Arg>
  /** The likely working folder. */
  cwd: string | undefined
  /** `cwd` is certain while the pass has seen this many moves. */
  sureAfter: number
  /** The script that positions refer to. */
  source: string
  /** An `||` or a `!` stands before this place, so a failure here may count as a success. */
  afterSuccess?: boolean
  /** A command runs this part, and not the host's shell itself. */
  wrapped?: boolean
  depth: number
  walkScript(source: string, context: Context): void
}

/** The context of a part that may not run, or that runs in its own process: what it sets stays inside. */
export function branch(context: Context): Context {
  return { ...context, values: new Map(context.values), depth: context.depth + 1 }
}
