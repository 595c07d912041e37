import { existsSync } from 'node:fs'
import { readLimits, type StatedLimit } from './index.ts'

/** Reads the limits of a text whose folder is on this machine's disk. */
export function limitsIn(text: string, folder?: string, readOnlyPhrases?: readonly string[]): StatedLimit[] {
  const shared = folder !== undefined && existsSync(folder)
  return readLimits(text, { folder, exists: shared ? existsSync : undefined, readOnlyPhrases })
}
