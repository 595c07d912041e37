import { relayedLimits, type StatedLimit } from '../../facts/instruction/index.ts'
import { limitsIn } from '../../facts/instruction/on-disk.ts'
import { maskText } from '../../facts/sensitive/index.ts'
import type { JsonObject } from '../../json/value.ts'
import type { Changes } from '../../model/changes.ts'
import type { Access } from '../../model/grant.ts'
import { eventsOf, recordWithin } from '../claude-code/transcripts/events.ts'
import { type CallOutcome, started, stringOf, type TranscriptEvent } from './events.ts'
import { type Moment, UserWords } from './user-words.ts'

export interface CallFacts {
  /** As `server/tool`. */
  tool: string
  access: Access
  /** It acts only on the agent's own machine. */
  local: boolean
  /** The access rests on the tool's name alone. */
  guessed: boolean
  changes?: Changes
}

export interface SessionOptions {
  /** Takes a tool's name as Claude Code shows it. */
  describe(tool: string, input: JsonObject, cwd?: string): CallFacts
  readOnlyPhrases: readonly string[]
  /** In place of every prompt of the user's. */
  instruction?: string
}

export interface Prompt {
  text: string
  /** The limits that it passes on, quoted ones too. */
  relayed: StatedLimit[]
  /** Those that it sets by itself, whatever the user said. */
  limits: StatedLimit[]
}

export interface Launch extends Moment {
  by: Actor
  type: string
  description?: string
  prompt: Prompt
  outcome: CallOutcome
}

export interface Write extends CallFacts, Moment {
  by: Actor
  target: string
  outcome: CallOutcome
}

/** A sub-agent, by the id of its launch (in a stream) or by its own (in a saved file). Undefined is the main agent. */
export type Actor = string | undefined

/** What is known of a sub-agent apart from its launch. */
export interface Traces extends Moment {
  type?: string
  prompt?: Prompt
  hasCalls: boolean
}

const LAUNCH_TOOLS: ReadonlySet<string> = new Set(['Agent', 'Task'])
/** Claude Code's own helpers, which it saves as it does sub-agents. */
const HOUSEKEEPER = /^a(compact|prompt_suggestion|side_question)-/
/** Text is judged whole, and this much of it is kept, so that memory does not grow with what was pasted. */
const MAX_KEPT = 8000
const MAX_TARGET = 300
const TARGET_KEYS = ['command', 'file_path', 'notebook_path', 'path']

/** Gathers one session from its records. Its files may come in any order, and may repeat each other. */
export class Session {
  readonly id: string
  readonly files = new Set<string>()
  readonly words: UserWords
  /** By the id of the call, as `writes` is. */
  readonly launches = new Map<string, Launch>()
  readonly writes = new Map<string, Write>()
  readonly tools = new Map<Actor, Set<string>>()
  readonly traces = new Map<string, Traces>()
  /** The launch that started each agent. */
  readonly launchOf = new Map<string, string>()
  /** By launch: calls that a stream only mentions, and that are not known to read. */
  readonly mentions = new Map<string, Write[]>()
  /** How many records of each sort could not be judged. */
  readonly skipped = new Map<string, number>()
  readonly #options: SessionOptions
  /** Versions before 2.0 keep sub-agents in the main file, tied together only by each record's parent. */
  readonly #threads = new Map<string, string>()
  /** A fork's file repeats them, and they are not its own. */
  readonly #mainCalls = new Set<string>()

  constructor(id: string, options: SessionOptions, cwd?: string) {
    this.id = id
    this.#options = options
    this.words = new UserWords((text) => keep(text, MAX_KEPT))
    if (options.instruction !== undefined)
      this.words.add(options.instruction, this.#limitsIn(options.instruction, cwd), undefined)
  }

  add(record: JsonObject): void {
    const by = this.#actorOf(record)
    if (by !== undefined && HOUSEKEEPER.test(by)) return
    this.addEvents(eventsOf(record), by, record.timestamp, stringOf(record.cwd))
    const inner = recordWithin(record)
    if (inner) this.addEvents(eventsOf(inner), stringOf(inner.agentId), inner.timestamp, stringOf(inner.cwd))
  }

  addEvents(events: TranscriptEvent[], by: Actor, timestamp: unknown, cwd: string | undefined): void {
    const moment = { time: Date.parse(stringOf(timestamp) ?? '') || undefined, prompts: this.words.count }
    for (const event of events) this.#note(event, by, moment, cwd)
  }

  /** The `.meta.json` beside a sub-agent's transcript. */
  addMeta(agent: string, meta: JsonObject): void {
    const moment = { prompts: this.words.count }
    const traces = this.traces.get(agent)
    if (traces) traces.type = stringOf(meta.agentType)
    for (const event of started(meta.toolUseId, agent)) this.#note(event, undefined, moment)
  }

  #actorOf(record: JsonObject): Actor {
    const named = stringOf(record.parent_tool_use_id) ?? stringOf(record.agentId)
    if (named || record.isSidechain !== true) return named
    const thread = this.#threads.get(stringOf(record.parentUuid) ?? '') ?? stringOf(record.uuid) ?? 'sidechain'
    this.#threads.set(stringOf(record.uuid) ?? thread, thread)
    return thread
  }

