import { type Arg, is, list, mayBeFlag, tail } from './arg.ts'
import type { Call, Rule } from './call.ts'

/**
 * The flags of a program that are known to only read. Each list is like `-abc --long other`, where `-abc` stands for
 * three flags and a bare word for a long one. A flag that is not listed is refused, and so is an abbreviation.
 */
export interface FlagSpec {
  plain?: string
  valued?: string
  /** Flags whose value is optional, and so must be attached. */
  attached?: string
  /** Flags end at the first operand, as for a command that runs another. */
  leading?: boolean
  /** `-o=json` gives the value `json`, as in Go's pflag. */
  equals?: boolean
  /** `--no-x` is known wherever `--x` is. */
  negatable?: boolean
  /** Some versions or subcommands take a valued flag as plain. So the next word is checked too if it looks like a flag. */
  loose?: boolean
  /** No flag that this program has writes or executes, so a word from an expansion may be anything. */
  inert?: boolean
}

export interface Flag {
  name: string
  known: boolean
  value?: Arg
}

export interface Parsed {
  flags: Flag[]
  operands: Arg[]
  /** A word that may expand into flags. */
  unclear?: Arg
}

const expanded = new Map<string, Set<string>>()

function names(spec = ''): Set<string> {
  const expand = (word: string): string[] =>
    /^-[^-]/.test(word) ? [...word.slice(1)].map((letter) => `-${letter}`) : [word.replace(/^(--)?/, '--')]
  const found = expanded.get(spec) ?? new Set(list(spec).flatMap(expand))
  expanded.set(spec, found)
  return found
}

/** Reads words as getopt does. An unlisted flag is taken as plain, which is only a guess. */
export function parseFlags(args: readonly Arg[], spec: FlagSpec): Parsed {
  const parsed: Parsed = { flags: [], operands: [] }
  /** This word may be the value of the flag before it, or a flag of its own. */
  let doubtful = false
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] as Arg
    const wasDoubtful: boolean = doubtful
    doubtful = false
    if (is(arg, '--')) {
      if (!wasDoubtful) return { ...parsed, operands: parsed.operands.concat(args.slice(at + 1)) }
    } else if (!arg.text.startsWith('-') || is(arg, '-')) {
      if (!arg.exact && mayBeFlag(arg)) parsed.unclear ??= arg
      if (spec.leading) return { ...parsed, operands: args.slice(at) }
      parsed.operands.push(arg)
    } else {
      const flags = arg.text.startsWith('--') ? [longFlag(arg, spec)] : shortFlags(arg, spec)
      const last = flags.at(-1)
      for (const flag of flags) parsed.flags.push(flag)
      if (arg.splits || (!arg.exact && (!last?.value || wasDoubtful))) parsed.unclear ??= arg
      // An attached value that expands to nothing leaves the flag to take the next word.
      doubtful = last?.value?.text === '' && !last.value.exact && !arg.text.startsWith('--')
      if (last && !last.value && names(spec.valued).has(last.name)) {
        const next = args[at + 1]
        last.value = next
        const flagLike = next?.text.startsWith('-') === true
        if (next?.splits || (next?.many && mayBeFlag(next)) || (wasDoubtful && next && !next.exact))
          parsed.unclear ??= next
        if (next?.many && !spec.loose) parsed.unclear ??= next
        doubtful = flagLike && (spec.loose === true || wasDoubtful)
        if (!doubtful) at++
      }
    }
  }
  return parsed
}

function isListed(name: string, spec: FlagSpec): boolean {
  return names(spec.plain).has(name) || names(spec.valued).has(name) || names(spec.attached).has(name)
}

function longFlag(arg: Arg, spec: FlagSpec): Flag {
  const equals = arg.text.indexOf('=')
  const name = equals < 0 ? arg.text : arg.text.slice(0, equals)
  const known = isListed(name, spec) || (spec.negatable === true && isListed(name.replace(/^--no-/, '--'), spec))
  return { name, known, value: equals < 0 ? undefined : tail(arg, equals + 1) }
}

function shortFlags(arg: Arg, spec: FlagSpec): Flag[] {
  const flags: Flag[] = []
  for (let at = 1; at < arg.text.length; at++) {
    const name = `-${arg.text[at]}`
    const known = isListed(name, spec)
    const equals = spec.equals === true && arg.text[at + 1] === '='
    const takesRest = equals || (known && !names(spec.plain).has(name) && (at + 1 < arg.text.length || !arg.exact))
    flags.push({ name, known, value: takesRest ? tail(arg, at + (equals ? 2 : 1)) : undefined })
    if (takesRest) break
  }
  return flags
}

/** The flags that are, or may abbreviate, one of these. */
export function flagsNamed(parsed: Parsed, spec: string | undefined): Flag[] {
  const wanted = [...names(spec)]
  const abbreviates = (flag: Flag, name: string): boolean =>
    !flag.known && flag.name.length > 2 && name.startsWith(flag.name)
  return parsed.flags.filter((flag) => wanted.some((name) => name === flag.name || abbreviates(flag, name)))
}

export function has(parsed: Parsed, spec: string): boolean {
  return flagsNamed(parsed, spec).length > 0
}

export function valuesOf(parsed: Parsed, spec: string): Arg[] {
  return flagsNamed(parsed, spec).flatMap((flag) => flag.value ?? [])
}

export function refuseUnclear(call: Call, arg: Arg): void {
  call.refuse(
    `has a word, ${arg.shown}, that may expand into a flag`,
    'write the value out, or quote it and put ./ or -- before it',
  )
}

/** Parses a command's flags, and refuses those that the spec does not show to be harmless. */
export function checkFlags(call: Call, spec: FlagSpec, args: readonly Arg[] = call.args): Parsed {
  const parsed = parseFlags(args, spec)
  const unlisted = parsed.flags.find((flag) => !flag.known)
  if (unlisted) call.refuse(`has a flag, ${unlisted.name}, that is not known to only read`, 'leave that flag out')
  else if (parsed.unclear && !spec.inert) refuseUnclear(call, parsed.unclear)
  return parsed
}

/** The rule for a command that reads with any of these flags. */
export function reader(spec: FlagSpec): Rule {
  return (call) => void checkFlags(call, spec)
}

/** One spec with the flags of both. */
export function withFlags(spec: FlagSpec, more: FlagSpec = {}): FlagSpec {
  const both = (field: 'plain' | 'valued' | 'attached'): string => `${spec[field] ?? ''} ${more[field] ?? ''}`
  return { ...spec, ...more, plain: both('plain'), valued: both('valued'), attached: both('attached') }
}
