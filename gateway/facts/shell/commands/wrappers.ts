import { shellQuote } from '../../../model/text.ts'
import { type Arg, is, literal, substituted, tail } from '../arg.ts'
import { type Call, each, type Rule, type Rules } from '../call.ts'
import {
  checkFlags,
  type FlagSpec,
  flagsNamed,
  has,
  type Parsed,
  parseFlags,
  refuseUnclear,
  valuesOf,
} from '../flags.ts'
import { MAX_LOOP_WORDS } from '../limits.ts'
import { powerShellAsBash } from '../powershell.ts'

function leadingFlags(call: Call, spec: FlagSpec): Parsed {
  return checkFlags(call, { ...spec, leading: true })
}

/** For a command that runs its operands, after `skip` of its own. */
function wrapper(spec: FlagSpec, skip = 0): Rule {
  return (call) => {
    const { operands } = leadingFlags(call, spec)
    for (const own of operands.slice(0, skip)) if (own.many || own.splits) refuseUnclear(call, own)
    call.runs(operands.slice(skip))
  }
}

/** Never a read, but what it runs may still be a known remote write. */
function opaque(why: string, rule: Rule): Rule {
  return (call) => {
    call.refuse(why, 'run a command that only reads, directly')
    rule(call)
  }
}

function starter(valued: string): Rule {
  return opaque('starts a process that cannot be checked', wrapper({ valued }))
}

function joined(words: readonly Arg[]): Arg {
  return literal(words.map((word) => word.shown).join(' '))
}

/** GNU parallel gives its command to a shell, once for each combination of the words after each `:::`. */
function parallel(call: Call): void {
  const groups: Arg[][] = [[]]
  for (const word of leadingFlags(call, { valued: '-INPSajn --jobs' }).operands) {
    if (is(word, ':::', ':::+')) groups.push([])
    else groups.at(-1)?.push(word)
  }
  const [command = [], ...sources] = groups
  const template = joined(command).text
  const spell = (word: Arg): string => (word.exact && template ? shellQuote(word.text) : word.shown)
  const count = sources.reduce((product, source) => product * source.length, 1)
  const inputs =
    sources.length > 0 && count > 0 && count <= MAX_LOOP_WORDS
      ? sources.reduce((starts, source) => starts.flatMap((it) => source.map((word) => `${it} ${spell(word)}`)), [''])
      : ['"$input"']
  for (const input of inputs) {
    // Only the first marker is filled in, so that the script cannot grow with the product of two lengths.
    const script = template.includes('{}') ? template.replace('{}', () => input.trim()) : `${template} ${input}`
    call.runsScript(literal(script.replaceAll('{}', '$input')))
  }
}

