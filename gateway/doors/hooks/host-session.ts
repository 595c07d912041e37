import type { Caller } from '../../caller/caller.ts'
import type { Call } from '../../decide/call.ts'
import type { AgentDefinition, Folders, HookEvent, Wire } from '../../hosts/event.ts'
import { Refusal } from '../../http/refusal.ts'
import type { Action, Origin } from '../../model/action.ts'
import { agentPath, type Link, type Principal } from '../../model/chain.ts'
import { shellQuote } from '../../model/text.ts'
import type { Draft } from '../../runs/draft.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { type Branch, hostFields, type Lineage, ROOT_LINEAGE, type SessionRecord } from './records.ts'

const DAY_SECONDS = 86_400
/** An action is decided once for each candidate parent. Real hosts leave two or three. */
const MAX_CANDIDATE_PARENTS = 64

/** The hook's command gives up after 20 seconds, and blocks the call. */
const MAX_WAIT_SECONDS = 15

/** One hook event, and the run that it belongs to. */
export class HostSession {
  readonly event: HookEvent
  readonly now: Snapshot
  readonly origin: Origin
  readonly host: string
  /** Whether the hook has stopped waiting for its answer. */
  left = (): boolean => false
  readonly #wire: Wire
  readonly #root: Caller
  #record: SessionRecord = {}

  constructor(caller: Caller, event: HookEvent, host: string, wire: Wire, now: Snapshot) {
    this.event = event
    this.host = host
    this.#wire = wire
    this.now = now
    this.origin = { method: event.name }
    // A host token may last a year. Its sessions renew themselves daily, so that an idle one's state is dropped sooner.
    const horizon = (Math.floor(now.clock() / 1000 / DAY_SECONDS) + 2) * DAY_SECONDS
    const token = caller.principal
    const [root] = token.chain
    this.#root = caller.as({
      ...token,
      run: token.run || event.sessionId,
      chain: [{ ...root, exp: Math.min(root.exp, horizon) }],
      expiresAt: Math.min(token.expiresAt, horizon),
      via: { name: host, cwd: event.cwd, permission_mode: event.permissionMode },
    })
  }

  /** Decides an action. One that the host cannot put to its own user waits a while for an approval. */
  async admit(caller: Caller, action: Action): Promise<Call> {
    const call = await this.now.admit(caller, action)
    if (call.decision.outcome !== 'ask') return call
    return this.now.approvalWatch.wait(call, caller, action, { most: MAX_WAIT_SECONDS, left: this.left })
  }

  get runId(): string {
    return this.#root.runId
  }

  get projectDir(): string | undefined {
    return this.#record.projectDir
  }

  /** The session's record, as this event last read it. */
  get record(): SessionRecord {
    return this.#record
  }

  get folders(): Folders {
    const { configDir, homeDir } = this.event
    return { projectDir: this.projectDir, configDir, homeDir }
  }

  commandTexts(prompt: string): string[] {
    return this.#wire.commandTexts?.(prompt, this.folders) ?? []
  }

  /** A command that the user can run in another terminal, against this gateway. */
  commandLine(words: string): string {
    const { remitCommand = 'remit', adminConfig } = this.event
    return `${remitCommand} ${words}${adminConfig ? ` -c ${shellQuote(adminConfig)}` : ''}`
  }

  /** What the host's own file for an agent type says. `cwd` is where the agent started. */
  definitionOf(type: string, cwd?: string): AgentDefinition {
    return this.#wire.definitionOf?.(type, { ...this.folders, cwd }) ?? {}
  }

  /** Changes what is remembered of the session, in one step. On a conflict `work` runs again. */
  update<T>(wanted: string[], work: (draft: Draft) => T | Promise<T>): Promise<T> {
    return this.now.runs.amend(this.#root, [hostFields.session, ...wanted], (draft) => {
      const stored = draft.get(hostFields.session)
      this.#record = stored ?? { projectDir: this.event.projectDir ?? this.event.cwd }
      if (!stored) draft.put(hostFields.session, this.#record)
      return work(draft)
    })
  }

  read(): Promise<SessionRecord> {
    return this.update([], () => this.#record)
  }

  note(change: SessionRecord | ((record: SessionRecord) => SessionRecord)): Promise<SessionRecord> {
    return this.update([], (draft) => {
      this.#record = { ...this.#record, ...(typeof change === 'function' ? change(this.#record) : change) }
      draft.put(hostFields.session, this.#record)
      return this.#record
    })
  }

  callerOf(lineage?: Lineage): Caller {
    return this.#root.as(this.principalOf(lineage))
  }

  /** The principal that a token for this agent would stand for. */
  principalOf({ branch, rivals }: Lineage = ROOT_LINEAGE): Principal {
    if (rivals.length > MAX_CANDIDATE_PARENTS) {
      const message = `Any of over ${MAX_CANDIDATE_PARENTS} agents may have launched this one. Stop, and report what you have.`
      throw new Refusal(200, 'limit-exceeded', message)
    }
    const principal = this.#principalOf(branch)
    return rivals.length > 0 ? { ...principal, rivals: rivals.map((it) => this.#principalOf(it)) } : principal
  }

  linkOf(link: Branch[number]): Link {
    return { ...link, exp: this.#root.chain[0].exp }
  }

  pathOf(branch: Branch): string[] {
    return agentPath(this.#principalOf(branch).chain)
  }

  #principalOf(branch: Branch): Principal {
    const { chain, instruction } = this.#root.principal
    return {
      ...this.#root.principal,
      instruction: this.#record.instruction ?? instruction,
      chain: [chain[0], ...branch.map((link) => this.linkOf(link))],
    }
  }
}
