import { closeSync, openSync, readdirSync, readSync, realpathSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { codeOf, messageOf } from '../../../model/errors.ts'
import { decoderFor } from '../../../model/text.ts'
import type { Problem } from './agent-file.ts'
import { type ClaudeDirs, type ParsedAgent, parseAgentFile, unreadable } from './parse.ts'

/** Front matter that has not closed by here is unreadable. A long one, with examples, is some 5 KB. */
const MAX_HEAD_BYTES = 128 * 1024
/** The largest public collections have a few hundred agents. */
const MAX_ENTRIES = 10_000

/** The agents of one `agents` folder and its subfolders, in order of their paths. */
export function readAgentFolder(folder: string, dirs: ClaudeDirs): { parsed: ParsedAgent[]; problems: Problem[] } {
  const files: string[] = []
  const problems: Problem[] = []
  const seen = new Set<string>()
  const queue = [folder]
  for (const [count, path] of queue.entries()) {
    if (count === MAX_ENTRIES) {
      problems.push({
        file: folder,
        message: `Only its first ${MAX_ENTRIES} entries were read. Keep only agents in it.`,
      })
      break
    }
    try {
      const isFolder = statSync(path).isDirectory()
      if (!isFolder && !/\.md$/i.test(path)) continue
      const real = realpathSync(path)
      if (seen.has(real)) continue
      seen.add(real)
      if (!isFolder) files.push(path)
      else for (const name of readdirSync(path).sort()) if (!/^(\._|\.git$)/.test(name)) queue.push(join(path, name))
    } catch (error) {
      if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') continue
      if (/\.md$/i.test(path)) files.push(path)
      else problems.push({ file: path, message: `It cannot be read, so no agent in it is bound: ${messageOf(error)}` })
    }
  }
  return { parsed: files.flatMap((file) => readAgentFile(file, dirs) ?? []), problems }
}

/** Undefined for a file that defines no agent. */
export function readAgentFile(file: string, dirs: ClaudeDirs): ParsedAgent | undefined {
  try {
    if (!statSync(file).isFile()) return unreadable(file, 'it is not a regular file')
    return parseAgentFile(file, textOf(headOf(file)), dirs)
  } catch (error) {
    return unreadable(file, messageOf(error))
  }
}

/** Lenient: limits are ASCII, and a file that is given up over a stray byte would leave its agent's name unknown. */
function textOf(bytes: Buffer): string {
  return decoderFor(bytes).decode(bytes).replaceAll('\0', '')
}

function headOf(file: string): Buffer {
  const buffer = Buffer.allocUnsafe(MAX_HEAD_BYTES)
  const fd = openSync(file, 'r')
  try {
    return buffer.subarray(0, readSync(fd, buffer))
  } finally {
    closeSync(fd)
  }
}
