// A mount needs something to cover, so a limited path that does not exist is an empty folder while a command runs.
// Removing that folder takes the mount from every sandbox, so each command that relies on a denied one keeps an empty
// folder of its own inside it: a hold. Git does not see a hold, and a confined command cannot remove one.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Mounts } from './mounts.ts'

/** The number says how many folders were made for the path, so that the last command to end can remove them. */
const HOLD = /^\.remit-hold-(\d+)-/

/** Returns the function that removes them again. */
export function makePlaceholders({ granted, denied }: Mounts): () => void {
  const made: string[] = []
  const release = (): void => made.sort().reverse().forEach(removeIfEmpty)
  try {
    for (const path of granted) made.push(...foldersEndingAt(path, makeFolders(path)))
    for (const path of denied) made.push(...hold(path))
  } catch (error) {
    release()
    throw error
  }
  return release
}

/** Returns the folders to remove afterwards. */
function hold(path: string, retries = 3): string[] {
  let count = makeFolders(path)
  try {
    const entries = readdirSync(path)
    // An empty folder is held too, since it may be a placeholder whose last hold has only just gone.
    if (!entries.every((name) => HOLD.test(name))) return []
    count = Math.max(count, ...entries.map((name) => Number(HOLD.exec(name)?.[1])))
    return [mkdtempSync(join(path, `.remit-hold-${count}-`)), ...foldersEndingAt(path, count)]
  } catch (error) {
    const removed = (error as NodeJS.ErrnoException).code === 'ENOENT'
    if (removed && retries > 0) return hold(path, retries - 1)
    // A file is no placeholder, and nor is a folder that this user may not write to.
    if (!removed && count === 0) return []
    throw error
  }
}

/** Returns how many folders it made. */
function makeFolders(path: string): number {
  const first = existsSync(path) ? undefined : mkdirSync(path, { recursive: true })
  return first ? path.slice(first.length).split('/').length : 0
}

function foldersEndingAt(path: string, count: number): string[] {
  return count > 0 && path !== '/' ? [path, ...foldersEndingAt(dirname(path), count - 1)] : []
}

function removeIfEmpty(folder: string): void {
  try {
    rmdirSync(folder)
  } catch {
    // Another command holds it, or this one wrote into a folder that it was granted.
  }
}
