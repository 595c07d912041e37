import { type Arg, is, list, literal, mayBe, mayBeFlag, shapesOf, substituted } from '../arg.ts'
import type { Call, Rules } from '../call.ts'
import { refuseUnclear } from '../flags.ts'

const PLAIN = list(`-H -L -P -E -a -and -o -or -not -print -print0 -ls -prune -quit -empty -depth -xdev -mount -follow
  -daystart -readable -writable -executable -true -false -nouser -nogroup -noleaf`)
const VALUED =
  list(`-name -iname -path -ipath -wholename -iwholename -lname -ilname -regex -iregex -regextype -type -xtype
  -maxdepth -mindepth -size -perm -user -group -uid -gid -links -inum -samefile -fstype -printf -newer -anewer -cnewer
  -newermt -newerct -newerat -mtime -atime -ctime -mmin -amin -cmin`)
const RUNS = list('-exec -execdir -ok -okdir')
const PRINTS_TO_FILE = list('-fprint -fprint0 -fprintf -fls')

/** Stands for whatever is found: anything beneath the starting points. */
function anyFound(args: readonly Arg[]): Arg {
  const rest = args.slice(args.findIndex((arg) => !is(arg, '-H', '-L', '-P', '-E')))
  const end = rest.findIndex((arg) => /^[-(!]/.test(arg.text))
  const starts = end === 0 ? [literal('.')] : rest.slice(0, end < 0 ? undefined : end)
  const shapes = starts.every(shapesOf) ? starts.flatMap((it) => shapesOf(it) ?? []).map((it) => `${it}/*`) : undefined
  return { text: '…', exact: false, shown: 'what it finds', shapes }
}

/** Checks the command that begins at `from`, and returns the position of its terminator. */
function checkExec(call: Call, from: number, { shapes }: Arg): number {
  const { args } = call
  let end = from
  while (end < args.length && !is(args[end], ';') && !(is(args[end], '+') && is(args[end - 1], '{}'))) end++
  const words = args.slice(from, end)
  const early = words.find((word) => !word.exact && [';', '+', '{}'].some((mark) => mayBe(word, mark)))
  if (early) refuseUnclear(call, early)
  // A found path begins with a starting point, and that is never a flag.
  const found = words.map((word) => ({
    ...substituted(word, '{}', '…'),
    ...(is(word, '{}') && { shapes }),
    many: word.many || is(args[end], '+'),
  }))
  call.runs(found, args[from - 1]?.text.endsWith('dir') ? literal('-') : undefined)
  return end
}

export const find: Rules = {
  find(call) {
    const { args } = call
    const found = anyFound(args)
    for (let at = 0; at < args.length; at++) {
      const arg = args[at] as Arg
      const next = args[at + 1]
      if (!mayBeFlag(arg) || is(arg, ...PLAIN)) continue
      if (!arg.exact) refuseUnclear(call, arg)
      else if (RUNS.includes(arg.text)) at = checkExec(call, at + 1, found)
      else if (arg.text === '-delete') call.writes(found, 'destructive', { removes: true, deletes: true })
      else if (VALUED.includes(arg.text)) {
        if (next?.splits || next?.many) call.refuse(`has an unquoted pattern, ${next.shown}`, 'quote it')
        at++
      } else {
        call.refuse(`has an action, ${arg.text}, that is not known to only read`, 'use -print to list the files')
        if (next && PRINTS_TO_FILE.includes(arg.text)) call.writes(next, 'destructive')
      }
    }
  },
}
