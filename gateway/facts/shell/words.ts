import type { Word, WordPart } from 'unbash'
import { type Arg, shapesOf } from './arg.ts'
import type { Context } from './context.ts'
import { MAX_SHAPES } from './limits.ts'
import { knownValue } from './variables.ts'

/** Works out what a word is sure to be. An assignment's value is `quoted`: the shell neither splits nor globs it. */
export function toArg(word: Word, context: Context, quoted = false): Arg {
  const arg: Arg = { text: '', exact: true, shown: word.value }
  let pieces = 0
  let shapes: string[] | undefined = ['']

  const append = (text: string, exact: boolean, choices = exact ? [text] : undefined): void => {
    const fits = shapes && choices && shapes.length * choices.length <= MAX_SHAPES
    shapes = fits ? shapes?.flatMap((start) => choices.map((choice) => start + choice)) : undefined
    if (arg.exact) arg.text += text
    arg.exact &&= exact
    pieces++
  }
  const unknown = (splits: boolean): void => {
    append('', false)
    if (splits) arg.splits = true
  }
  const variable = (name: string, inQuotes: boolean): void => {
    const value = knownValue(context, name)
    // A name on disk may hold a space, but the home and working folders are the user's own choice.
    const whole = value?.exact ? /^[^\s*?[(]+$/.test(value.text) : /^(HOME|PWD|[?#$])$/.test(name)
    if (!value || !(inQuotes || whole)) {
      append('', false, value?.exact ? value.text.trim().split(/\s+/) : value?.shapes)
      if (!inQuotes || name === '@') arg.splits = true
      return
    }
    append(value.text, value.exact, shapesOf(value))
    arg.onDisk = value.onDisk
  }
  const add = (part: WordPart, inQuotes: boolean): void => {
    switch (part.type) {
      case 'Literal':
      case 'SingleQuoted':
        append(part.value, true)
        break
      case 'AnsiCQuoted':
        // Bash cuts the string at a NUL, and shells differ on numeric escapes. To dash, `$'--'` is no flag.
        if (/\\[^ntr\\']|^\$'-/.test(part.text)) unknown(false)
        else append(part.value, true)
        break
      case 'DoubleQuoted':
        for (const child of part.parts) add(child, true)
        break
      case 'SimpleExpansion':
        variable(part.text.slice(1), inQuotes)
        break
      case 'ParameterExpansion':
        if (part.prefix || part.index || part.operation) unknown(!inQuotes || part.text.includes('@'))
        else variable(part.parameter, inQuotes)
        break
      case 'ProcessSubstitution':
        append('/dev/fd/', false)
        break
      case 'ArithmeticExpansion':
        unknown(false)
        break
      case 'Glob':
      case 'ExtendedGlob':
      case 'BraceExpansion':
        append('', false, choicesOf(part))
        if (/[$`]/.test(part.text)) arg.splits = true
        arg.many = true
        break
      default:
        unknown(!inQuotes)
    }
  }

  if (word.text.startsWith('~')) append('~', false, [''])
  if (word.parts) for (const part of word.parts) add(part, quoted)
  else append(word.value, true)

  const globbed = word.parts?.some((part) => part.type === 'Glob') && !/[${`\\'"]/.test(word.text)
  arg.onDisk = globbed ? !word.text.includes('dev/') : arg.onDisk && pieces === 1
  // zsh reads `$a:t` as a part of the value, which may then begin anywhere.
  if (/\$\w+:[aAcefFghlPqQrsStuwWx&]/.test(word.text) && word.parts?.some((part) => part.type !== 'SingleQuoted')) {
    const mayBeFlag = !arg.exact || arg.text.includes('-')
    if (word.text.search(/\$/) <= 1) return { ...arg, text: mayBeFlag ? '' : '…', exact: false, shapes }
    arg.text = arg.text.slice(0, /^"?([\w./=-]*)/.exec(word.text)?.[1]?.length)
    arg.exact = false
  }
  if (!arg.exact) arg.shapes = shapes
  return arg
}

function choicesOf({ type, text }: WordPart): string[] | undefined {
  if (/[$`]/.test(text)) return undefined
  const listed = type === 'BraceExpansion' && text.includes(',') && !/[{}'"\\?[]/.test(text.slice(1, -1))
  return listed ? text.slice(1, -1).split(',') : ['*']
}

/** What a loop variable is sure to be, given the words that it runs over. */
export function anyOf(args: readonly Arg[]): Arg | undefined {
  const [first] = args
  if (!first || args.some((arg) => arg.splits)) return undefined
  let text = first.text
  for (const arg of args) {
    let shared = 0
    while (shared < text.length && text[shared] === arg.text[shared]) shared++
    text = text.slice(0, shared)
  }
  // `a.ts b.ts` share no beginning, yet neither is a flag. A mark that no flag or path begins with stands in.
  if (text === '' && args.every((arg) => /^[\w.]/.test(arg.text))) text = '…'
  const shapes =
    args.length <= MAX_SHAPES && args.every(shapesOf) ? args.flatMap((arg) => shapesOf(arg) ?? []) : undefined
  return { text, exact: false, shapes, shown: first.shown, onDisk: args.every((arg) => arg.onDisk) }
}
