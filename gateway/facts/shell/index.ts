import type { Changes } from '../../model/changes.ts'
import { placeWrites } from '../changes.ts'
import { checkCounted } from './arithmetic.ts'
import type { Pass, ShellOptions } from './context.ts'
import { MAX_LENGTH, MAX_WORK } from './limits.ts'
import { type CommandFacts, Verdict } from './verdict.ts'
import { walkScript } from './walk.ts'

export type { CommandFacts, ShellOptions }

/** Says what a shell command can do, without running it. It is `read` only when every part is shown to be. Never throws. */
export function classifyCommand(command: string, options: ShellOptions = {}): CommandFacts {
  return judge(command, options).facts()
}

/** The same, with the effects, the paths and the simple commands that limits are checked against. */
export function describeCommand(command: string, options: ShellOptions = {}): CommandFacts & { changes: Changes } {
  const verdict = judge(command, options)
  const { writes, unplaced } = placeWrites(verdict.writes, options.cwd)
  const changes: Changes = {
    effects: [...verdict.effects],
    writes,
    unplaced: verdict.unplaced?.slice(0, 200).replaceAll('\0', '').toWellFormed() ?? unplaced,
    commands: verdict.commands,
    opaque:
      verdict.opaque || verdict.approximate || verdict.unplaced
        ? { known: verdict.known, program: verdict.opaque }
        : undefined,
    unread: verdict.unread || undefined,
  }
  return { ...verdict.facts(), changes }
}

/** A variable that is set twice may not hold the value that the first pass saw, so a second pass then trusts none. */
function judge(command: string, options: ShellOptions): Verdict {
  const verdict = new Verdict()
  const first = examine(command, options, verdict, true)
  const misled = [...first.relied].some((name) => (first.bindings.get(name) ?? 0) > 1)
  if (misled) examine(command, options, verdict, false)
  return verdict
}

function examine(command: string, options: ShellOptions, verdict: Verdict, trusting: boolean): Pass {
  const cwd = options.cwd?.startsWith('/') ? options.cwd : undefined
  const pass: Pass = {
    options,
    verdict,
    trusting,
    bindings: new Map(),
    relied: new Set(),
    textual: new Set(),
    counted: new Set(),
    repeating: false,
    moves: 0,
    folders: new Set(cwd === undefined ? [] : [cwd]),
    lost: false,
    budget: MAX_WORK,
  }
  try {
    if (command.length > MAX_LENGTH) {
      verdict.giveUp(command, `is over ${MAX_LENGTH} characters long`)
      return pass
    }
    if (command.includes('\0')) verdict.refuse(command, 'holds a NUL character', 'remove it')
    walkScript(command, { pass, values: new Map(), cwd, sureAfter: 0, source: command, depth: 0, walkScript })
    checkCounted(pass)
  } catch {
    // A fault in the parser, or a stack that an endless expression overflows, must not let a command through.
    verdict.giveUp(String(command), 'could not be checked')
  }
  return pass
}
