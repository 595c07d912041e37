import type { Write } from '../../model/changes.ts'
import type { Access, Effect } from '../../model/grant.ts'
import { type Arg, list } from './arg.ts'

/** How a path is written. `deletes` gives the command the effect `delete`. */
export type How = Omit<Write, 'path'> & { deletes?: boolean }

/** One simple command, and the means for its rule to say what it does. A rule that says nothing says that it reads. */
export interface Call {
  name: string
  args: readonly Arg[]
  /** The text of a here-document or here-string on its standard input. */
  stdin?: string
  /** It cannot be shown to read. `why` continues a sentence that begins with the command. */
  refuse(why: string, instead?: string): void
  /** It is known to change something. */
  changes(access: Access, where?: 'local' | 'remote', why?: string, instead?: string): void
  /** It writes this path, which does not count under a scratch folder. */
  writes(path: Arg, access: Access, how?: How): void
  /** It also changes files that it does not name. Its access stays, but under a path limit it counts as a program. */
  writesUnnamed(): void
  effect(...effects: Effect[]): void
  /** What is at a path now, where the gateway can see it. */
  kindOf(path: Arg): 'folder' | 'file' | undefined
  /** It obeys settings or code that it finds in the working folder. */
  trustsFolder(): void
  /** The same call, as it runs in another folder. */
  within(directory: Arg): Call
  /** It runs another command, in `directory` if one is given. */
  runs(words: readonly Arg[], directory?: Arg): void
  /** It probably runs this, or runs it on another machine. Only the effects count. */
  mayRun(words: readonly Arg[]): void
  runsScript(script: Arg): void
  /** It sets a shell variable to a value that cannot be known. */
  binds(name: Arg): void
  /** Some shell evaluates this word as arithmetic. */
  evaluates(word: Arg): void
  exports(name: string, value: Arg): void
  enters(directory: Arg): void
}

export type Rule = (call: Call) => void
export type Rules = Record<string, Rule>

/** For a program whose code is out of sight, such as an interpreter or a linter with plugins. */
export function runsUnseenCode(call: Call): void {
  call.refuse('runs code that cannot be checked', 'use a command that only reads, such as cat, grep or jq')
}

/** The call as it runs after flags such as `-C`, each of which enters a folder from the one before. */
export function within(call: Call, folders: readonly Arg[]): Call {
  return folders.reduce((outer, folder) => outer.within(folder), call)
}

/** Gives one rule to several commands. */
export function each(names: string, rule: Rule): Rules {
  return Object.fromEntries(list(names).map((name) => [name, rule]))
}
