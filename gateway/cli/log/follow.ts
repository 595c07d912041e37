import { type FileHandle, open, stat } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Progress } from './progress.ts'

const POLL_MS = 200
const CHUNK_BYTES = 65_536

/** A file's bytes and all that is added, for ever, through renames and truncations. */
export async function* follow(file: string, progress: Progress): AsyncGenerator<Buffer> {
  let handle = await open(file)
  let position = 0
  let caughtUp = false
  try {
    for (;;) {
      // This check comes before the read, so that what was written just before a rotation is not lost.
      const replaced = caughtUp && (await isReplaced(file, handle))
      const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, position)
      position += bytesRead
      if (bytesRead > 0) {
        if (!caughtUp) progress.advance(bytesRead)
        yield buffer.subarray(0, bytesRead)
      } else if (replaced) {
        await handle.close()
        handle = await open(file)
        position = 0
      } else {
        caughtUp = true
        progress.clear()
        await sleep(POLL_MS)
        if ((await handle.stat()).size < position) position = 0
      }
    }
  } finally {
    await handle.close()
  }
}

/** The gateway writes to the old file until it has begun the new one. */
async function isReplaced(file: string, handle: FileHandle): Promise<boolean> {
  const named = await stat(file).catch(() => undefined)
  return named !== undefined && named.size > 0 && named.ino !== (await handle.stat()).ino
}
