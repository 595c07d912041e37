import type { ParsedScript, Word } from 'unbash'
import type { Context, Pass } from './context.ts'

// Bash evaluates a variable's text as an expression, and runs any substitution in a subscript there. So arithmetic
// reads only when all that it evaluates is sure to be a number.

const NUMBER = /^-?(\d+(\.\d+)?|0x[\da-f]+)$/i
const SHELL_COUNTERS = /^([?#$]|RANDOM|SECONDS|LINENO|EPOCHSECONDS)$/
const WHY = 'may hold text, which the shell would evaluate as code in arithmetic'
const INSTEAD = 'compare with [ ], or calculate with expr or awk'

/** Whether a script prints only a number, as `… | wc -l` does. */
export function printsNumber(script: ParsedScript | undefined): boolean {
  const only = script?.commands.length === 1 ? script.commands[0]?.command : undefined
  const last = only?.type === 'Pipeline' && only.commands.length > 0 ? only.commands.at(-1) : only
  if (last?.type !== 'Command' || last.redirects.some((redirect) => redirect.operator !== '<')) return false
  // An earlier stage could write to the substitution through a spare descriptor only if this part had opened one.
  return /^(wc -[lcwm]|date \+%s)$/.test([last.name, ...last.args].map((word) => word?.text).join(' '))
}

export function isNumeric(word: Word): boolean {
  const [outer, ...rest] = word.parts ?? []
  const [part, ...others] = outer?.type === 'DoubleQuoted' ? outer.parts : [outer]
  if (NUMBER.test(word.value) || /^(\{\d+\.\.\d+\}|\$[?#])$/.test(word.text)) return true
  if (rest.length + others.length > 0) return false
  return part?.type === 'ArithmeticExpansion' || (part?.type === 'CommandExpansion' && printsNumber(part.script))
}

/** Checks one operand of an expression. */
export function evaluate(context: Context, operand: string): void {
  if (NUMBER.test(operand) || /^\$\{#\w+(\[[@*]\])?\}$/.test(operand)) return
  const name = /^\$\{(\w+)\}$/.exec(operand)?.[1] ?? operand.replace(/^\$/, '')
  if (SHELL_COUNTERS.test(name)) return
  if (/^[A-Za-z]\w*$/.test(name)) context.pass.counted.add(name)
  else refuseOperand(context.pass, operand)
}

export function refuseOperand(pass: Pass, operand: string): void {
  pass.verdict.refuse(operand, WHY, INSTEAD)
}

/** Runs last, because in a loop a later assignment reaches an earlier expression. */
export function checkCounted(pass: Pass): void {
  for (const name of pass.counted) {
    const setByShell = /^(BASH|REPLY|OPTARG|MAPFILE|PWD|OLDPWD|DIRSTACK)/.test(name)
    if (pass.textual.has(name) || setByShell || !pass.bindings.has(name)) refuseOperand(pass, name)
  }
}
