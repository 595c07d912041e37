// Programs that run code. None of it can be judged, but a command that the code spells out still has its effects,
// and so does the removal of a path that it spells out.
import { type Arg, is, literal } from '../arg.ts'
import { type Call, each, type Rules, runsUnseenCode } from '../call.ts'
import { checkFlags, has, parseFlags, valuesOf } from '../flags.ts'
import { writesSecond } from './readers.ts'

const STARTS_PROCESS =
  /\b(?:system|popen|Popen|exec\w{0,12}|spawn\w{0,8}|run|call|check_call|check_output|getoutput)\b[ (]{1,3}/g
const NEXT_STRING = /[\s,[f]{0,40}(?:'([^'\\\n]{0,500})'|"([^"\\\n]{0,500})"|`([^`\\\n]{0,500})`)/y
const REMOVES = /\b(?:os\.(?:remove|unlink|rmdir)|rmtree|(?:rm|rmdir|unlink)Sync)\(["']|["']\)\.(?:unlink|rmdir)\(/
const MAX_WORDS = 16

function runsCode(call: Call, code: readonly Arg[]): void {
  runsUnseenCode(call)
  for (const text of [...code.map((arg) => arg.shown), call.stdin ?? '']) {
    if (REMOVES.test(text)) call.effect('delete')
    for (const { 0: start, index } of text.matchAll(STARTS_PROCESS)) {
      const words: string[] = []
      NEXT_STRING.lastIndex = index + start.length
      for (let it = NEXT_STRING.exec(text); it && words.length < MAX_WORDS; it = NEXT_STRING.exec(text)) {
        words.push(it[1] ?? it[2] ?? it[3] ?? '')
      }
      if (words.length === 1) call.mayRun(['sh', '-c', ...words].map(literal))
      else if (words.length > 1) call.mayRun(words.map(literal))
    }
  }
}

function printsJson(call: Call, args: readonly Arg[]): void {
  const plain = '--sort-keys --no-ensure-ascii --json-lines --tab --no-indent --compact'
  writesSecond(call, checkFlags(call, { plain, valued: '--indent' }, args).operands)
  // `-m` looks for the module in the working folder first.
  call.trustsFolder()
}

export const interpreters: Rules = {
  ...each('python python3', (call) => {
    if (is(call.args[0], '-m') && is(call.args[1], 'json.tool')) return printsJson(call, call.args.slice(2))
    const at = call.args.findIndex((arg) => /^-[BEIsu]*m/.test(arg.text))
    const joined = call.args[at]?.text.replace(/^-[BEIsu]*m/, '')
    const module = at < 0 ? [] : [...(joined ? [literal(joined)] : []), ...call.args.slice(at + 1)]
    if (is(module[0], 'pip') && at === 0) return call.runs(module)
    runsCode(call, call.args)
    call.mayRun(at < 0 ? parseFlags(call.args, { valued: '-WXc', leading: true }).operands : module)
  }),
  ...each('node tsx php', (call) => runsCode(call, call.args)),
  ...each('perl ruby', (call) => {
    runsCode(call, call.args)
    const parsed = parseFlags(call.args, { plain: '-0123456789alnpw', valued: '-EIMe', attached: '-i' })
    const files = parsed.operands.slice(valuesOf(parsed, '-Ee').length > 0 ? 0 : 1)
    if (has(parsed, '-i')) for (const path of files) call.writes(path, 'destructive')
  }),
}
