import { readdirSync, renameSync, rmSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { codeOf, messageOf } from '../model/errors.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import type { DecisionLog } from './decision-log.ts'
import type { SealingKey } from './seal.ts'
import type { Sink } from './sink.ts'

export interface KeeperSettings {
  file?: string
  /** Seconds. */
  seal_interval: number
  max_size?: number
  max_files?: number
}

export interface KeeperParts {
  decisionLog: DecisionLog
  sink: Sink
  key: SealingKey
  clock: Clock
  log: Logger
}

const TICK_MS = 1000
export const ROTATED_SUFFIX = /^\.\d{8}T\d{9}Z$/

/** Seals and rotates the decision log, on a timer, so that no call waits for either. */
export class LogKeeper {
  /** A rotated file is kept past `max_files` until this allows its removal. */
  mayRemove: (rotated: string) => boolean = () => true
  readonly #settings: KeeperSettings
  readonly #parts: KeeperParts
  readonly #timer = setInterval(() => this.tick(), TICK_MS).unref()
  #sealedAt: number
  #error: string | undefined
  #closed = false

  constructor(settings: KeeperSettings, parts: KeeperParts) {
    this.#settings = settings
    this.#parts = parts
    this.#sealedAt = parts.clock()
  }

  /** Does what is due: follows a file that was renamed, rotates one that is full, and seals. */
  tick(): void {
    if (this.#closed) return
    const { decisionLog, key, clock, log } = this.#parts
    try {
      this.#noticeShrinking()
      this.#rotate()
      this.#error = undefined
    } catch (thrown) {
      const error = messageOf(thrown)
      if (error !== this.#error) log.error({ error }, 'cannot rotate the decision log; still writing to the open file')
      this.#error = error
    }
    const due = Math.abs(clock() - this.#sealedAt) >= this.#settings.seal_interval * 1000
    if (!due || !decisionLog.hasUnsealed) return
    decisionLog.seal('interval', key)
    this.#sealedAt = clock()
  }

  close(): Promise<void> {
    this.#closed = true
    clearInterval(this.#timer)
    this.#parts.decisionLog.seal('exit', this.#parts.key)
    return this.#parts.decisionLog.close()
  }

  /** Whoever can write to the file can erase it. The gateway cannot stop that, but it can say so. */
  #noticeShrinking(): void {
    const { sink, decisionLog, log } = this.#parts
    const bytes = this.#settings.file === undefined ? 0 : sink.shrinkage()
    if (bytes === 0) return
    decisionLog.problem = `The file lost ${bytes} bytes: another program has cut or overwritten it.`
    log.error(
      { file: this.#settings.file, bytes },
      'the decision log has shrunk: another program has cut or overwritten it',
    )
    decisionLog.writeWhenPossible({ shrank_by: bytes }, () => {})
  }

  #rotate(): void {
    const { sink, decisionLog, key, clock } = this.#parts
    const { file, max_size = Infinity, max_files } = this.#settings
    if (file === undefined) return
    const full = !sink.moved() && sink.size() >= max_size
    if (full) renameIfThere(file, nextName(file, clock()))
    if (!sink.moved()) return
    // A seal on each side lets either file be verified alone.
    sink.reopen(() => decisionLog.seal('rotate', key))
    decisionLog.seal('continue', key)
    if (!full || max_files === undefined) return
    for (const old of rotatedFiles(file).slice(0, -max_files)) if (this.mayRemove(old)) rmSync(old, { force: true })
  }
}

/** Another gateway that shares the file may have got there first. */
function renameIfThere(from: string, to: string): void {
  try {
    renameSync(from, to)
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error
  }
}

/** Names sort as the files were written, even if the clock has stepped back, so that the oldest is the one removed. */
function nextName(file: string, now: number): string {
  const latest = rotatedFiles(file)
    .at(-1)
    ?.slice(file.length + 1)
  const after = Date.parse(latest?.replace(/(....)(..)(..T..)(..)(..)/, '$1-$2-$3:$4:$5.') ?? '') + 1
  return `${file}.${new Date(Math.max(after || 0, now)).toISOString().replace(/[-:.]/g, '')}`
}

function rotatedFiles(file: string): string[] {
  const [folder, name] = [dirname(file), basename(file)]
  const rotated = readdirSync(folder).filter((it) => it.startsWith(name) && ROTATED_SUFFIX.test(it.slice(name.length)))
  return rotated.sort().map((it) => join(folder, it))
}
