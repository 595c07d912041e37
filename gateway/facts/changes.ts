// What a call to a tool changes, from the paths in its arguments. Shell commands have their own reader, in shell/.
import { homedir } from 'node:os'
import { posix } from 'node:path'
import type { Changes, Write } from '../model/changes.ts'
import { kindOnDisk, resolveLinks } from './disk.ts'
import { hidesParent } from './path.ts'

/** Paths in one call. Past this, a call is taken to write anywhere. */
export const MAX_WRITES = 256
/** Linux's PATH_MAX. */
export const MAX_PATH = 4096

/** Makes paths absolute, and resolves their links if `cwd` shows that the caller shares this disk, or nothing says. */
export function placeWrites(writes: readonly Write[], cwd?: string): Pick<Changes, 'writes' | 'unplaced'> {
  if (writes.length === 0) return { writes: [] }
  const shared = cwd === undefined || kindOnDisk(cwd) === 'folder'
  const placed: Write[] = []
  let unplaced = writes.length > MAX_WRITES ? `more than ${MAX_WRITES} paths` : undefined
  for (const write of writes.slice(0, MAX_WRITES)) {
    const given = write.path.toWellFormed()
    const path = absolute(given, cwd, shared)
    if (!path.startsWith('/') || path.length > MAX_PATH || path.includes('\0') || path.split('/').some(hidesParent)) {
      unplaced ??= given.slice(0, 200).replaceAll('\0', '').toWellFormed()
      continue
    }
    const plain = posix.resolve(path)
    const real = shared ? resolveLinks(path, write.removes) : plain
    const wide = write.wide && !(shared && kindOnDisk(real) === 'file')
    placed.push({ ...write, path: real, wide })
    // A limit may name the link, and some programs take `..` out before they open a path.
    if (real !== plain) placed.push({ ...write, path: plain, wide, possible: true })
  }
  return { writes: placed, unplaced }
}

function absolute(path: string, cwd: string | undefined, shared: boolean): string {
  if (path.startsWith('/') || cwd === undefined) return path
  if (!path.startsWith('~')) return `${cwd}/${path}`
  return shared ? path.replace(/^~(?=\/|$)/, () => homedir()) : path
}
