import type { Approval, ApprovalStatus } from '../model/approval.ts'
import { type Chain, chainExpiry, lastLink } from '../model/chain.ts'
import type { Decision, Reason } from '../model/decision.ts'
import type { Duration } from '../model/duration.ts'
import { messageOf, RemitError } from '../model/errors.ts'
import type { Grant } from '../model/grant.ts'
import type { StatedLimit } from '../model/stated-limit.ts'
import type { Claims } from '../token/claims.ts'
import { newLink } from '../token/link.ts'
import { readClaims, readUserClaims } from '../token/read.ts'
import { RefusedError } from './errors.ts'
import { askGateway, checkGatewayOptions, type GatewayOptions, gatewayUrl, isAtGateway } from './gateway-client.ts'
import { Renewal } from './renewal.ts'
import { type Signer, signChain } from './signer.ts'
import { type WaitOptions, whenAnswered } from './waiting.ts'

export interface DelegateOptions {
  /** Its id among this agent's children. By default, its type and a random suffix. */
  agent?: string
  type?: string
  /** The delegation prompt. The gateway screens it, and the token keeps it masked and shortened. */
  task?: string
  /** Whatever else it is handed. The gateway screens it, and keeps none of it. */
  context?: unknown
  /** Binds it and its descendants. It can only narrow what this agent has. */
  grant?: Grant
  /** Binds it alone. */
  self_grant?: Grant
  /** Keeps its labels from this agent. Only the root may ask, on its word that code, and no model, reads the answer. */
  quarantine?: boolean
  /** One hour by default, and never past this agent's own expiry. */
  ttl?: Duration
  /** Whether tokens renew by themselves, here and below. By default they do unless `ttl` is given. */
  autoRenew?: boolean
}

/** Where an agent came from, which says how it renews and ends. */
export interface AgentOrigin {
  options: GatewayOptions
  signer?: Signer
  parent?: Agent
  /** For a run that the gateway signed: trades a fresh access token for a new root token. */
  restart?(run: string, ttl: Duration | undefined): Promise<string>
  ttl?: Duration
  autoRenew?: boolean
}

interface Grantee {
  token: string
  number?: number
  decision?: Decision
}

/** One agent of a run, and its token. */
export class Agent {
  /** Its place among its parent's launches, from 1. Unknown when it was minted offline. */
  readonly number: number | undefined
  /** What the gateway noted about its launch without refusing it. */
  readonly warnings: readonly Reason[]
  readonly #origin: AgentOrigin
  readonly #renewal: Renewal | undefined
  #token: string
  #claims: Claims
  #ended = false

  /** Agents come from `startRun`, `delegate` and `fromToken`. */
  constructor({ token, number, decision }: Grantee, origin: AgentOrigin) {
    this.number = number
    this.warnings = decision?.warnings ?? []
    this.#origin = origin
    this.#token = token
    this.#claims = readClaims(token)
    const { parent, signer, restart, ttl, autoRenew = ttl === undefined } = origin
    if (autoRenew && (parent ?? signer ?? restart)) this.#renewal = new Renewal(() => this.#renewByItself())
    this.#planRenewal()
  }

  /**
   * An agent from a bare token, for a process that has no signing key.
   *
   * @example
   * const me = Agent.fromToken(process.env.REMIT_TOKEN, { gateway: 'http://127.0.0.1:8787' })
   */
  static fromToken(token: string | undefined, options: GatewayOptions = {}): Agent {
    if (!token) throw new RemitError('invalid-token', 'The token is empty. Is the variable that holds it set?')
    return new Agent({ token: String(token).trim() }, { options: checkGatewayOptions(options) })
  }

  /** The current token. `renew` replaces it. */
  get token(): string {
    return this.#token
  }

  get id(): string {
    return lastLink(this.chain).agent
  }

  /** The run's name. */
  get run(): string {
    return this.#claims.remit.run ?? ''
  }

  get chain(): Chain {
    return this.#claims.remit.chain
  }

