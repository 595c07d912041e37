import { programName } from '../leading-words.ts'
import { type Arg, is, list, literal, mayBe } from './arg.ts'
import { evaluate } from './arithmetic.ts'
import type { Call } from './call.ts'
import { stopsShort } from './commands/dry-runs.ts'
import { hasEffects, noteEffects } from './commands/effects.ts'
import { ruleFor } from './commands/index.ts'
import { branch, type Context, type ShellOptions } from './context.ts'
import { MAX_DEPTH } from './limits.ts'
import { enter, kindOf, mayBeInScratch, write } from './paths.ts'
import { bind, checkExport } from './variables.ts'
import { Verdict } from './verdict.ts'

type Entry = NonNullable<ShellOptions['commands']>[string]

/** Whether a rule reported a remote write, and an effect, for one call. A remote write with no effect counts as `publish`. */
interface Said {
  remote?: boolean
  effect?: boolean
  /** The call is a dry run or the like, so what its rule says of effects and paths is dropped. Its access stays. */
  dry?: boolean
}

const SYSTEM_FOLDER = /^\/(usr\/(local\/)?|opt\/homebrew\/)?s?bin\/(?=[^/]+$)/
/** These take a command's name as a topic. */
const MANUALS = /^(man|info|tldr|help|apropos|whatis)$/
/** Programs that take the same words as another command. */
const STANDS_FOR = new Map(
  Object.entries({ hub: 'git', 'git-lfs': 'git lfs', 'docker-compose': 'docker compose', py: 'python' }),
)

/** Finds the rule for a simple command, and applies it. */
export function dispatch(context: Context, words: readonly Arg[], stdin?: string): void {
  const [first, ...args] = words
  if (!first) return
  const { pass } = context
  const { verdict } = pass
  const part = words.map((word) => word.shown).join(' ')
  pass.budget -= part.length
  if (context.depth > MAX_DEPTH || pass.budget < 0) {
    verdict.giveUp(part, 'is nested too deeply to check')
    return
  }
  verdict.commands.push(
    words.map(({ text, exact }, at) => (at === 0 ? { text, exact, wrapped: context.wrapped } : { text, exact })),
  )
  const path = first.exact ? first.text.replace(SYSTEM_FOLDER, '') : first.shown
  const said: Said = {}
  const call = createCall(context, part, { name: path.slice(path.lastIndexOf('/') + 1), args, stdin }, said)
  const entry = first.exact ? operatorEntry(call, path, pass.options) : undefined
  call.effect(...(entry?.effects ?? []))
  if (entry?.access === 'read') return
  const { access, known, hint, remoteWrite, objections } = verdict
  said.dry = stopsShort(call)
  applyRule(call, first, path)
  if (verdict.objections > objections) {
    if (!said.dry) noteEffects(call)
    // `uv run`, `npm exec`, `docker exec` and their like run the command that follows.
    const runs = args.findIndex((arg) => is(arg, 'run', 'exec', 'x', 'dlx', 'foreach', '--exec', '-x'))
    if (runs >= 0 && hasEffects(call.name)) runsWrapped(call, args.slice(runs + 1), true)
  }
  said.dry = false
  if (entry) {
    // The operator's word replaces the access. The stock rule still knows whether the write is remote.
    Object.assign(verdict, { access, known, hint }, entry.remote === false && { remoteWrite })
    call.changes(entry.access, entry.remote ? 'remote' : 'local')
  }
  if (said.remote && !said.effect && entry?.remote !== false) call.effect('publish')
}

function applyRule(call: Call, first: Arg, path: string): void {
  const rule = ruleFor(call.name)
  if (!first.exact) call.refuse('takes its program from an expansion', 'write the name of the program out')
  else if (!rule || path !== call.name) {
    call.refuse('is not a command known to only read', 'use one that is, such as cat, grep, jq or git log')
  }
  const likely = rule ?? ruleFor(programName(call.name).toLowerCase())
  const meant = first.splits && first.shapes ? first.shapes : list(likelyProgram(call.name))
  if (likely) likely(call)
  else if (meant.length > 0) call.mayRun([...meant.map(literal), ...call.args])
  else if (!MANUALS.test(call.name) && !hasEffects(call.name)) runsWrapped(call, call.args, false)
}

function isKnown(program: string): boolean {
  return hasEffects(program) || /^(rm|(ba|z)?sh|python3?)$/.test(program)
}

