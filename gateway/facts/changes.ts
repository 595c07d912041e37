// What a call to a tool changes, from the paths in its arguments. Shell commands have their own reader, in shell/.
import { homedir } from 'node:os'
import { posix } from 'node:path'
import { valueAt } from '../json/value.ts'
import { type Changes, NO_CHANGES, type Write } from '../model/changes.ts'
import type { Effect } from '../model/grant.ts'
import type { ToolFacts } from '../model/policy-input.ts'
import { kindOnDisk, resolveLinks } from './disk.ts'
import { hidesParent } from './path.ts'
import { stepsOf } from './pointer.ts'

/** Paths in one call. Past this, a call is taken to write anywhere. */
export const MAX_WRITES = 256
/** Linux's PATH_MAX. */
const MAX_PATH = 4096

const FILE_TOOL = /file|director|folder/i
const FILE_ARGUMENTS = ['path', 'paths', 'file_path', 'filePath', 'destination']
const MOVES = /move|rename/i

/** Whether `toolChanges` looks at this tool's arguments. */
export function readsArguments(tool: ToolFacts): boolean {
  return toolChanges(tool, {}) !== NO_CHANGES
}

/** The changes of a call through the MCP door. */
export function toolChanges(tool: ToolFacts, args: Record<string, unknown>, cwd?: string): Changes {
  const { name, path_arguments: stated } = tool
  const guessed = !stated && tool.access !== 'read' && FILE_TOOL.test(name)
  if (!tool.effects && !stated && !guessed) return NO_CHANGES
  const effects = new Set<Effect>(tool.effects)
  // Some tools do one of several things, which an argument picks: GitHub's `label_write` is one.
  if (tool.effects?.length && typeof args.method === 'string' && args.method.startsWith('delete')) effects.add('delete')
  const keys = guessed ? [...FILE_ARGUMENTS, ...(MOVES.test(name) ? ['source'] : [])].map((key) => `/${key}`) : stated
  const values = (keys ?? []).flatMap((pointer) => valueAt(args, ...stepsOf(pointer)) ?? [])
  // Where nobody said that an argument is a path on disk, a relative one is more likely a path in a repository.
  const paths = values.filter((value) => typeof value === 'string').filter((path) => stated || path.startsWith('/'))
  const wide = effects.has('delete') || MOVES.test(name) || name.includes('checkout')
  return {
    effects: [...effects],
    ...placeWrites(
      paths.map((path) => ({ path, wide })),
      cwd,
    ),
  }
}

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
