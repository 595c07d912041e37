import { randomUUID } from 'node:crypto'
import type { UserClaims } from '../model/chain.ts'
import type { Duration } from '../model/duration.ts'
import type { Access, Grant } from '../model/grant.ts'
import type { Clock } from '../model/runtime.ts'
import { DEFAULT_AUDIENCE } from '../token/claims.ts'
import { importSigningKey, type PrivateKeyInput } from '../token/keys.ts'
import { newLink } from '../token/link.ts'
import { Agent } from './agent.ts'
import { checkGatewayOptions, type GatewayOptions } from './gateway-client.ts'
import { type Signer, signChain } from './signer.ts'

export interface OrchestratorOptions extends GatewayOptions {
  /** As the gateway lists it under `issuers`. */
  issuer: string
  privateKey: PrivateKeyInput
  /** `remit` by default. */
  audience?: string
  clock?: Clock
}

export interface RunOptions {
  /** The person on whose behalf the run acts. */
  user: string
  /** Facts about them, such as `groups`. Policies see those that the gateway lists under this issuer's `claims`. */
  claims?: UserClaims
  /** What they asked for, in their words. The decision log shows it beside every call. */
  instruction?: string
  /** Binds every agent of the run. */
  grant: Grant & { access: Access }
  /** Binds the root agent alone. */
  self_grant?: Grant
  /** The run's name. The same name and user again continue the same run. Random by default. */
  run?: string
  /** The root agent's id. `main` by default. */
  agent?: string
  type?: string
  /** One hour by default. */
  ttl?: Duration
  /** Whether tokens renew by themselves, here and below. By default they do unless `ttl` is given. */
  autoRenew?: boolean
}

/**
 * Holds the signing key, and starts runs.
 *
 * @example
 * const orchestrator = new Orchestrator({ issuer, privateKey, gateway: 'http://127.0.0.1:8787' })
 * const run = await orchestrator.startRun({ user, instruction, grant: { access: 'read' } })
 */
export class Orchestrator {
  readonly #issuer: string
  readonly #audience: string
  readonly #signer: Signer
  readonly #options: GatewayOptions

  constructor({ issuer, privateKey, audience = DEFAULT_AUDIENCE, clock = Date.now, ...options }: OrchestratorOptions) {
    this.#issuer = issuer
    this.#audience = audience
    this.#signer = { key: importSigningKey(privateKey), clock }
    this.#options = checkGatewayOptions(options)
  }

  /** Signs the root agent's token. The gateway learns of the run at its first call or launch. */
  async startRun({
    user,
    claims: userClaims,
    instruction,
    run = randomUUID(),
    autoRenew,
    ...root
  }: RunOptions): Promise<Agent> {
    const link = newLink(root, this.#signer.clock())
    const claims = { iss: this.#issuer, aud: this.#audience, sub: user }
    const token = await signChain(
      { ...claims, remit: { v: 1, run, instruction, chain: [link] } },
      [link],
      this.#signer,
      userClaims,
    )
    return new Agent({ token }, { options: this.#options, signer: this.#signer, instruction, ttl: root.ttl, autoRenew })
  }
}
