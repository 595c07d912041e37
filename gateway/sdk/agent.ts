import { type Chain, chainExpiry, lastLink } from '../model/chain.ts'
import type { Decision, Reason } from '../model/decision.ts'
import type { Duration } from '../model/duration.ts'
import { messageOf, RemitError } from '../model/errors.ts'
import type { Grant } from '../model/grant.ts'
import type { Claims } from '../token/claims.ts'
import { newLink } from '../token/link.ts'
import { readClaims, readUserClaims } from '../token/read.ts'
import { RefusedError } from './errors.ts'
import {
  askGateway,
  checkGatewayOptions,
  type GatewayOptions,
  type GatewayRequest,
  gatewayUrl,
  isAtGateway,
} from './gateway-client.ts'
import { Renewal } from './renewal.ts'
import { AgentRequests } from './requests.ts'
import { type Signer, signChain } from './signer.ts'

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
interface AgentOrigin {
  options: GatewayOptions
  signer?: Signer
  parent?: Agent
  /** For a run that the gateway signed: trades a fresh access token for a new root token. */
  restart?(run: string, ttl: Duration | undefined): Promise<string>
  instruction?: string
  ttl?: Duration
  autoRenew?: boolean
}

/** The answer to a launch. An offline launch has only the token. */
interface Launch {
  token: string
  number?: number
  decision?: Decision
}

/** One agent of a run, and its token. */
export class Agent extends AgentRequests {
  /** Its number among its parent's launches, from 1. An agent that was signed offline has none. */
  readonly number: number | undefined
  /** What the gateway noted about its launch without refusing it. */
  readonly warnings: readonly Reason[]
  readonly #origin: AgentOrigin
  readonly #renewal: Renewal | undefined
  #token: string
  #claims: Claims
  #ended = false

  /** Agents come from `startRun`, `delegate` and `fromToken`. */
  constructor({ token, number, decision }: Launch, origin: AgentOrigin) {
    super()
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
    return new Agent({ token: await this.#sign([link], signer, claims) }, { options })
  }

  /**
   * Launches a sub-agent. With a gateway, a refused launch throws `RefusedError`. Without, it signs offline.
   *
   * @example
   * const reader = await run.delegate({ type: 'Explore', task, grant: { tools: ['github/issue_read'] }, ttl: '10m' })
   */
  async delegate({ autoRenew = this.#origin.autoRenew, ...options }: DelegateOptions = {}): Promise<Agent> {
    return new Agent(await this.#launch(options), { ...this.#origin, parent: this, ttl: options.ttl, autoRenew })
  }

  /** Gets a fresh token, keeping its number, age and budget. No agent outlasts its parent, so renew the root first. */
  async renew(ttl: Duration | undefined = this.#origin.ttl): Promise<this> {
    const { parent, signer, restart, options } = this.#origin
    const { exp: _, task, ...terms } = lastLink(this.chain)
    if (parent) {
      // The gateway remembers the task. Sent again it would be a new hand-off, and be screened as one.
      this.#token = (await parent.#launch({ ...terms, ttl, task: options.gateway ? undefined : task })).token
    } else if (restart) {
      this.#token = await restart(this.run, ttl)
    } else if (signer) {
      this.#token = await this.#sign([newLink({ ...terms, task, ttl }, signer.clock())], signer)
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

  protected get instruction(): string | undefined {
    return this.#origin.instruction
  }

  protected ask<T>(request: GatewayRequest): Promise<T> {
    return askGateway(this.#origin.options, this.#token, request)
  }

  #planRenewal(): void {
    this.#renewal?.restart(this.expiresAt.getTime() / 1000 - (this.#claims.iat ?? Date.now() / 1000))
  }

  #isOver(): boolean {
    const { parent } = this.#origin
    return this.#ended || (parent ? parent.#isOver() : false)
  }

  /** Returns whether later renewals are worth trying. A child gains no time until its parent has renewed. */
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

  async #launch(request: DelegateOptions): Promise<Launch> {
    const { options, signer } = this.#origin
    if (options.gateway || !signer)
      return this.ask({ method: 'POST', route: '/v1/delegations', body: request, expects: 'token' })
    const { context: _, ...wanted } = request
    const link = newLink(wanted, signer.clock(), this.chain)
    return { token: await this.#sign([...this.chain, link], signer) }
  }

  #sign(chain: Chain, signer: Signer, claims = this.#claims): Promise<string> {
    return signChain(claims, chain, signer, readUserClaims(this.#token))
  }
}
