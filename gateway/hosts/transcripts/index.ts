import { createReadStream } from 'node:fs'
import { resolve } from 'node:path'
import type { JsonObject } from '../../json/value.ts'
import { findSavedSession, metaOf, subagentTranscriptsOf } from '../claude-code/transcripts/files.ts'
import { rolloutEventsOf, type Thread, threadOf } from '../codex/transcripts/rollouts.ts'
import { stringOf } from './events.ts'
import { readLines } from './records.ts'
import { Session, type SessionOptions } from './session.ts'

export { savedFolderOf, transcriptsUnder } from '../claude-code/transcripts/files.ts'
export type { CallFacts, Prompt, Session, Write } from './session.ts'
export { type Subagent, subagentsOf } from './subagents.ts'

export interface TranscriptOptions extends SessionOptions {
  /** Where Claude Code saves sessions. A stream lacks the user's prompt and some calls, and its saved copy has them. */
  configDir?: string
}

/** Lines that are not JSON, in a file that is otherwise a transcript. */
export interface Damage {
  file: string
  lines: number
  first: number
}

const MESSAGE_TYPES = ['user', 'assistant']
/** A file with nothing of a transcript in this many lines is not read to its end. */
const MAX_FOREIGN_LINES = 10_000

/** Reads `stream-json` output, Claude Code's saved transcripts and Codex's into sessions, holding one line at a time. */
export class Transcripts {
  readonly sessions = new Map<string, Session>()
  readonly damage: Damage[] = []
  readonly #options: TranscriptOptions
  /** JSON Lines files that hold no transcript. */
  readonly foreign = new Set<string>()
  /** The session of each Codex thread. A thread's file is named after its time, so its parent's is read first. */
  readonly #sessionOfThread = new Map<string, string>()
  readonly #done = new Map<string, boolean>()

  constructor(options: TranscriptOptions) {
    this.#options = options
  }

  /** Reads a file and its sub-agents' files, each once. False if it is no transcript. */
  async readFile(file: string): Promise<boolean> {
    const known = this.#done.get(resolve(file))
    if (known !== undefined) return known
    this.#done.set(resolve(file), true)
    const read = await this.read(file, createReadStream(file))
    this.#done.set(resolve(file), read)
    if (!read) this.foreign.add(file)
    for (const child of subagentTranscriptsOf(file)) await this.readFile(child)
    return read
  }

  async read(name: string, bytes: AsyncIterable<Uint8Array>): Promise<boolean> {
    const damage = { file: name, lines: 0, first: 0 }
    const streamed = new Set<string>()
    let session: Session | undefined
    let thread: Thread | undefined
    for await (const { number, records } of readLines(name, bytes)) {
      if (!session && number > MAX_FOREIGN_LINES) break
      if (!records && damage.lines++ === 0) damage.first = number
      for (const record of records ?? []) {
        if (!session) thread = threadOf(record)
        if (thread) {
          session ??= this.#openThread(thread, name)
          session.addEvents(rolloutEventsOf(record), actorOf(thread), record.timestamp, thread.cwd)
          continue
        }
        if (!session && !opensSession(record)) continue
        if (typeof record.session_id === 'string') streamed.add(record.session_id)
        session = this.#session(
          stringOf(record.session_id) ?? stringOf(record.sessionId) ?? session?.id ?? name,
          stringOf(record.cwd),
        )
        session.files.add(name)
        session.add(record)
      }
    }
    if (!session) return false
    if (damage.lines > 0) this.damage.push(damage)
    if (thread?.type) session.addMeta(actorOf(thread) ?? '', { agentType: thread.type })
    const { agent, meta } = metaOf(name) ?? {}
    if (agent && meta) session.addMeta(agent, meta)
    // Only now, since a stream may be piped in from a session that was still being saved.
    for (const id of streamed) {
      const saved = this.#options.configDir && findSavedSession(this.#options.configDir, id)
      if (saved) await this.readFile(saved)
    }
    return true
  }

  #openThread({ id, parent, path, cwd }: Thread, file: string): Session {
    const session = this.#session(parent ? (this.#sessionOfThread.get(parent) ?? parent) : id, cwd)
    this.#sessionOfThread.set(id, session.id)
    session.files.add(file)
    const launch = path && session.launchOf.get(path)
    if (launch && session.launchOf.delete(path)) session.launchOf.set(id, launch)
    return session
  }

  #session(id: string, cwd?: string): Session {
    const session = this.sessions.get(id) ?? new Session(id, this.#options, cwd)
    this.sessions.set(id, session)
    return session
  }
}

function actorOf({ id, parent }: Thread): string | undefined {
  return parent && id
}

function opensSession({ type, subtype, message }: JsonObject): boolean {
  return (
    (type === 'system' && subtype === 'init') ||
    (MESSAGE_TYPES.includes(stringOf(type) ?? '') && typeof message === 'object')
  )
}
