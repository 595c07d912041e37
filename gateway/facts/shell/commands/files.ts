// Programs that are known to write, and the paths that they write.
import { posix } from 'node:path'
import type { Access } from '../../../model/grant.ts'
import { type PatchFormat, readPatch } from '../../patch.ts'
import { type Arg, is, literal, shapesOf, tail } from '../arg.ts'
import { type Call, each, type How, type Rule, type Rules, runsUnseenCode, within } from '../call.ts'
import { checkFlags, type FlagSpec, has, type Parsed, parseFlags, valuesOf } from '../flags.ts'

const REMOVAL: How = { removes: true, deletes: true }
const COPYING: FlagSpec = {
  plain: '-DHLPRTabdfiknprsuvxz recursive force archive symbolic verbose no-target-directory no-clobber preserve',
  valued: '-Sgmot --suffix --target-directory --mode --owner --group',
}

function writesOperands(access: Access, spec: FlagSpec, how?: How): Rule {
  return (call) => {
    for (const path of checkFlags(call, spec).operands) call.writes(path, access, how)
  }
}

/** For a program that always changes files. A flag that is not listed may name others, so its paths are then not certain. */
export function writerFlags(call: Call, spec: FlagSpec): Parsed {
  // This holds in a scratch folder too, where a link would lead later writes outside.
  call.changes('destructive')
  return checkFlags(call, spec)
}

/** Notes where each source lands, and returns the sources. A last operand that is a folder takes them under their own names. */
export function copies(call: Call, parsed: Parsed, wide: boolean): Arg[] {
  const sources = [...parsed.operands]
  const [named] = valuesOf(parsed, '-t --target-directory')
  const target = named ?? (sources.length > 1 ? sources.pop() : literal('.'))
  if (!target) return sources
  const kind = has(parsed, '-T --no-target-directory') ? 'file' : call.kindOf(target)
  const folder = kind === 'folder' || named || sources.length > 1 || /(^|\/)\.{0,2}$/.test(target.text)
  if (!folder || !target.exact) call.writes(target, 'destructive', { wide })
  if (!target.exact || (kind === 'file' && !folder)) return sources
  for (const source of sources) {
    // rsync and BSD cp copy what is inside a source that ends in a slash.
    const names = shapesOf(source)?.map((it) => (it.endsWith('/') ? '*' : posix.basename(it))) ?? ['*']
    const shapes = names.map((name) => `${target.text}/${name}`)
    call.writes({ ...target, exact: false, shapes }, 'destructive', { wide, possible: !folder })
  }
  return sources
}

/** Notes the files that a patch names. A diff may change others too, by a rename or under a flag such as `-p2`. */
export function patches(call: Call, format: PatchFormat, patch = call.stdin): void {
  call.changes('destructive')
  const { writes, deletes } = readPatch(patch ?? '', format)
  if (writes.length === 0 || format === 'diff') call.refuse('applies a patch whose files are not all known')
  for (const { path, removes } of writes) call.writes(literal(path), 'destructive', { removes })
  if (deletes) call.effect('delete')
}

export const files: Rules = {
  mkdir: writesOperands('write', { plain: '-pv --parents --verbose', valued: '-m --mode' }),
  touch: writesOperands('write', { plain: '-acm', valued: '-drt' }),
  rm(call) {
    const parsed = checkFlags(call, { plain: '-IRdfirv --force --recursive --verbose' })
    const wide = has(parsed, '-rR --recursive') || parsed.unclear !== undefined
    for (const path of parsed.operands) call.writes(path, 'destructive', { ...REMOVAL, wide })
  },
  ...each('rmdir unlink', writesOperands('destructive', { plain: '-v' }, REMOVAL)),
  ...each('shred trash trash-put rimraf del-cli', (call) => {
    call.changes('destructive')
    const { operands } = parseFlags(call.args, { valued: '-ns' })
    for (const path of operands) call.writes(path, 'destructive', { ...REMOVAL, wide: true })
  }),
  truncate: writesOperands('destructive', { valued: '-s --size' }),
  tee(call) {
    const parsed = checkFlags(call, { plain: '-aip --append' })
    for (const path of parsed.operands) call.writes(path, has(parsed, '-a --append') ? 'write' : 'destructive')
  },
  mktemp(call) {
    call.changes('write')
    const parsed = parseFlags(call.args, { valued: '-p suffix', attached: 'tmpdir' })
    const [folder] = valuesOf(parsed, '-p tmpdir')
    // With no folder and no template, or with a bare `-t` or `--tmpdir`, the file goes to the system's temporary folder.
    const [template] = has(parsed, '-t tmpdir') ? [] : parsed.operands
    const path = folder ?? template
    if (path?.exact) call.writes(path, 'write')
  },
  ...each('cp install', (call) => {
    const parsed = writerFlags(call, COPYING)
    if (call.name === 'install' && has(parsed, '-d')) {
      for (const path of parsed.operands) call.writes(path, 'destructive')
    } else copies(call, parsed, has(parsed, '-Rar --recursive --archive'))
  }),
  mv: moves,
  ln(call) {
    const parsed = writerFlags(call, COPYING)
    // A later write to the link lands on what it points to, so a denied path may not be linked either.
    for (const path of copies(call, parsed, false)) call.writes(path, 'destructive', { possible: true, wide: true })
  },
  ...each('chmod chown chgrp', (call) => {
    call.changes('destructive')
    const parsed = parseFlags(call.args, { plain: '-HLPRcfhv --recursive' })
    // In `chmod -x a` the mode looks like a flag.
    const paths = parsed.operands.slice(parsed.flags.every((flag) => flag.known) ? 1 : 0)
    for (const path of paths) call.writes(path, 'destructive', { wide: has(parsed, '-R --recursive') })
  }),
  ...each('prettier eslint biome stylelint ruff black isort rustfmt clang-format', (call) => {
    runsUnseenCode(call)
    const parsed = parseFlags(call.args, { valued: '-c config ignore-path exclude' })
    const byDefault = /^(black|isort|rustfmt)$/.test(call.name) || (call.name === 'ruff' && is(call.args[0], 'format'))
    if (has(parsed, 'check check-only diff') || !(byDefault || has(parsed, '-iw write fix'))) return
    // Run on `.`, a formatter may change nothing that is limited, so that is left to confinement.
    for (const path of parsed.operands) if (!is(path, '.') && call.kindOf(path)) call.writes(path, 'destructive')
  }),
  dd(call) {
    call.changes('destructive')
    for (const arg of call.args) if (arg.text.startsWith('of=')) call.writes(tail(arg, 3), 'destructive')
  },
  ...each('apply_patch applypatch', (call) => patches(call, 'codex', call.args[0]?.shown ?? call.stdin)),
  patch(call) {
    const parsed = parseFlags(call.args, { valued: '-BDFVYdioprz directory output' })
    const inner = within(call, valuesOf(parsed, '-d directory'))
    const [file] = [...valuesOf(parsed, '-o output'), ...parsed.operands]
    if (file) inner.writes(file, 'destructive')
    else patches(inner, 'diff')
  },
}

export function moves(call: Call): void {
  for (const path of copies(call, writerFlags(call, COPYING), true)) {
    call.writes(path, 'destructive', { removes: true, wide: true })
  }
}
