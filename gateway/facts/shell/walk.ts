import {
  type AndOr,
  type Assignment,
  type Command,
  type For,
  forEachChild,
  type Pipeline,
  parse,
  type Select,
  type SyntaxNode,
} from 'unbash'
import type { Arg } from './arg.ts'
import { isNumeric } from './arithmetic.ts'
import { branch, type Context } from './context.ts'
import { checkDialects } from './dialects.ts'
import { dispatch } from './dispatch.ts'
import { checkExpansion } from './expansions.ts'
import { isCostly, MAX_DEPTH, MAX_LOOP_WORDS } from './limits.ts'
import { checkRedirect } from './paths.ts'
import { bind, checkExport } from './variables.ts'
import { anyOf, toArg } from './words.ts'

export function walkScript(source: string, context: Context): void {
  context.pass.budget -= source.length
  if (context.pass.budget < 0 || isCostly(source)) context.pass.verdict.giveUp(source, 'is too complex to check')
  else walk(parse(source), { ...context, source })
}

/** The parser reads these again when they are visited, so nesting them multiplies the work. */
function isReparsed({ type }: SyntaxNode): boolean {
  return /^(Command|ArithmeticCommand|Arithmetic|Parameter)Expansion$|^ProcessSubstitution$/.test(type)
}

/** Visits every node, so that a command is found wherever it is nested. */
function walk(node: SyntaxNode, context: Context): void {
  const { verdict } = context.pass
  const children = (inner: Context): void => forEachChild(node, (child) => walk(child, inner))
  if (isReparsed(node)) context.pass.budget -= node.end - node.pos
  if (context.depth > MAX_DEPTH || context.pass.budget < 0) {
    verdict.giveUp('(…)', 'is nested too deeply to check')
    return
  }
  checkDialects(node, context)
  switch (node.type) {
    case 'Script': {
      context.source = node.source ?? context.source
      const [error] = node.errors ?? []
      if (error) verdict.refuse(error.message, 'is a syntax error in bash', 'correct the command')
      children(context)
      break
    }
    case 'Statement':
      children(node.background ? branch(context) : context)
      break
    case 'AndOr':
      walkAndOr(node, context)
      break
    case 'Command':
      walkCommand(node, context)
      break
    case 'For':
    case 'Select':
      repeat(node, context, () => walkLoop(node, context))
      break
    case 'While':
    case 'ArithmeticFor':
      repeat(node, context, () => forEachChild(node, (child) => walk(child, branch(context))))
      break
    case 'Function':
    case 'Coproc':
      verdict.refuse(node.name?.text ?? 'coproc', 'defines a function or coprocess', 'run the commands directly')
      children(branch(context))
      break
    case 'Redirected':
      // Redirections happen before the body has set anything.
      for (const redirect of node.redirects) walk(redirect, context)
      walk(node.command, context)
      break
    case 'Redirect':
      checkRedirect(context, node)
      children(context)
      break
    case 'FileDescriptorVariable':
      bind(context, node.name)
      break
    case 'Pipeline':
      walkPipeline(node, context)
      break
    case 'If':
    case 'Elif':
    case 'Case':
    case 'Subshell':
    case 'BraceGroup':
    case 'CommandExpansion':
    case 'ArithmeticCommandExpansion':
    case 'ProcessSubstitution':
      checkExpansion(node, context)
      forEachChild(node, (child) => walk(child, branch(context)))
      break
    default:
      checkExpansion(node, context)
      children(context)
  }
}

/** A `cd` late in a loop's body moves the commands before it in the next round, so such a loop is read twice. */
function repeat(loop: SyntaxNode, { pass }: Context, read: () => void): void {
  const { moves, repeating } = pass
  read()
  if (pass.moves === moves || repeating) return
  pass.budget -= loop.end - loop.pos
  pass.repeating = true
  read()
  pass.repeating = false
}

/** A few literal words are each read in turn. Otherwise the variable holds what is true of them all. */
function walkLoop(node: For | Select, context: Context): void {
  const { pass } = context
  const words = node.wordlist ?? []
  for (const word of words) walk(word, context)
  const args = words.map((word) => toArg(word, context))
  const cost = args.length * (node.end - node.pos)
  const few = args.length > 0 && args.length <= MAX_LOOP_WORDS && cost < pass.budget / 8
  const unrolled = node.type === 'For' && few && args.every((arg) => arg.exact)
  if (unrolled) pass.budget -= cost
  const { repeating } = pass
  for (const value of unrolled ? args : [node.type === 'For' ? anyOf(args) : undefined]) {
    const body = branch(context)
    bind(body, node.name.text, value, words.length > 0 && words.every(isNumeric))
    walk(node.body, body)
    pass.repeating = true
  }
  pass.repeating = repeating
}

