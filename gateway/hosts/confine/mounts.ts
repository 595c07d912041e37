// What a confined command sees of the disk, as arguments for bubblewrap. A later mount covers an earlier one.
import { type Dirent, existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { resolveLinks } from '../../facts/disk.ts'
import type { ConfineOrder } from '../../model/confinement.ts'
import { fitsPattern } from '../../model/pattern.ts'
import { upToRepository } from '../disk.ts'

/** bubblewrap takes 9,000 arguments, and each mount costs it a fraction of a millisecond. */
const MAX_MOUNTS = 2000
/** A folder with more entries than this, and a mount beneath it, stays read-only. */
const MAX_ENTRIES = 200
/** Files that are looked at to expand one pattern with a wildcard. */
const MAX_SEARCHED = 200_000

export interface Mounts {
  args: string[]
  /** The limited paths that are mounted, some of which may not exist. */
  granted: string[]
  denied: string[]
}

/** Without `overlays`, a write outside what is granted fails, where it would have been discarded. */
export function mountsFor({ limits, scratch = [], git }: ConfineOrder, overlays: boolean): Mounts {
  const sealed = limits.some((limit) => limit.sealed)
  const lists = limits.flatMap(({ allow }) => (allow ? [allow] : []))
  const project = upToRepository(process.cwd()).at(-1) ?? '/'
  const mount = (how: string, paths: string[]): string[] => paths.flatMap((path) => [how, path, path])
  const isGranted = (path: string): boolean => lists.every((list) => list.some((it) => fitsPattern(it, `${path}/`)))
  // A granted file that does not exist yet cannot be mounted, and a name with an extension is likely to be a file.
  const mountable = (path: string): boolean => existsSync(path) || !/[^/]\.\w+$/.test(path)
  const granted = sealed ? [] : lists.flat().flatMap(pathsOf).filter(isGranted).filter(mountable)
  const denied = limits.flatMap(({ deny = [] }) => deny.flatMap(pathsOf))
  const open = !sealed && lists.length === 0
  const writable = [...granted, ...scratch.map((it) => resolveLinks(it)).filter(existsSync)]
  const isWritable = (path: string): boolean => open || writable.some((it) => isUnder(path, it))
  const held = denied.filter((path) => isWritable(path) || writable.some((it) => isUnder(it, path)))
  // A mount point cannot be renamed, so no script can move a denied path's folder aside and make another.
  const pinned = held.flatMap((path) => foldersAbove(path, project)).filter(isWritable)
  const repository = sealed || open ? [] : [join(project, '.git')].filter((it) => existsSync(it) && !isGranted(it))
  const args = [
    ...(open ? ['--dev-bind', '/', '/'] : ['--ro-bind', '/', '/', '--dev', '/dev']),
    ...['--proc', '/proc'],
    ...(open ? [] : overlays ? discarding([project, homedir(), tmpdir(), '/tmp']) : ['--setenv', 'TMPDIR', '/dev/shm']),
    // A commit that was silently discarded would mislead, so it fails instead.
    ...mount(git ? '--bind' : '--ro-bind', repository),
    ...mount('--bind', [...new Set([...writable, ...pinned])].sort()),
    ...mount('--ro-bind', [...new Set(held)]),
  ]
  if (args.length > 3 * MAX_MOUNTS) throw new Error(`its path limits match more than ${MAX_MOUNTS} files`)
  return { args, granted, denied: [...new Set(held)] }
}

function isUnder(path: string, folder: string): boolean {
  return `${path}/`.startsWith(join(folder, '/'))
}

function foldersAbove(path: string, top: string): string[] {
  const parent = dirname(path)
  return parent !== top && isUnder(parent, top) ? [parent, ...foldersAbove(parent, top)] : []
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
  } catch {
    return []
  }
}

/** What a pattern covers now. A path with a link in it is left out: the gateway has listed its target where that counts. */
function pathsOf(pattern: string): string[] {
  const fixed = pattern.slice(0, pattern.lastIndexOf('/', pattern.indexOf('*'))) || '/'
  if (resolveLinks(fixed) !== fixed) return []
  if (pattern === join(fixed, '*')) return [fixed]
  const found: string[] = []
  const folders = [fixed]
  let searched = 0
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name)
      if (++searched > MAX_SEARCHED) throw new Error(`${pattern} covers more than ${MAX_SEARCHED} files`)
      if (entry.isSymbolicLink()) continue
      if (fitsPattern(pattern, `${path}/`)) found.push(path)
      else if (entry.isDirectory() && !/^(\.git|node_modules|\.venv)$/.test(entry.name)) folders.push(path)
    }
  }
  return found
}

/** Lays a layer in memory over each folder, which takes its writes and ends with the command. */
function discarding(folders: string[]): string[] {
  const mountPoints = readFileSync('/proc/self/mountinfo', 'utf8')
    .split('\n')
    .map((line) => line.split(' ')[4]?.replace(/\\(\d{3})/g, (_, code) => String.fromCharCode(parseInt(code, 8))) ?? '')
  // The kernel refuses to overlay a folder with a mount beneath it, so such a folder is rebuilt from its entries.
  const cover = (folder: string, depth: number): string[] | undefined => {
    const beneath = mountPoints.some((point) => point !== folder && isUnder(point, folder))
    if (!beneath) return ['--overlay-src', folder, '--tmp-overlay', folder]
    const entries = entriesOf(folder)
    if (depth > 0 || entries.length > MAX_ENTRIES) return undefined
    const rebuilt = entries.flatMap((entry) => {
      const path = join(folder, entry.name)
      if (entry.isSymbolicLink()) return ['--symlink', readlinkSync(path), path]
      // Entries of /tmp come and go, and unlike a bind, an overlay fails if its folder has gone.
      const own = folder !== '/tmp' && entry.isDirectory() && lstatSync(path).uid === process.getuid?.()
      return (
        (own && cover(path, depth + 1)) || (entry.isDirectory() || entry.isFile() ? ['--ro-bind-try', path, path] : [])
      )
    })
    return ['--tmpfs', folder, ...rebuilt]
  }
  const real = [...new Set(folders.map((it) => resolveLinks(it)))].filter((it) => it !== '/' && existsSync(it))
  return real.sort().flatMap((folder) => cover(folder, 0) ?? [])
}