/** What a name with no rule stands for. An expansion such as `$(which git)` or `$GIT` usually spells out its program. */
function likelyProgram(name: string): string | undefined {
  const words = /[$`]/.test(name) ? name.toLowerCase().match(/[a-z][a-z\d-]*/g) : undefined
  return words?.findLast(isKnown) ?? STANDS_FOR.get(programName(name))
}

/** A program that the table does not know may be a wrapper, as in `direnv exec . git push`. So a known name is looked for. */
function runsWrapped(call: Call, args: readonly Arg[], surely: boolean): void {
  const at = args.findIndex((arg) => arg.exact && isKnown(arg.text))
  const script = args.find(({ text }) => text.startsWith('cd ') || isKnown(/^(\S+) /.exec(text)?.[1] ?? ''))
  if (at >= 0) call.mayRun(args.slice(at))
  else if (script && (surely || /^(tmux|screen|concurrently|entr|hyperfine|cmd(\.exe)?)$/.test(call.name))) {
    call.mayRun([literal('sh'), literal('-c'), script])
  } else if (surely) call.mayRun(args.slice(args.findIndex((arg) => !arg.text.startsWith('-'))))
}

/** The operator's longest entry for this command. Entries that a flag or an expansion may hide are applied too. */
function operatorEntry(call: Call, name: string, options: ShellOptions): Entry | undefined {
  let best: { entry: Entry; length: number } | undefined
  for (const [key, entry] of Object.entries(options.commands ?? {})) {
    const [program = '', ...words] = key.trim().split(/\s+/)
    if (program.replace(SYSTEM_FOLDER, '') !== name) continue
    const differs = words.findIndex((word, at) => !is(call.args[at], word))
    const other = call.args[differs]
    if (differs < 0) {
      if (!best || words.length > best.length) best = { entry, length: words.length }
    } else if (other && entry.access !== 'read' && (!other.exact || other.text.startsWith('-'))) {
      const hidden = words.every((word) => call.args.some((arg) => mayBe(arg, word)))
      if (hidden) call.changes(entry.access, entry.remote ? 'remote' : 'local')
    }
  }
  return best?.entry
}

function createCall(context: Context, part: string, command: Pick<Call, 'name' | 'args' | 'stdin'>, said: Said): Call {
  const { pass } = context
  const { verdict } = pass
  return {
    // Not a spread: V8 is slow to add to what one makes.
    name: command.name,
    args: command.args,
    stdin: command.stdin,
    refuse: (why, instead) => verdict.refuse(part, why, instead),
    changes(access, where, why, instead) {
      if (where === 'remote' && !said.dry) {
        verdict.remoteWrite = true
        said.remote = true
      }
      verdict.raise(
        access,
        part,
        why ?? (where === 'remote' ? 'changes something on another machine' : 'makes changes'),
        instead,
      )
    },
    writes(path, access, how) {
      if (!said.dry) return write(context, part, path, access, how)
      verdict.raise(access, part, 'is not known to only read')
      verdict.approximate = true
    },
    writesUnnamed() {
      verdict.opaque = true
    },
    effect(...effects) {
      if (said.dry) return
      for (const effect of effects) verdict.effects.add(effect)
      said.effect ||= effects.length > 0
    },
    kindOf: (path) => kindOf(context, path),
    trustsFolder() {
      if (mayBeInScratch(context)) verdict.refuse(part, 'obeys files in a scratch folder', 'run it elsewhere')
    },
    within(directory) {
      const inner = branch(context)
      enter(inner, directory, true)
      return createCall(inner, part, command, said)
    },
    mayRun(words) {
      const apart = { ...pass, verdict: new Verdict() }
      dispatch({ ...branch(context), pass: apart, wrapped: true }, words, command.stdin)
      pass.budget = apart.budget
      for (const effect of apart.verdict.effects) verdict.effects.add(effect)
      for (const found of apart.verdict.commands) verdict.commands.push(found)
      verdict.remoteWrite ||= apart.verdict.remoteWrite
      verdict.unread ||= apart.verdict.unread
    },
    runs(words, directory) {
      const inner = branch(context)
      if (directory) enter(inner, directory, true)
      dispatch({ ...inner, wrapped: true }, words, command.stdin)
    },
    runsScript(script) {
      if (!script.exact) verdict.refuse(part, 'runs a script that is built by expansion', 'run the commands directly')
      // A new shell does not inherit unexported variables.
      context.walkScript(script.exact ? script.text : script.shown, {
        ...branch(context),
        values: new Map(),
        wrapped: true,
      })
    },
    binds: (name) => bind(context, name.exact ? name.text : `\${${name.shown}}`),
    evaluates: (word) => void (word.numeric || evaluate(context, word.exact ? word.text || '0' : word.shown)),
    exports: (name, value) => checkExport(context, name, value),
    enters: (directory) => enter(context, directory),
  }
}