/** What `echo` or a here-document feeds to the next command is passed on, since that may be a shell. */
function walkPipeline(node: Pipeline, context: Context): void {
  let piped: string | undefined
  for (const command of node.commands) {
    if (command.type !== 'Command') {
      walk(command, { ...branch(context), afterSuccess: context.afterSuccess || node.prefixes.length > 0 })
      piped = undefined
      continue
    }
    checkDialects(command, context)
    walkCommand(command, branch(context), piped)
    const prints = /^(echo|printf)$/.test(command.name?.text ?? '')
    const words = prints ? command.args.map((it) => (it.type === 'Word' ? it.value : it.text)) : undefined
    const document = command.redirects.find((redirect) => redirect.type === 'HereDoc')
    piped =
      words
        ?.filter((word, at) => at > 0 || !/^(-[en]+|%s.*)$/.test(word))
        .join(' ')
        .replaceAll('\\n', '\n') ?? document?.body.text
  }
}

/** Only the first command is sure to run. Each later one is sure of those that `&&` alone joins it to. */
function walkAndOr(node: AndOr, context: Context): void {
  let inner = context
  const lastOr = node.operators.lastIndexOf('||')
  let { sureAfter } = context
  node.commands.forEach((command, at) => {
    if (at === 1 || node.operators[at - 1] === '||' || node.operators[at - 2] === '||') {
      inner = { ...branch(context), cwd: inner.cwd }
    }
    inner.sureAfter = sureAfter
    if (node.operators[at - 1] === '||' || (at > 0 && node.operators[at - 2] === '||')) inner.afterSuccess = true
    const { moves } = context.pass
    walk(command, inner)
    // After `cd a &&`, the folder is certain for the rest of the list.
    const entered = command.type === 'Command' && context.pass.moves > moves && node.operators[at] === '&&'
    sureAfter = entered && at > lastOr ? context.pass.moves : inner.sureAfter
  })
  context.cwd = inner.cwd
}

function walkCommand(node: Command, context: Context, piped?: string): void {
  const words = [node.name ?? [], node.args].flat().map((word) => argOf(word, context))
  const declares = /^(export|local|declare|readonly|typeset)$/.test(node.name?.text ?? '')
  forEachChild(node, (child) => walk(child, context))
  for (const item of node.prefix) {
    if (item.type !== 'Assignment') continue
    if (!node.name) assign(item, context)
    else if (item.name !== 'IFS' || node.name.text !== 'read')
      checkExport(context, item.name, plainValue(item, context))
  }
  if (declares && node.args.length > 0 && node.args.every((arg) => arg.type === 'Assignment')) {
    for (const item of node.args) {
      if (node.name?.text === 'export') checkExport(context, item.name, plainValue(item, context))
      // Bash parses the value again if the variable is an array, and runs any substitution in it.
      const value = plainValue(item, context)
      if (
        item.value.type === 'Word' &&
        !(value?.exact ? !value.text.startsWith('(') : /^[^(]/.test(value?.text ?? ''))
      ) {
        context.pass.verdict.refuse(item.text, 'may be parsed again as an array', 'assign it with no keyword before it')
      }
      // `local` fails outside a function, so the value is not followed.
      bind(context, item.name)
    }
    return
  }
  const input = node.redirects.findLast((redirect) => redirect.type !== 'Redirect')
  dispatch(context, words, input?.type === 'HereDoc' ? input.body.text : (input?.target?.value ?? piped))
}

function argOf(word: Command['args'][number], context: Context): Arg {
  return word.type === 'Word'
    ? { ...toArg(word, context), numeric: isNumeric(word) }
    : { text: word.name, exact: false, shown: word.text }
}

function plainValue(item: Assignment, context: Context): Arg | undefined {
  return item.value.type === 'Word' && !item.append && !item.index ? toArg(item.value, context, true) : undefined
}

function assign(item: Assignment, context: Context): void {
  const value = plainValue(item, context)
  // In an assignment a glob is plain text, and so names nothing on disk.
  const held = value && { text: value.text, exact: value.exact, shown: value.shown, shapes: value.shapes }
  bind(context, item.name, held, item.value.type === 'Word' && isNumeric(item.value))
}
