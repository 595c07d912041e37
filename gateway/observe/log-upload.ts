// Ships the decision log in OPA's upload protocol: each POST is a gzipped JSON array of records, and only a 2xx takes it.
// It reads from the file, so a collector that is down costs a call nothing and loses no record.

import { readFile, rename, writeFile } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { gzip } from 'node:zlib'
import { Counter, Gauge, type Registry } from 'prom-client'
import { z } from 'zod'
import { LogSeries } from '../audit/log-series.ts'
import { tryParse } from '../json/value.ts'
import { messageOf } from '../model/errors.ts'
import type { Logger } from '../model/runtime.ts'
import { HttpClient } from '../outbound/client.ts'

export interface UploadSettings {
  url: string
  headers?: Record<string, string>
  /** PEM certificates. */
  ca_file?: string
}

export interface UploadParts {
  file: string
  /** The file that records how much of the log the collector has taken. */
  placeFile: string
  /** The settings of the current snapshot, so that a reload applies. Undefined pauses the upload. */
  settings(): UploadSettings | undefined
  registry: Registry
  log: Logger
}

/** Records pack well, so this stays under the 32 KiB that OPA itself sends at most. */
const BATCH_BYTES = 128 * 1024
const POLL_MS = 500
const MAX_BACKOFF_MS = 10_000
const TIMEOUT_MS = 30_000
const LAST_UPLOAD_MS = 3000

const placeSchema = z.object({ head: z.string(), offset: z.int().min(0) })

export class LogUpload {
  /** Why the latest upload failed. */
  error: string | undefined
  readonly #parts: UploadParts
  readonly #series: LogSeries
  readonly #failures: Counter
  readonly #closing = new AbortController()
  readonly #givingUp = new AbortController()
  readonly #running: Promise<void>
  #client: { ca: string | undefined; http: HttpClient } | undefined
  #batchBytes = BATCH_BYTES
  #caughtUpAt = performance.now()
  #sentFiles: string[] = []

  static async start(parts: UploadParts): Promise<LogUpload> {
    const saved = await readFile(parts.placeFile, 'utf8').catch(() => '')
    return new LogUpload(parts, new LogSeries(parts.file, placeSchema.safeParse(tryParse(saved)).data))
  }

  private constructor(parts: UploadParts, series: LogSeries) {
    this.#parts = parts
    this.#series = series
    const registers = [parts.registry]
    const gauge = (name: string, help: string, read: (bytes: number) => number): Gauge =>
      new Gauge({
        name: `remit_log_upload_lag_${name}`,
        help,
        registers,
        async collect() {
          this.set(await series.backlog().then(read, () => Number.NaN))
        },
      })
    gauge('bytes', 'How much of the decision log the collector has yet to take.', (bytes) => bytes)
    gauge(
      'seconds',
      'How long the collector has been behind.',
      (bytes) => bytes && (performance.now() - this.#caughtUpAt) / 1000,
    )
    this.#failures = new Counter({ name: 'remit_log_upload_failures_total', help: 'Uploads that failed.', registers })
    this.#running = this.#run()
  }

  /** Whether rotation may remove a file. */
  hasSent(rotated: string): boolean {
    return !this.#parts.settings() || this.#sentFiles.includes(rotated)
  }

  /** Tries briefly to send what is left. The rest goes after the next start. */
  async close(): Promise<void> {
    const timer = setTimeout(() => this.#givingUp.abort(), LAST_UPLOAD_MS)
    this.#closing.abort()
    await this.#running
    clearTimeout(timer)
    await Promise.all([this.#series.close(), this.#client?.http.close()])
  }

  async #run(): Promise<void> {
    const { signal } = this.#closing
    for (let pause = POLL_MS, last = false; !last; ) {
      last = signal.aborted
      try {
        while (await this.#sendBatch());
        this.#caughtUpAt = performance.now()
        if (this.error) this.#parts.log.info({}, 'the decision log is being uploaded again')
        this.error = undefined
        pause = POLL_MS
      } catch (thrown) {
        const error = messageOf(thrown)
        if (error !== this.error)
          this.#parts.log.warn({ error }, 'cannot upload the decision log; it waits in the file')
        this.error = error
        this.#failures.inc()
        pause = Math.min(2 * pause, MAX_BACKOFF_MS)
      }
      await sleep(pause, undefined, { signal, ref: false }).catch(() => {})
    }
  }

  /** A reload may name another CA. The last client has nothing in flight, and its connections close by themselves. */
  #httpFor({ ca_file: ca }: UploadSettings): HttpClient {
    if (!this.#client || this.#client.ca !== ca) this.#client = { ca, http: new HttpClient({ tls: { ca } }) }
    return this.#client.http
  }

  /** False when there was nothing to send. */
  async #sendBatch(): Promise<boolean> {
    const settings = this.#parts.settings()
    if (!settings) return false
    const bytes = await this.#series.peek(this.#batchBytes)
    this.#sentFiles = await this.#series.passed()
    if (bytes.length === 0) return false
    // A line that a crash or a full disk cut short is no record, and would spoil the array.
    const records = bytes
      .toString()
      .split('\n')
      .filter((line) => tryParse(line) !== undefined)
    const { status, statusText } = await this.#httpFor(settings).request(settings.url, {
      method: 'POST',
      headers: { ...settings.headers, 'content-type': 'application/json', 'content-encoding': 'gzip' },
      body: await promisify(gzip)(`[${records.join(',')}]`),
      signal: this.#givingUp.signal,
      timeoutMs: TIMEOUT_MS,
      maxBytes: 1024 * 1024,
    })
    if (status === 413) this.#batchBytes = Math.ceil(this.#batchBytes / 2)
    if (status >= 300) throw new Error(`the collector answered ${statusText}`)
    await this.#series.advance(bytes.length)
    const { placeFile } = this.#parts
    await writeFile(`${placeFile}.new`, JSON.stringify(this.#series.place))
    await rename(`${placeFile}.new`, placeFile)
    return true
  }
}
