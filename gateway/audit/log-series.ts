// Reads the decision log from a remembered place onwards, through its rotations.
import { type FileHandle, open, readdir, stat } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { ROTATED_SUFFIX } from './keeper.ts'

/** A place in the log. A file is known by its first bytes, which a rename keeps and no other file shares. */
export interface Place {
  head: string
  offset: number
}

interface Member {
  path: string
  ino: number
  size: number
}

const HEAD_BYTES = 220
const NEWLINE = 10

export class LogSeries {
  place: Place
  readonly #file: string
  #handle: FileHandle | undefined

  constructor(file: string, place: Place = { head: '', offset: 0 }) {
    this.#file = file
    this.place = place
  }

  /** The whole lines after the place: about `size` bytes, and at least one line if there is any. The place does not move. */
  async peek(size: number): Promise<Buffer> {
    for (;;) {
      this.#handle ??= await this.#openPlace()
      if (!this.#handle) return Buffer.alloc(0)
      // The next file is looked for first, since this one may get its last lines until that one exists.
      const [, next] = await this.#unread()
      const lines = await this.#read(this.#handle, size)
      if (lines.length > 0 || !next) return lines
      await this.close()
      this.#handle = await open(next.path)
      this.place = { head: '', offset: 0 }
    }
  }

  async advance(bytes: number): Promise<void> {
    this.place = { head: await headOf(this.#handle), offset: this.place.offset + bytes }
  }

  /** How many bytes are left after the place. */
  async backlog(): Promise<number> {
    return Math.max(
      0,
      (await this.#unread()).reduce((sum, { size }) => sum + size, -this.place.offset),
    )
  }

  /** The files that lie wholly before the place. */
  async passed(): Promise<string[]> {
    const [members, own] = await Promise.all([this.#members(), this.#handle?.stat()])
    return members
      .slice(
        0,
        Math.max(
          0,
          members.findIndex(({ ino }) => ino === own?.ino),
        ),
      )
      .map(({ path }) => path)
  }

  async close(): Promise<void> {
    await this.#handle?.close()
    this.#handle = undefined
  }

  async #read(handle: FileHandle, size: number): Promise<Buffer> {
    const { size: length } = await handle.stat()
    // A file that was cut or overwritten is read again from its start.
    if (length < this.place.offset) this.place = { head: '', offset: 0 }
    for (let wanted = size; ; wanted *= 2) {
      const buffer = Buffer.allocUnsafe(Math.min(wanted, length - this.place.offset))
      const { bytesRead } = await handle.read(buffer, 0, buffer.length, this.place.offset)
      const end = buffer.subarray(0, bytesRead).lastIndexOf(NEWLINE) + 1
      if (end > 0 || bytesRead < wanted) return buffer.subarray(0, end)
    }
  }

  /** If the place's file is gone, all that is left is read, since a record twice is better than none. */
  async #openPlace(): Promise<FileHandle | undefined> {
    const members = await this.#members()
    for (const { path } of this.place.head ? members : []) {
      const handle = await open(path)
      if ((await headOf(handle)) === this.place.head) return handle
      await handle.close()
    }
    this.place = { head: '', offset: 0 }
    return members[0] && open(members[0].path)
  }

  async #unread(): Promise<Member[]> {
    const [members, own] = await Promise.all([this.#members(), this.#handle?.stat()])
    const at = members.findIndex(({ ino }) => ino === own?.ino)
    if (at >= 0 || !own) return members.slice(Math.max(0, at))
    // The open file has been removed or compressed, and can still be read.
    return [{ path: '', ino: own.ino, size: own.size }, ...members.filter((it) => it.mtimeMs >= own.mtimeMs)]
  }

  /** Oldest first: what logrotate renamed, what the gateway rotated, and the file in use. */
  async #members(): Promise<(Member & { mtimeMs: number })[]> {
    const [folder, name] = [dirname(this.#file), basename(this.#file)]
    const suffixes = (await readdir(folder)).filter((it) => it.startsWith(name)).map((it) => it.slice(name.length))
    const describe = async (wanted: string[]): Promise<(Member & { mtimeMs: number })[]> => {
      const paths = wanted.map((suffix) => join(folder, name + suffix))
      const stats = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)))
      return stats.flatMap((it, i) =>
        it ? [{ path: paths[i] ?? '', ino: it.ino, size: it.size, mtimeMs: it.mtimeMs }] : [],
      )
    }
    const renamed = await describe(suffixes.filter((it) => /^[.-][\d-]+$/.test(it)))
    const own = await describe([...suffixes.filter((it) => ROTATED_SUFFIX.test(it)).sort(), ''])
    return [...renamed.sort((a, b) => a.mtimeMs - b.mtimeMs), ...own]
  }
}

async function headOf(handle: FileHandle | undefined): Promise<string> {
  const read = await handle?.read(Buffer.alloc(HEAD_BYTES), 0, HEAD_BYTES, 0)
  return read?.buffer.toString('latin1', 0, read.bytesRead) ?? ''
}
