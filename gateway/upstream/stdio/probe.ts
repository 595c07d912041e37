import { type JsonObject, valueAt } from '../../json/value.ts'
import { LEGACY_REVISION, META_CAPABILITIES, META_VERSION, MODERN_REVISION, messageOfValue } from '../transport.ts'
import { Child, type ChildOptions, type Exit } from './child.ts'

/** The stateless revisions that it speaks, or that it has only sessions, or how it failed. */
export type Finding = unknown[] | 'sessions' | Exit

export const PROBE_ID = 0
const SILENCE_MS = 3000

/**
 * Finds out whether a new process speaks stateless MCP. Some session-based servers exit at an early request, and some
 * ignore it; but so does a server that is broken, or slow to start. In doubt, a second process is sent `initialize`,
 * and only an answer to that shows a session-based server.
 */
export class Probe {
  readonly #options: ChildOptions
  readonly #track: (child: Child) => void
  readonly #silence = setTimeout(() => this.#askAnother(), SILENCE_MS)
  #found: ((finding: Finding) => void) | undefined
  #other: Child | undefined
  #otherFailed = false
  #exit: Exit | undefined

  constructor(child: Child, options: ChildOptions, track: (child: Child) => void, found: (finding: Finding) => void) {
    this.#options = options
    this.#track = track
    this.#found = found
    const _meta = { [META_VERSION]: MODERN_REVISION, [META_CAPABILITIES]: {} }
    child.write(messageOfValue({ id: PROBE_ID, method: 'server/discover', params: { _meta } }).text)
  }

  answered(answer: JsonObject): void {
    const refusal = valueAt(answer, 'error', 'code') === -32022 ? valueAt(answer, 'error', 'data') : undefined
    const versions = valueAt(answer, 'result', 'supportedVersions') ?? valueAt(refusal, 'supported')
    this.#conclude(Array.isArray(versions) ? versions : 'sessions')
  }

  exited(exit: Exit): void {
    this.#exit = exit
    if (this.#otherFailed) this.#conclude(exit)
    else this.#askAnother()
  }

  stop(): void {
    this.#found = undefined
    clearTimeout(this.#silence)
    this.#other?.stop()
  }

  #askAnother(): void {
    if (this.#other || !this.#found) return
    const failed = (): void => {
      this.#otherFailed = true
      if (this.#exit) this.#conclude(this.#exit)
    }
    this.#other = new Child(this.#options, {
      message: (_, { id, method, result }) => {
        if (id !== PROBE_ID || method !== undefined) return
        if (result === undefined) failed()
        // Both may have been waiting for one download, so the first gets its time again.
        else if (!this.#exit) setTimeout(() => this.#conclude('sessions'), SILENCE_MS / 3).unref()
        else this.#conclude('sessions')
      },
      exit: failed,
    })
    this.#track(this.#other)
    const params = { protocolVersion: LEGACY_REVISION, capabilities: {}, clientInfo: { name: 'remit', version: '0' } }
    this.#other.write(messageOfValue({ id: PROBE_ID, method: 'initialize', params }).text)
  }

  #conclude(finding: Finding): void {
    const found = this.#found
    this.stop()
    found?.(finding)
  }
}