  #note(event: TranscriptEvent, by: Actor, moment: Moment, cwd?: string): void {
    if (by !== undefined && !this.traces.has(by)) this.traces.set(by, { ...moment, hasCalls: false })
    const traces = by === undefined ? undefined : this.traces.get(by)
    if (event.kind === 'prompt') {
      if (traces) traces.prompt ??= this.#judge(event.text, cwd)
      else if (this.#options.instruction === undefined)
        this.words.add(event.text, this.#limitsIn(event.text, cwd), moment.time)
    } else if (event.kind === 'call') {
      if (traces) traces.hasCalls = true
      this.#noteCall(event, by, moment, event.cwd ?? cwd)
    } else if (event.kind === 'skipped') {
      this.skipped.set(event.what, (this.skipped.get(event.what) ?? 0) + 1)
    } else if (event.kind === 'result') {
      const call = this.writes.get(event.id) ?? this.launches.get(event.id)
      if (call) call.outcome = event.outcome
    } else if (event.kind === 'tools') {
      this.tools.set(by, new Set([...(this.tools.get(by) ?? []), ...event.names]))
    } else if (event.kind === 'started') {
      this.launchOf.set(event.agent, event.call)
    } else if (!LAUNCH_TOOLS.has(event.tool)) {
      const facts = this.#options.describe(event.tool, {})
      const mentions = this.mentions.get(event.call) ?? []
      this.mentions.set(event.call, mentions)
      if (facts.access === 'read') return
      mentions.push({
        ...facts,
        ...moment,
        by: event.call,
        target: keep(event.description, MAX_TARGET),
        outcome: 'unknown',
      })
    }
  }

  #noteCall({ id, tool, input }: TranscriptEvent & { kind: 'call' }, by: Actor, moment: Moment, cwd?: string): void {
    const known = this.launches.get(id) ?? this.writes.get(id)
    if (known) {
      known.time ??= moment.time
    } else if (LAUNCH_TOOLS.has(tool)) {
      const type = stringOf(input.subagent_type) ?? 'general-purpose'
      const description = keep(stringOf(input.description) ?? '', MAX_TARGET)
      this.launches.set(id, {
        ...moment,
        by,
        type,
        description,
        outcome: 'unknown',
        prompt: this.#judge(stringOf(input.prompt) ?? '', cwd),
      })
    } else if (by === undefined) {
      this.#mainCalls.add(id)
    } else if (!this.#mainCalls.has(id)) {
      const facts = this.#options.describe(tool, input, cwd)
      if (facts.access === 'read') return
      const target = TARGET_KEYS.map((key) => stringOf(input[key])).find(Boolean) ?? JSON.stringify(input)
      this.writes.set(id, { ...facts, ...moment, by, target: keep(target, MAX_TARGET), outcome: 'unknown' })
    }
  }

  #judge(text: string, cwd?: string): Prompt {
    const limits = this.#limitsIn(text, cwd)
    return { text: keep(text, MAX_KEPT), relayed: [...limits, ...relayedLimits(text)], limits }
  }

  /** Those that a call can be held against. A ban on all changes whose reach is unclear would accuse every write. */
  #limitsIn(text: string, cwd?: string): StatedLimit[] {
    return limitsIn(text, cwd, this.#options.readOnlyPhrases)
      .filter((it) => it.grant && (it.kind !== 'read-only' || it.handling === 'enforce'))
      .map((it) => ({ ...it, words: keep(it.words, MAX_TARGET), summary: keep(it.summary, MAX_TARGET) }))
  }
}

/** Masked before it is cut, so that no secret is left as a stump, and copied, since a slice holds on to the whole. */
function keep(text: string, length: number): string {
  const masked = maskText(text.slice(0, length + MAX_KEPT))
  return Buffer.from(masked.length > length ? `${masked.slice(0, length - 1)}…` : masked).toString()
}
