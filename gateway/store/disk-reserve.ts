import { randomBytes } from 'node:crypto'
import { appendFileSync, statfsSync, statSync, truncateSync } from 'node:fs'
import { dirname } from 'node:path'

const RESERVE_BYTES = 2 * 1024 * 1024
/** It is given up a slice at a time, since whatever filled the disk will take what one change leaves over. */
const SLICE_BYTES = 64 * 1024

/** A file that holds room on the disk, so that a run can be stopped after something else has filled the rest. */
export class DiskReserve {
  readonly #path: string

  constructor(database: string) {
    this.#path = `${database}-reserve`
  }

  /** Whether the disk has no room left for ordinary changes. */
  get diskIsFull(): boolean {
    return this.#free() < SLICE_BYTES
  }

  refill(): void {
    const missing = RESERVE_BYTES - this.#size()
    // Zeros would take no room on a file system that compresses.
    if (missing > 0 && this.#free() > 2 * RESERVE_BYTES) appendFileSync(this.#path, randomBytes(missing))
  }

  /** False when nothing is left. */
  release(): boolean {
    const size = this.#size()
    if (size > 0) truncateSync(this.#path, Math.max(0, size - SLICE_BYTES))
    return size > 0
  }

  #size(): number {
    return statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0
  }

  #free(): number {
    const { bavail, bsize } = statfsSync(dirname(this.#path))
    return bavail * bsize
  }
}
