import type { Approval, ApprovalStatus } from '../model/approval.ts'
import type { Chain } from '../model/chain.ts'
import type { Decision } from '../model/decision.ts'
import { DURATION_HINT, type Duration, parseDuration } from '../model/duration.ts'
import { RemitError } from '../model/errors.ts'
import type { Grant } from '../model/grant.ts'
import type { StatedLimit } from '../model/stated-limit.ts'
import type { GatewayRequest } from './gateway-client.ts'

export interface WaitOptions {
  /** By default, the wait lasts until the approval expires. */
  timeout?: Duration
  signal?: AbortSignal
}

interface LimitOptions {
  instruction?: string
  /** The folder against which the text's paths are resolved. */
  folder?: string
}

interface Limits {
  limits: StatedLimit[]
  summary: string
}

const POLL_MS = 500

/** What an agent asks of the gateway with its own token. `Agent` adds how that token is made, renewed and ended. */
export abstract class AgentRequests {
  abstract readonly chain: Chain
  /** The run's whole instruction, if this process started the run. The token may have lost the middle of it. */
  protected abstract readonly instruction: string | undefined

  protected abstract ask<T>(request: GatewayRequest): Promise<T>

  /**
   * Binds the whole run from now on, tokens already minted included. Only the root can, and only an admin can undo it.
   *
   * @example
   * await run.narrow({ access: 'read' })
   */
  narrow(grant: Grant): Promise<{ id: string }> {
    return this.ask({ method: 'POST', route: '/v1/run/narrow', body: { grant }, expects: 'id' })
  }

  /**
   * Reads the limits that a text states, by default the run's `instruction`. It enforces nothing.
   *
   * @example
   * const { limits } = await run.readLimits({ folder: '/srv/app' })
   */
  readLimits({ instruction = this.instruction?.toWellFormed(), ...rest }: LimitOptions = {}): Promise<Limits> {
    return this.ask({ method: 'POST', route: '/v1/limits', body: { instruction, ...rest }, expects: 'limits' })
  }

  /** Reads limits as `readLimits` does, and narrows the run by each that is marked `enforce`. */
  async enforceLimits(options: LimitOptions = {}): Promise<Limits> {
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
    return (await this.ask<{ briefing: string }>(request)).briefing
  }

  /**
   * Stores the user's own token for an upstream with `auth.per_user`. Only the root can, and no agent can read it back.
   *
   * @example
   * await run.setCredential('github', { token, expires_at })
   */
  async setCredential(upstream: string, credential: { token: string; expires_at?: number }): Promise<void> {
    const route = `/v1/credentials/${encodeURIComponent(upstream)}`
    await this.ask({ method: 'PUT', route, body: credential })
  }

  /** Removes the user's credential for an upstream, however it was stored. Only the root can. */
  async removeCredential(upstream: string): Promise<void> {
    const route = `/v1/credentials/${encodeURIComponent(upstream)}`
    await this.ask({ method: 'DELETE', route })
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
    { to, cwd }: { to?: AgentRequests; cwd?: string } = {},
  ): Promise<Decision> {
    const request = {
      method: 'POST',
      route: '/v1/decide',
      body: { tool, arguments: args, to: to?.chain.map((link) => link.agent), cwd },
      expects: 'decision',
    } as const
    return (await this.ask<{ decision: Decision }>(request)).decision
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
    return (await this.ask<{ approvals: Approval[] }>(request)).approvals
  }

  /** One approval of this agent or a descendant. Throws `not-found`. */
  async approval(id: string): Promise<Approval> {
    const request = { method: 'GET', route: `/v1/approvals/${encodeURIComponent(id)}`, expects: 'approval' } as const
    return (await this.ask<{ approval: Approval }>(request)).approval
  }

  /**
   * Resolves when an approval is no longer pending, or with it still pending after `timeout`.
   *
   * @example
   * const { status } = await run.waitForApproval(id, { timeout: '10m' })
   */
  async waitForApproval(id: string, { timeout, signal }: WaitOptions = {}): Promise<Approval> {
    const seconds = timeout === undefined ? Infinity : parseDuration(timeout)
    if (seconds === undefined) throw new RemitError('invalid-usage', `timeout: ${DURATION_HINT}`)
    const deadline = performance.now() + seconds * 1000
    for (;;) {
      signal?.throwIfAborted()
      const approval = await this.approval(id)
      const left = deadline - performance.now()
      if (approval.status !== 'pending' || left <= 0) return approval
      await new Promise((resolve) => setTimeout(resolve, Math.min(POLL_MS, left)))
    }
  }
}
