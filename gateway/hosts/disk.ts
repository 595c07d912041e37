// The gateway reads a few of a host's own files, where it shares the host's disk.
import { existsSync, readFileSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { tryParse, valueAt } from '../json/value.ts'
import { decoderFor } from '../model/text.ts'

/** Far above any settings file, slash command or skill. */
const MAX_BYTES = 1024 * 1024

/** Undefined for a file that is missing, too large, or not a regular file, such as a pipe that would never end. */
export function readIfThere(path: string): string | undefined {
  try {
    const stats = statSync(path)
    if (!stats.isFile() || stats.size > MAX_BYTES) return undefined
    const bytes = readFileSync(path)
    return decoderFor(bytes).decode(bytes)
  } catch {
    return undefined
  }
}

/** Undefined also for a file that is not JSON. */
export function readJsonIfThere(path: string): unknown {
  return tryParse(readIfThere(path) ?? '')
}

/** Whether a hook in a host's settings is one that `remit exec` or `remit setup` wrote. */
export function isRemitHook(hook: unknown): boolean {
  return / hook [\w-]+ --connection /.test(String(valueAt(hook, 'command')))
}

/** A folder and those above it, as far as its repository's root. Outside a repository, the folder alone. */
export function upToRepository(start: string): string[] {
  const dirs = [start]
  for (let dir = start; !existsSync(join(dir, '.git')); ) {
    if (dirname(dir) === dir) return [start]
    dir = dirname(dir)
    dirs.push(dir)
  }
  return dirs
}
