import { homedir } from 'node:os'
import { posix } from 'node:path'
import type { Redirect } from 'unbash'
import type { Access } from '../../model/grant.ts'
import { MAX_WRITES } from '../changes.ts'
import { kindOnDisk, resolveLinks } from '../disk.ts'
import { type Arg, is, shapesOf } from './arg.ts'
import type { How } from './call.ts'
import type { Context } from './context.ts'
import { MAX_FOLDERS, MAX_VALUE_LENGTH } from './limits.ts'
import { toArg } from './words.ts'

const SINKS = /^\/dev\/(null|stdout|stderr|fd\/[12])$/
const SOCKETS = ['/dev/tcp/', '/dev/udp/']

/** `..` stays in, since where it leads depends on the links before it. */
function resolve(cwd: string | undefined, path: string): string {
  return cwd === undefined || /^[/~]/.test(path) ? path : `${cwd}/${path}`
}

/** With `sure`, the next command runs only if the move succeeds. A `cd` by itself can fail or be skipped. */
export function enter(context: Context, directory: Arg, sure = false): void {
  const { pass } = context
  const [shape, ...others] = (!is(directory, '-') && shapesOf(directory)) || []
  const next = shape === undefined || others.length > 0 || shape.includes('*') ? '' : resolve(context.cwd, shape)
  context.cwd = /^[/~]/.test(next) && next.length <= MAX_VALUE_LENGTH ? posix.normalize(next) : undefined
  pass.bindings.set('.', 2)
  if (!sure) {
    pass.moves++
    if (context.cwd && pass.folders.size < MAX_FOLDERS) pass.folders.add(context.cwd)
    else pass.lost = true
  } else if (shape?.startsWith('/')) context.sureAfter = pass.moves
}

/** Whether an earlier `cd` may have failed or been skipped, so that the command may be in any of the pass's folders. */
function isUnsure({ pass, sureAfter }: Context): boolean {
  return sureAfter !== pass.moves
}

function isUnder(path: string, folder: string): boolean {
  return path.startsWith(posix.join(folder, '/'))
}

/** `written` is the path before it was made absolute. */
export function isScratchPath(path: string, scratchDirs: readonly string[] = [], written: string = path): boolean {
  // `..` may pass through a link, and what is under .git tells git what to run.
  if (/(^|\/)(\.\.|\.git)(\/|$)/i.test(written) || !path.startsWith('/') || path.length > MAX_VALUE_LENGTH) return false
  const plain = posix.normalize(path)
  return scratchDirs.some(
    (dir) => dir.startsWith('/') && isUnder(plain, dir) && isUnder(`${resolveLinks(plain)}/`, resolveLinks(dir)),
  )
}

/**
 * Whether a command may run in a scratch folder, under any of that folder's names. An agent that may only read can write
 * a configuration there, and so tell a program what to run.
 */
export function mayBeInScratch(context: Context): boolean {
  const { pass, cwd } = context
  const { scratchDirs = [] } = pass.options
  if (scratchDirs.length === 0) return false
  if (cwd === undefined ? pass.bindings.has('.') : isUnsure(context) && pass.lost) return true
  const realDirs = scratchDirs.map((dir) => resolveLinks(dir))
  return [cwd ?? [], isUnsure(context) ? [...pass.folders] : []]
    .flat()
    .map((folder) => resolveLinks(folder.replace(/^~(?=\/|$)/, () => homedir())))
    .some((folder) => realDirs.some((dir) => isUnder(`${folder}/`, dir)))
}

function isScratch(context: Context, path: Arg): boolean {
  const { pass } = context
  const relative = !path.text.startsWith('/')
  if (!path.exact || (relative && (!pass.trusting || pass.options.cwdMayDiffer))) return false
  if (pass.verdict.writes.length > MAX_WRITES) return false
  const inside = isScratchPath(resolve(context.cwd, path.text), pass.options.scratchDirs, path.text)
  // A `cd` can fail or be skipped, so a relative path counts only in a command that has none.
  if (inside && relative) pass.relied.add('.')
  return inside
}

export function kindOf(context: Context, path: Arg): 'folder' | 'file' | undefined {
  const full = resolve(context.cwd, path.text)
  const looks = path.exact && full.startsWith('/') && context.pass.verdict.writes.length <= MAX_WRITES
  return looks ? kindOnDisk(full) : undefined
}

export function write(context: Context, part: string, path: Arg, access: Access, how: How = {}): void {
  const { verdict, options } = context.pass
  if (path.exact && SINKS.test(path.text)) return
  if (SOCKETS.some((socket) => path.text.startsWith(socket))) {
    verdict.remoteWrite = true
    verdict.effects.add('publish')
    verdict.raise('destructive', part, 'opens a network connection')
    return
  }
  const scratch = isScratch(context, path)
  place(context, path, scratch ? { ...how, possible: true } : how)
  if (scratch) return
  if (how.deletes) verdict.effects.add('delete')
  const [folder] = options.scratchDirs ?? []
  const instead = `print the result instead${folder ? `, or write to an absolute path under ${folder}` : ''}`
  verdict.raise(path.exact ? access : 'destructive', part, `writes to ${path.shown}`, instead)
}

function place(context: Context, path: Arg, { wide, removes, possible }: How): void {
  const { pass, cwd } = context
  const { verdict } = pass
  const shapes = shapesOf(path)
  if (!shapes && !possible) verdict.unplaced ??= path.shown
  for (const shape of shapes ?? []) {
    if (verdict.writes.length > MAX_WRITES) return
    const relative = !/^[/~]/.test(shape)
    const globbed = !path.exact && shape.includes('*')
    if (globbed || (relative && pass.options.cwdMayDiffer)) verdict.approximate = true
    if (relative && cwd === undefined) {
      if (!possible) verdict.unplaced ??= shape
      continue
    }
    const write = { path: resolve(cwd, shape), wide: wide || globbed, removes, possible }
    verdict.writes.push(write)
    const parent = posix.dirname(write.path)
    if (globbed && parent.includes('*')) verdict.writes.push({ path: parent, wide: true, possible: true })
    if (!relative || !isUnsure(context)) continue
    if (pass.lost) verdict.approximate = true
    for (const folder of pass.folders) {
      if (folder !== cwd) verdict.writes.push({ ...write, path: resolve(folder, shape), possible: true })
    }
  }
}

export function checkRedirect(context: Context, redirect: Redirect): void {
  const { operator, target } = redirect
  const part = `${operator} ${target?.text ?? ''}`
  const { verdict } = context.pass
  if (!target) {
    verdict.refuse(part, 'has no target', 'correct the command')
    return
  }
  if (target.parts?.length === 1 && target.parts[0]?.type === 'ProcessSubstitution') return
  const path = toArg(target, context)
  if (operator.endsWith('&') && path.exact && /^(\d+-?|-)$/.test(path.text)) {
    // A higher descriptor may be a file or socket that the shell already holds open.
    if (!/^[012-]/.test(path.text) || path.text.length > 2) verdict.refuse(part, 'uses an unknown file descriptor')
  } else if (operator !== '<') {
    write(context, part, path, operator.endsWith('>>') ? 'write' : 'destructive')
  } else if (SOCKETS.some((socket) => path.text.startsWith(socket))) {
    verdict.refuse(part, 'opens a network connection')
  } else if (!path.exact && !path.onDisk && (path.splits || SOCKETS.some((socket) => socket.startsWith(path.text)))) {
    verdict.refuse(part, 'may open a network connection', 'pass the file as an argument, or pipe it from cat')
  }
}
