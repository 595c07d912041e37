import { is, literal } from '../arg.ts'
import { each, type Rules } from '../call.ts'
import { checkFlags, has, valuesOf } from '../flags.ts'
import { MAX_PROGRAM } from '../limits.ts'

const ADDRESS_PART = /[\s\d$,~+!IM]*/y
const SIMPLE = /[{};]|[pPdDnNgGhHxz=F]|[lqQ] *\d*|[:btT] *\w*(?=[;\n]|$)|#[^\n]*/y
const SUBSTITUTION_FLAGS = /[gpiImM\d]* *(?=[;}\n]|$)/y

function after(pattern: RegExp, script: string, at: number): number {
  pattern.lastIndex = at
  return at >= 0 && pattern.test(script) ? pattern.lastIndex : -1
}

/** The position after the next unescaped delimiter, or -1. In a pattern, brackets hide the delimiter. */
function afterDelimited(script: string, from: number, delimiter: string, isPattern: boolean): number {
  for (let at = from; at >= 0 && at < script.length && script[at] !== '\n'; at++) {
    if (script[at] === delimiter) return at + 1
    if (script[at] === '\\') at++
    else if (isPattern && script[at] === '[') {
      at = after(/\[\^?\]?(?:\[:\w+:\]|\[(?![:.=])|[^[\]\n])*\]/y, script, at) - 1
      if (at < 0) return -1
    }
  }
  return -1
}

/** Whether every command in a script is one that only prints or edits the stream. */
function onlyReads(script: string): boolean {
  let at = 0
  while (at >= 0) {
    at = after(ADDRESS_PART, script, at)
    if (at === script.length) return true
    const [command, delimiter = ''] = [script[at], script[at + 1]]
    if (command === '/') at = afterDelimited(script, at + 1, '/', true)
    else if ((command === 's' || command === 'y') && /^[/|#,:@!%~_;=+]$/.test(delimiter)) {
      at = afterDelimited(script, at + 2, delimiter, command === 's')
      at = after(SUBSTITUTION_FLAGS, script, afterDelimited(script, at, delimiter, false))
    } else at = after(SIMPLE, script, at)
  }
  return false
}

export const sed: Rules = each('sed gsed', (call) => {
  const parsed = checkFlags(call, {
    plain: '-Enrsuz --quiet --silent --regexp-extended --null-data --separate --posix --sandbox',
    valued: '-e --expression',
    attached: '-i --in-place',
  })
  // BSD sed takes the backup suffix as a word of its own.
  const inPlace = has(parsed, '-i --in-place')
  const operands = parsed.operands.filter((arg) => !(inPlace && is(arg, '')))
  const given = valuesOf(parsed, '-e --expression')
  const scripts = given.length > 0 ? given : operands.splice(0, 1)
  if (inPlace) {
    call.changes('destructive', 'local', 'edits files in place', 'leave -i out to print the result')
    for (const path of operands) call.writes(path, 'destructive')
  }
  // BSD sed stops reading flags at the first operand, and would take that as the script.
  const firstFile = operands[0] ? call.args.indexOf(operands[0]) : call.args.length
  const flagsFirst = call.args.slice(0, firstFile).some((arg) => /^-([Enrsuz]*e|-expression)/.test(arg.text))
  if (given.length > 0 && !flagsFirst) call.refuse('has a script after a file', 'put the flags first')
  if (!scripts.every((script) => script.exact && script.text.length <= MAX_PROGRAM && onlyReads(script.text))) {
    call.refuse('has a script that may write or execute', 'write it out, with only commands such as p, d and s')
    for (const { text } of scripts) {
      const file = /(?:^|[;/\d$ ])w ([^\n]+)$/.exec(text.slice(0, MAX_PROGRAM))?.[1]
      if (file) call.writes(literal(file), 'destructive')
    }
  }
})