export const wrappers: Rules = {
  time: wrapper({ plain: '-lpv', valued: '-f' }),
  timeout: wrapper({ plain: '-v --foreground --preserve-status', valued: '-ks --signal --kill-after' }, 1),
  nice: wrapper({ plain: '-0123456789', valued: '-n --adjustment' }),
  stdbuf: wrapper({ valued: '-eio' }),
  builtin: wrapper({}),
  command(call) {
    const parsed = leadingFlags(call, { plain: '-pvV' })
    if (!has(parsed, '-vV')) call.runs(parsed.operands)
  },
  env(call) {
    const parsed = leadingFlags(call, {
      plain: '-0i --ignore-environment',
      valued: '-CSu --unset --chdir',
    })
    if (has(parsed, '-S')) call.refuse('splits its own command line', 'leave -S out')
    for (const script of valuesOf(parsed, '-S')) call.runsScript(joined([script, ...parsed.operands]))
    const found = parsed.operands.findIndex((arg) => !arg.text.includes('='))
    const start = found < 0 ? parsed.operands.length : found
    for (const arg of parsed.operands.slice(0, start)) {
      const equals = arg.text.indexOf('=')
      if (arg.splits) refuseUnclear(call, arg)
      call.exports(arg.text.slice(0, equals), tail(arg, equals + 1))
    }
    call.runs(parsed.operands.slice(start), valuesOf(parsed, '-C --chdir').at(-1))
  },
  xargs(call) {
    const parsed = leadingFlags(call, {
      plain: '-0rtx --null --no-run-if-empty',
      valued: '-EILPadns --max-args --max-procs --delimiter',
      attached: '-i --replace',
    })
    if (parsed.operands.length === 0) return
    const markers = flagsNamed(parsed, '-Ii --replace').map((flag) => flag.value ?? literal('{}'))
    if (markers.length > 4) return call.refuse('has too many markers')
    for (const marker of markers) if (!marker.exact) refuseUnclear(call, marker)
    const words = parsed.operands.map((word) =>
      markers.reduce((arg, marker) => substituted(arg, marker.text, ''), word),
    )
    // A later -n or -L cancels -I, and the input is appended after all.
    const appends = markers.length === 0 || has(parsed, '-Ln --max-args')
    call.runs(appends ? [...words, { text: '', exact: false, shown: '<input>', splits: true }] : words)
  },
  ...each('bash sh dash zsh', (call) => {
    // `+x` turns an option off, and stands among the flags as `-x` does.
    const args = call.args.map((arg) => (/^\+[A-Za-z]+$/.test(arg.text) ? literal(`-${arg.text.slice(1)}`) : arg))
    const parsed = checkFlags(call, { plain: '-celux --login --noprofile --norc', valued: '-Oo', leading: true }, args)
    const [script] = parsed.operands
    const turnsOff = args.some((arg, at) => arg !== call.args[at])
    if (turnsOff || !valuesOf(parsed, '-Oo').every((option) => is(option, 'pipefail')))
      call.refuse('changes how the shell works')
    if (script && has(parsed, '-c')) call.runsScript(script)
    else {
      call.refuse('runs commands that cannot be seen', 'run them directly')
      if (call.stdin) call.runsScript(literal(call.stdin))
      call.mayRun(parsed.operands)
    }
  }),
  ...each(
    'ksh mksh ash fish csh tcsh su runuser script flock nix-shell',
    opaque('runs commands that cannot be checked', (call) => {
      const at = call.args.findIndex((arg) => /^(-[a-z]*c|--command|--run)$/.test(arg.text))
      const script = at < 0 ? undefined : call.args[at + 1]
      if (script) call.runsScript(script)
      else if (call.name === 'flock')
        call.runs(parseFlags(call.args, { valued: '-Ew', leading: true }).operands.slice(1))
    }),
  ),
  ...each(
    'pwsh powershell',
    opaque('runs commands that cannot be checked', (call) => {
      const at = call.args.findIndex((arg) => /^-c(ommand)?$/i.test(arg.text))
      call.runsScript(literal(powerShellAsBash(joined(call.args.slice(at + 1)).text)))
    }),
  ),
  ...each(
    'source .',
    opaque('runs commands that cannot be seen', (call) => {
      if (call.stdin) call.runsScript(literal(call.stdin))
      call.mayRun(call.args)
    }),
  ),
  alias: opaque('changes what a command means', (call) => {
    for (const { text } of call.args) call.runsScript(literal(text.slice(text.indexOf('=') + 1)))
  }),
  eval: opaque('evaluates text as code', (call) => call.runsScript(joined(call.args))),
  trap: opaque('evaluates text as code', (call) => call.runsScript(joined(call.args.slice(0, 1)))),
  watch: opaque('evaluates text as code', (call) =>
    call.runsScript(joined(leadingFlags(call, { valued: '-n' }).operands)),
  ),
  ssh: opaque('runs commands on another machine', (call) => {
    const script = joined(leadingFlags(call, { valued: '-FJLRilop' }).operands.slice(1))
    call.mayRun([literal('sh'), literal('-c'), script.text ? script : literal(call.stdin ?? '')])
  }),
  ...each(
    'sudo doas',
    opaque('runs as another user', (call) => {
      call.runs([literal('env'), ...leadingFlags(call, { plain: '-EHn', valued: '-gu' }).operands])
    }),
  ),
  ...each('exec nohup setsid busybox chronic unbuffer caffeinate noglob nocorrect corepack', starter('-a')),
  ionice: starter('-cn'),
  parallel: opaque('starts a process that cannot be checked', parallel),
  ...each(
    'npx bunx pnpx uvx',
    opaque('may install and run a package', (call) => {
      const parsed = leadingFlags(call, { plain: '-y --yes', valued: '-cp --call --package --from --with' })
      for (const script of valuesOf(parsed, '-c --call')) call.runsScript(script)
      call.runs(parsed.operands)
    }),
  ),
}
