import type { Access } from '../../../model/grant.ts'
import { leadsWith } from '../../leading-words.ts'
import { type Arg, is, list } from '../arg.ts'
import type { Call, Rule } from '../call.ts'
import { checkFlags, type FlagSpec, has, type Parsed, parseFlags, refuseUnclear, withFlags } from '../flags.ts'

/** Subcommands stand between commas, and `a|b` offers a choice of word: `issue|pr list|view, status`. */
export interface Subcommands {
  /** The subcommands that read, with the flags that they have beside `flags`. */
  read?: Record<string, FlagSpec & { check?: (call: Call, parsed: Parsed) => void }>
  remoteWrite?: string
  remoteDestructive?: string
  /** Flags that make a `remoteWrite` overwrite something, or run a program. */
  escalating?: string
  /** The flags that every subcommand has. Only these may stand before one: cobra takes any other to have a value. */
  flags?: FlagSpec
}

/** How programs built on Go's cobra read flags. */
export const COBRA: FlagSpec = { equals: true, loose: true }

function patterns(table = ''): string[][][] {
  const entries = table.split(',').filter((entry) => entry.trim())
  return entries.map((entry) => list(entry).map((word) => word.split('|')))
}

/** The first words that are sure to name a subcommand, each with the arguments that follow it. */
function pathOf(args: readonly Arg[], spec: FlagSpec): { word: Arg; rest: readonly Arg[] }[] {
  const path = []
  for (let rest = args; path.length < 3; ) {
    const { flags, unclear, operands } = parseFlags(rest, { ...spec, leading: true })
    const [word] = operands
    if (!word?.exact || unclear || flags.some((flag) => !flag.known)) break
    if (rest.slice(0, rest.length - operands.length).some((arg) => is(arg, '--'))) break
    rest = operands.slice(1)
    path.push({ word, rest })
  }
  return path
}

/** The rule for a program whose first operands say what it does. */
export function subcommands(table: Subcommands): Rule {
  const common = table.flags ?? {}
  const reads = Object.entries(table.read ?? {}).flatMap(([names, own]) =>
    patterns(names).map((words) => ({ words, spec: withFlags(common, own), check: own.check })),
  )
  const changes: [string[][][], Access][] = [
    [patterns(table.remoteWrite), 'write'],
    [patterns(table.remoteDestructive), 'destructive'],
  ]
  return (call) => {
    const path = pathOf(call.args, common)
    const isSure = (words: string[][]): boolean => words.every((choices, at) => is(path[at]?.word, ...choices))
    const read = reads.find(({ words }) => isSure(words))
    if (read) {
      // npm and pnpm load settings and hooks from there, and gh runs git.
      call.trustsFolder()
      const parsed = checkFlags(call, read.spec, path[read.words.length - 1]?.rest)
      return read.check?.(call, parsed)
    }
    const [, access] = changes.find(([entries]) => entries.some(isSure)) ?? []
    if (access) {
      const parsed = parseFlags(call.args, withFlags(common, { valued: '-bmt body title message' }))
      call.changes(has(parsed, table.escalating ?? '') ? 'destructive' : access, 'remote')
      if (parsed.unclear) refuseUnclear(call, parsed.unclear)
      return
    }
    const written = call.args.filter((arg) => arg.exact)
    if (changes.some(([entries]) => entries.some((words) => leadsWith(written, words))))
      call.changes('destructive', 'remote')
    call.refuse('is not known to only read', 'use a subcommand that lists or shows, with its flags after it')
  }
}
