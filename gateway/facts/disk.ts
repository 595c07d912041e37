// What the gateway's own disk says about the paths that a call writes. It counts only where the agent shares that disk.
import { lstatSync, readlinkSync, statSync } from 'node:fs'
import { posix } from 'node:path'

/** Linux gives up after as many (path_resolution(7)). */
const MAX_LINKS = 40
const OPTIONS = { throwIfNoEntry: false } as const

/**
 * Where the kernel would take an absolute path. Unlike `realpath`, it follows a link whose target does not exist yet,
 * since writing through that link creates the target. With `keepLast`, a link at the very end is left as it is.
 */
export function resolveLinks(path: string, keepLast = false): string {
  const pending = path.split('/').reverse()
  let resolved = '/'
  let links = 0
  /** How many of the last segments are not on disk. Nothing beneath them needs looking up. */
  let missing = 0
  for (let segment = pending.pop(); segment !== undefined; segment = pending.pop()) {
    if (segment === '' || segment === '.') continue
    if (segment === '..') {
      resolved = posix.dirname(resolved)
      missing = Math.max(0, missing - 1)
      continue
    }
    const next = resolved === '/' ? `/${segment}` : `${resolved}/${segment}`
    const entry = missing > 0 ? undefined : attempt(() => lstatSync(next, OPTIONS))
    const follows = entry?.isSymbolicLink() && !(keepLast && pending.length === 0) && links++ < MAX_LINKS
    const target = follows ? attempt(() => readlinkSync(next)) : undefined
    if (!entry) missing++
    if (target === undefined) resolved = next
    else {
      if (target.startsWith('/')) resolved = '/'
      pending.push(...target.split('/').reverse())
    }
  }
  return resolved
}

export function kindOnDisk(path: string): 'folder' | 'file' | undefined {
  const entry = attempt(() => statSync(path, OPTIONS))
  return entry && (entry.isDirectory() ? 'folder' : 'file')
}

/** A path that the gateway may not look at is taken as it was written. */
function attempt<T>(look: () => T): T | undefined {
  try {
    return look()
  } catch {
    return undefined
  }
}