  get expiresAt(): Date {
    return new Date(Math.min(this.#claims.exp, chainExpiry(this.chain)) * 1000)
  }

  /**
   * `fetch`, with this agent's current token on every request, whatever its address. `gatewayFetch` is safer.
   */
  readonly fetch: typeof fetch = (input, init) => {
    const headers = new Headers(init?.headers ?? (input instanceof Request ? input.headers : undefined))
    headers.set('authorization', `Bearer ${this.#token}`)
    return (this.#origin.options.fetch ?? fetch)(input, { ...init, headers })
  }

  /**
   * `fetch`, with this agent's current token on requests to its gateway. Any other request goes out without it.
   *
   * @example
   * new StreamableHTTPClientTransport(new URL(reader.mcpUrl('github')), { fetch: reader.gatewayFetch })
   */
  readonly gatewayFetch: typeof fetch = async (input, init) => {
    const { options } = this.#origin
    const url = input instanceof Request ? input.url : input
    return (isAtGateway(options, url) ? this.fetch : (options.fetch ?? fetch))(input, init)
  }

  /** The address at which the gateway serves an upstream. */
  mcpUrl(upstream: string): string {
    return gatewayUrl(this.#origin.options, `/mcp/${encodeURIComponent(upstream)}`)
  }

  /** This run's root with a host token, which hooks need. By default it lasts the run's `ttl`, or else a day. */
  async asHost(ttl: Duration = this.#origin.ttl ?? '24h'): Promise<Agent> {
    const { signer, options } = this.#origin
    if (this.#claims.remit.host) return this
    if (!signer || this.chain.length > 1) {
      const advice = 'Pass the root from `orchestrator.startRun`, or a token from `remit token mint --host`.'
      throw new RemitError('invalid-usage', `Only the holder of the signing key can make a host token. ${advice}`)
    }
    const { exp: _, ...terms } = this.chain[0]
    const claims = { ...this.#claims, remit: { ...this.#claims.remit, host: true } }
    const link = newLink({ ...terms, ttl }, signer.clock())
    return new Agent({ token: await signChain(claims, [link], signer, readUserClaims(this.#token)) }, { options })
  }

  /**
   * Launches a sub-agent. With a gateway, a refused launch throws `RefusedError`. Without, it signs offline.
   *
   * @example
   * const reader = await run.delegate({ type: 'Explore', task, grant: { tools: ['github/issue_read'] }, ttl: '10m' })
   */
  async delegate({ autoRenew = this.#origin.autoRenew, ...options }: DelegateOptions = {}): Promise<Agent> {
    return new Agent(await this.#grant(options), { ...this.#origin, parent: this, ttl: options.ttl, autoRenew })
  }

  /** Gets a fresh token, keeping its number, age and budget. No agent outlasts its parent, so renew the root first. */
  async renew(ttl: Duration | undefined = this.#origin.ttl): Promise<this> {
    const { parent, signer, restart } = this.#origin
    const { exp: _, task, ...terms } = lastLink(this.chain)
    if (parent) {
      // The gateway remembers the task. Sent again it would be a new hand-off, and be screened as one.
      this.#token = (
        await parent.#grant({ ...terms, ttl, task: this.#origin.options.gateway ? undefined : task })
      ).token
    } else if (restart) {
      this.#token = await restart(this.run, ttl)
    } else if (signer) {
      this.#token = await signChain(
        this.#claims,
        [newLink({ ...terms, task, ttl }, signer.clock())],
        signer,
        readUserClaims(this.#token),
      )
    } else {
      throw new RemitError('invalid-usage', 'An agent cannot renew its own token. Whoever delegated to it must.')
    }
    this.#claims = readClaims(this.#token)
    this.#planRenewal()
    return this
  }

  /**
   * Ends this agent and its descendants, and frees its slot. On the root, ends the run. Needs a gateway.
   * An agent that is over already is no error, so this is safe in a `finally`.
   */
  async end(): Promise<void> {
    const { parent, options } = this.#origin
    if (!parent && this.chain.length > 1)
      throw new RemitError(
        'invalid-usage',
        "Ending a sub-agent takes its parent's token. Whoever delegated to it must.",
      )
    this.#ended = true
    this.#renewal?.stop()
    const route = parent ? `/v1/delegations/${encodeURIComponent(this.id)}` : '/v1/run'
    try {
      await askGateway(options, (parent ?? this).token, { method: 'DELETE', route })
    } catch (error) {
      // Whatever ended the parent ended this agent too.
      if (!(error instanceof RefusedError && error.rule === 'revoked')) throw error
    }
  }

  /**
   * Binds the whole run from now on, tokens already minted included. Only the root can, and only an admin can undo it.
   *
   * @example
   * await run.narrow({ access: 'read' })
   */
  narrow(grant: Grant): Promise<{ id: string }> {
    return askGateway(this.#origin.options, this.#token, {
      method: 'POST',
      route: '/v1/run/narrow',
      body: { grant },
      expects: 'id',
    })
  }

  /**
   * Reads the limits that a text states, by default the run's `instruction`. It enforces nothing.
   *
   * @example
   * const { limits } = await run.readLimits({ folder: '/srv/app' })
   */
  readLimits(
    options: { instruction?: string; folder?: string } = {},
  ): Promise<{ limits: StatedLimit[]; summary: string }> {
    const request = { method: 'POST', route: '/v1/limits', body: options, expects: 'limits' } as const
    return askGateway(this.#origin.options, this.#token, request)
  }

  /** Reads limits as `readLimits` does, and narrows the run by each that is marked `enforce`. */
  async enforceLimits(options: Parameters<Agent['readLimits']>[0] = {}): ReturnType<Agent['readLimits']> {
    const found = await this.readLimits(options)
    for (const { handling, grant } of found.limits) if (handling === 'enforce' && grant) await this.narrow(grant)
    return found
  }

  /**
   * The user's own words and this agent's limits, as text for its prompt.
   *
   * @example
   * const prompt = `${task}\n\n${await reader.briefing()}`
   */
  async briefing(): Promise<string> {
    const request = { method: 'GET', route: '/v1/briefing', expects: 'briefing' } as const
    return (await askGateway<{ briefing: string }>(this.#origin.options, this.#token, request)).briefing
  }

  /**
   * Stores the user's own token for an upstream with `auth.per_user`. Only the root can, and no agent can read it back.
   *
   * @example
   * await run.setCredential('github', { token, expires_at })
   */
  async setCredential(upstream: string, credential: { token: string; expires_at?: number }): Promise<void> {
    const route = `/v1/credentials/${encodeURIComponent(upstream)}`
    await askGateway(this.#origin.options, this.#token, { method: 'PUT', route, body: credential })
  }

  /** Removes the user's credential for an upstream, however it was stored. Only the root can. */
  async removeCredential(upstream: string): Promise<void> {
    const route = `/v1/credentials/${encodeURIComponent(upstream)}`
    await askGateway(this.#origin.options, this.#token, { method: 'DELETE', route })
  }

  /**
   * Asks about a tool outside MCP. Run the tool only if the outcome is `allow`.
   * For a tool that sends a message, `to` is the agent that gets it, and with it this agent's labels.
   * `cwd` is the folder in which the tool runs.
   *
   * @example
   * const decision = await reader.decide('host/Bash', { command })
   * if (decision.outcome !== 'allow') return explain(decision)
   */
  async decide(
    tool: string,
    args: Record<string, unknown> = {},
    { to, cwd }: { to?: Agent; cwd?: string } = {},
  ): Promise<Decision> {
    const request = {
      method: 'POST',
      route: '/v1/decide',
      body: { tool, arguments: args, to: to?.chain.map((link) => link.agent), cwd },
      expects: 'decision',
    } as const
    return (await askGateway<{ decision: Decision }>(this.#origin.options, this.#token, request)).decision
  }

  /**
   * The approvals of this agent and its descendants, oldest first. On the root, those of the whole run.
   *
   * @example
   * const waiting = await run.approvals({ status: 'pending' })
   */
  async approvals({ status }: { status?: ApprovalStatus } = {}): Promise<Approval[]> {
    const route = `/v1/approvals${status ? `?status=${encodeURIComponent(status)}` : ''}`
    const request = { method: 'GET', route, expects: 'approvals' } as const
    return (await askGateway<{ approvals: Approval[] }>(this.#origin.options, this.#token, request)).approvals
  }

  /** One approval of this agent or a descendant. Throws `not-found`. */
  async approval(id: string): Promise<Approval> {
    const request = { method: 'GET', route: `/v1/approvals/${encodeURIComponent(id)}`, expects: 'approval' } as const
    return (await askGateway<{ approval: Approval }>(this.#origin.options, this.#token, request)).approval
  }

  /**
   * Resolves when an approval is no longer pending, or with it still pending after `timeout`.
   *
   * @example
   * const { status } = await run.waitForApproval(id, { timeout: '10m' })
   */
  waitForApproval(id: string, options: WaitOptions = {}): Promise<Approval> {
    return whenAnswered(() => this.approval(id), options)
  }

  #planRenewal(): void {
    this.#renewal?.restart(this.expiresAt.getTime() / 1000 - (this.#claims.iat ?? Date.now() / 1000))
  }

  #isOver(): boolean {
    const { parent } = this.#origin
    return this.#ended || (parent ? parent.#isOver() : false)
  }

  async #renewByItself(): Promise<boolean> {
    const { parent } = this.#origin
    if (this.#isOver()) return false
    try {
      if (!parent || parent.expiresAt > this.expiresAt) await this.renew()
      return true
    } catch (error) {
      process.emitWarning(`Could not renew the token of ${this.id}: ${messageOf(error)}`)
      return !(error instanceof RefusedError && error.rule === 'revoked')
    }
  }

  async #grant(request: DelegateOptions): Promise<Grantee> {
    const { options, signer } = this.#origin
    if (options.gateway || !signer)
      return askGateway(options, this.#token, {
        method: 'POST',
        route: '/v1/delegations',
        body: request,
        expects: 'token',
      })
    const { context: _, ...wanted } = request
    const link = newLink(wanted, signer.clock(), this.chain)
    return { token: await signChain(this.#claims, [...this.chain, link], signer, readUserClaims(this.#token)) }
  }
}
