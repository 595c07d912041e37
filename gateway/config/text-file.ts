import { closeSync, openSync, readSync } from 'node:fs'
import { codeOf, messageOf, RemitError } from '../model/errors.ts'
import { decodeText } from '../model/text.ts'

/** The largest configuration, grant, key or secret that is read. */
const MAX_FILE_BYTES = 1024 * 1024

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
}

const NOT_A_PATH = "expected a file's path, not its contents"

/** Such a value may be a private key, so no error may quote it. */
function looksLikeContents(path: string): boolean {
  return /\n|\{\s*"|-----BEGIN/.test(path)
}

/** Reads a small file, or a pipe such as /dev/stdin. */
export function readTextFile(path: string): string {
  if (looksLikeContents(path)) throw new RemitError('invalid-config', NOT_A_PATH)
  try {
    return decodeText(readUpToLimit(path))
  } catch (cause) {
    throw new RemitError('invalid-config', `cannot read ${path}: ${CAUSES[codeOf(cause) ?? ''] ?? messageOf(cause)}`, {
      cause,
    })
  }
}

function readUpToLimit(path: string): Buffer {
  const buffer = Buffer.allocUnsafe(MAX_FILE_BYTES + 1)
  const fd = openSync(path, 'r')
  try {
    for (let size = 0; size <= MAX_FILE_BYTES; ) {
      const read = readSync(fd, buffer, size, buffer.length - size, null)
      if (read === 0) return buffer.subarray(0, size)
      size += read
    }
    throw new Error(`it is larger than ${MAX_FILE_BYTES} bytes`)
  } finally {
    closeSync(fd)
  }
}
