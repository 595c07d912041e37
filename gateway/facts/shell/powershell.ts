// Restates PowerShell as bash, closely enough to find its effects, paths and commands. The result is a guess, so it is
// never grounds for calling a command a read.
import { shellQuote } from '../../model/text.ts'
import { list } from './arg.ts'

/** A comment, a here-string, a redirection, a separator, or a word. Whatever is left open runs to the end. */
const TOKEN =
  /<#[\s\S]*?(?:#>|$)|#.*|@(["'])\r?\n[\s\S]*?(?:\n\1@|$)|[\d*]?>>?(?:&\d)?|[;|&(){},\n]|(?:'[^']*'?|"(?:`[\s\S]|[^"`])*"?|`.|[^\s;|&(){},>'"`])+/g
const SEPARATOR = /^[;|&(){}\n]$/
/** The parameters of the cmdlets below that take no value. */
const SWITCH = /^-(r|rf|f|fo|rec|recurse|force|append|nonewline|noclobber|passthru|verbose|usebasicparsing)$|:/
const PATH = /^-(path|literalpath|filepath|uri)$/
const UNKNOWN = '"$unknown"'

/** Takes the operands, with a named path first, and a way to look up other parameters. All are spelled for bash. */
type Cmdlet = (operands: string[], named: Map<string, string>) => string

const copy =
  (program: string): Cmdlet =>
  (operands, named) =>
    `${program} -- ${operands.join(' ')} ${named.get('-destination') ?? ''}`

const CMDLETS = new Map(
  Object.entries<Cmdlet>({
    'remove-item ri rm rmdir rd del erase': (paths) => `rm -r -- ${paths.join(' ') || UNKNOWN}`,
    'set-content add-content clear-content out-file tee-object tee new-item ni': ([path], named) =>
      `tee -- ${[path, named.get('-name')].filter(Boolean).join('/') || UNKNOWN}`,
    'copy-item copy cp cpi': copy('cp -r'),
    'move-item move mv mi': copy('mv'),
    'rename-item ren rni': ([path = UNKNOWN]) => `tee -- ${path}`,
    'set-location push-location sl cd': ([path = '']) => `cd ${path}`,
    'invoke-expression iex': (words, named) => `eval ${named.get('-command') ?? words.join(' ')}`,
    'start-process start': ([program = '', ...words], named) =>
      `eval ${program} ${named.get('-argumentlist') ?? ''} ${words.join(' ')}`,
    'invoke-restmethod invoke-webrequest irm iwr': ([url = ''], named) =>
      `curl -X ${named.get('-method')?.toUpperCase() ?? 'GET'} -o ${named.get('-outfile') ?? '/dev/null'} ${url}`,
    'write-host write-output select-string get-help': () => 'echo',
  }).flatMap(([names, cmdlet]) => list(names).map((name) => [name, cmdlet] as const)),
)

export function powerShellAsBash(script: string): string {
  const statements: string[][] = [[]]
  for (const [token] of script.replace(/`\r?\n/g, ' ').matchAll(TOKEN)) {
    if (SEPARATOR.test(token)) statements.push([])
    else if (!/^(<?#|,|.?>&)/.test(token)) statements.at(-1)?.push(token)
  }
  return statements.flatMap(restate).join('\n')
}

function restate(tokens: string[]): string[] {
  const words: string[] = []
  const lines: string[] = []
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at] ?? ''
    if (!/^[\d*]?>>?$/.test(token)) words.push(token)
    else if (!/^\$null$/i.test(tokens[++at] ?? '')) lines.push(`: > ${spell(tokens[at] ?? '$unknown')}`)
  }
  // In `$out = git push`, the command follows the assignment.
  const [name, ...args] = words[1] === '=' ? words.slice(2) : words
  if (name === undefined) return lines
  const cmdlet = CMDLETS.get(name.toLowerCase())
  // The leading backslash keeps bash from taking a word such as `if` for its own keyword.
  const asWritten = [spell(name).replace(/^(?=\w)/, '\\'), ...args.map(spell)].join(' ')
  if (!cmdlet) return [...lines, asWritten]
  if (args.some((arg) => /^-whatif$/i.test(arg))) return lines
  // `deny_commands` may name the cmdlet itself.
  return [...lines, ...(name.includes('-') ? [spell(name)] : []), cmdlet(...parametersOf(args))]
}

function parametersOf(args: string[]): Parameters<Cmdlet> {
  const operands: string[] = []
  const named = new Map<string, string>()
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] ?? ''
    const flag = arg.toLowerCase()
    if (!arg.startsWith('-')) operands.push(spell(arg))
    else if (PATH.test(flag)) operands.unshift(spell(args[++at] ?? '$unknown'))
    else if (!SWITCH.test(flag)) named.set(flag, spell(args[++at] ?? '$unknown'))
  }
  return [operands, named]
}

/** A word as bash would spell it. A backslash separates folders, and `*` stays a wildcard even between quotes. */
function spell(word: string): string {
  if (word.includes('$') && !word.startsWith("'")) return UNKNOWN
  const text = word.replace(/'([^']*)'|"([^"]*)"/g, '$1$2').replaceAll('\\', '/')
  return /^[\w./~*-]+$/.test(text) ? text : shellQuote(text)
}
