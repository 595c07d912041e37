// Files are polled, not watched: change events are lost on network mounts, and when Kubernetes swaps a link above one.
import { type BigIntStats, statSync } from 'node:fs'
import { stat } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { loadConfig } from '../config/load.ts'
import type { Config } from '../config/schema.ts'
import { readTextFile } from '../config/text-file.ts'
import { RemitError } from '../model/errors.ts'
import type { Runtime } from './runtime.ts'

const POLL_MS = 1000
/** Half of a save can be a valid file with fewer limits, so files are read only once they have been still this long. */
const SETTLE_MS = 250
/** The cause of a refusal may lie in a file that is not followed, such as a missing JWKS, so it is tried again. */
const RETRY_MS = 4000
/** A larger file is taken to hold more than white space. */
const MAX_BLANK_BYTES = 16

export interface ConfigSource {
  file: string
  /** For `${VAR}`. The default is the process's environment. */
  env?: NodeJS.ProcessEnv
}

/** Reloads a runtime when its configuration file changes, or a file that it names with `${file:}`. */
export class ConfigWatcher {
  readonly #source: ConfigSource
  readonly #runtime: Runtime
  readonly #apply: Runtime['reload']
  readonly #closing = new AbortController()
  #files: string[]
  /** The files' stamp when they were last read. The first poll reads them, since they may have changed during the start. */
  #stamp: string | undefined
  /** The files' stamp when they were first read. */
  #firstStamp: string | undefined
  #triedAt = 0
  /** The files that have held text. */
  readonly #filled = new Set<string>()

  constructor(source: ConfigSource, runtime: Runtime, apply: Runtime['reload']) {
    this.#source = source
    this.#runtime = runtime
    this.#apply = apply
    this.#files = [source.file]
    // Only closing rejects it.
    this.#poll().catch(() => {})
  }

  /** Reads the files now. Rejects if the configuration is refused. */
  reload(): Promise<void> {
    this.#triedAt = performance.now()
    return this.#apply(() => this.#load())
  }

  close(): void {
    this.#closing.abort()
  }

  async #poll(): Promise<void> {
    const wait = (ms: number): Promise<void> => sleep(ms, undefined, { signal: this.#closing.signal, ref: false })
    for (;;) {
      await wait(POLL_MS)
      const stamp = await this.#stampFiles()
      const retry = this.#runtime.status.error !== undefined && performance.now() - this.#triedAt > RETRY_MS
      if (stamp === this.#stamp && !retry) continue
      await wait(SETTLE_MS)
      if (stamp !== (await this.#stampFiles())) continue
      this.#stamp = stamp
      // The runtime logs a refusal, and shows it in health.
      await this.reload().catch(() => {})
    }
  }

  #load(): Config {
    const files: string[] = []
    let stamp = ''
    let pipe: string | undefined
    try {
      return loadConfig(this.#source.file, this.#source.env, (file) => {
        files.push(file)
        const stats = statSync(file, { bigint: true, throwIfNoEntry: false })
        stamp += stampOf(stats)
        if (stats?.isFile()) return this.#refuseEmptied(file, stats)
        if (!stats || stats.isDirectory()) return
        pipe = file
        throw new RemitError('invalid-config', `${file} is a pipe, which is read only at start. Restart the gateway.`)
      })
    } catch (error) {
      // A pipe cannot be read twice. That is no fault until one of the other files has changed.
      if (pipe && stamp === (this.#firstStamp ?? stamp)) return this.#runtime.current().config
      throw error
    } finally {
      this.#files = files
      this.#firstStamp ??= stamp
    }
  }

  /** `command > file` leaves the file empty while the command runs, and for good if it fails. */
  #refuseEmptied(file: string, { size }: BigIntStats): void {
    if (size > MAX_BLANK_BYTES || readTextFile(file).trim()) this.#filled.add(file)
    else if (this.#filled.has(file)) throw new RemitError('invalid-config', `${file} has become empty; write it again`)
  }

  async #stampFiles(): Promise<string> {
    const stats = await Promise.all(this.#files.map((file) => stat(file, { bigint: true }).catch(() => undefined)))
    return stats.map(stampOf).join()
  }
}

function stampOf(stats: BigIntStats | undefined): string {
  return stats?.isFile() ? `${stats.ino}:${stats.size}:${stats.mtimeNs}:${stats.ctimeNs}` : ''
}
