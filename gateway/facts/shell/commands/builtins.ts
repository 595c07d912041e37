import { type Arg, is, literal, mayBe, mayBeFlag } from '../arg.ts'
import { type Call, each, type Rules } from '../call.ts'
import { checkFlags, refuseUnclear, valuesOf } from '../flags.ts'

const SAFE_OPTION = /^([-+][eufx]*o?|pipefail|errexit|nounset|xtrace|noglob)$/

/** zsh evaluates the argument of a numeric conversion, or of a `*` width, as arithmetic. */
function checkNumbers(call: Call, format: string, args: readonly Arg[]): void {
  const conversions = [...format.replaceAll('%%', '').matchAll(/%[^a-zA-Z%]{0,32}[a-zA-Z]?/g)].map(([text]) => text)
  const isText = (conversion = ''): boolean => /^%[-+ #'\d.]*[sbqc]$/.test(conversion)
  if (conversions.every(isText)) return
  // Otherwise it is not known which argument meets which conversion.
  const inOrder = !/[*$]/.test(conversions.join('')) && !args.slice(0, -1).some((arg) => arg.many || arg.splits)
  args.forEach((arg, at) => {
    const spills = (arg.many || arg.splits) && !arg.numeric
    if (!inOrder || spills || !isText(conversions[at % conversions.length])) call.evaluates(arg)
  })
}

export const builtins: Rules = {
  ...each('cd pushd popd', (call) => {
    call.enters(call.args.find((arg) => !is(arg, '--', '-L', '-P')) ?? literal('-'))
  }),
  ...each('exit return break continue shift wait', (call) => {
    if (!call.args.every((arg) => /^(\d+|\$[?!])$/.test(arg.shown))) call.refuse('takes only a number here')
  }),
  ...each('test [', (call) => {
    // `-v 'a[$(…)]'` runs the substitution, and in zsh so does `-t`.
    call.args.forEach((arg, at) => {
      const next = call.args[at + 1]
      const subscript = (mayBe(arg, '-v') || mayBe(arg, '-t')) && next && (!next.exact || next.text.includes('['))
      if (arg.splits || (arg.many && mayBeFlag(arg))) refuseUnclear(call, arg)
      else if (subscript) call.refuse('may evaluate text as code', 'use [[ ]]')
    })
  }),
  printf(call) {
    const format = is(call.args[0], '--') ? call.args[1] : call.args[0]
    if (!format) return
    const flag = format === call.args[0] && format.text.startsWith('-v')
    // `%n` assigns to the variable that an argument names.
    if (!format.exact || flag || /%[^a-zA-Z%]*[hjlLtz]*n/.test(format.text.replaceAll('%%', ''))) {
      call.refuse('may set a variable', "use a fixed format, such as printf '%s\\n'")
    } else checkNumbers(call, format.text, call.args.slice(call.args.indexOf(format) + 1))
  },
  read(call) {
    const parsed = checkFlags(call, { plain: '-rs', valued: '-adnNt', leading: true })
    // In zsh `-n` takes no value, so what follows is a variable, and `-t` evaluates its own.
    if (!valuesOf(parsed, '-nNt').every((it) => it.exact && /^[\d.]+$/.test(it.text)))
      call.refuse('takes only a number there')
    for (const name of [...parsed.operands, ...valuesOf(parsed, '-a')]) call.binds(name)
  },
  ...each('mapfile readarray', (call) => {
    for (const name of checkFlags(call, { plain: '-t', valued: '-dn' }).operands) call.binds(name)
  }),
  unset(call) {
    for (const name of checkFlags(call, { plain: '-v' }).operands) call.binds(name)
  },
  set(call) {
    if (!call.args.every((arg) => arg.exact && SAFE_OPTION.test(arg.text))) call.refuse('changes how the shell works')
  },
  shopt(call) {
    if (!call.args.every((arg) => is(arg, '-s', '-u', 'globstar', 'dotglob', 'extglob', 'nullglob'))) {
      call.refuse('changes how the shell works')
    }
  },
}
