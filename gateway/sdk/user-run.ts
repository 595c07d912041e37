import type { Duration } from '../model/duration.ts'
import { RemitError } from '../model/errors.ts'
import type { Grant } from '../model/grant.ts'
import { Agent } from './agent.ts'
import { askGateway, checkGatewayOptions, type GatewayOptions } from './gateway-client.ts'

export interface UserRunOptions extends GatewayOptions {
  gateway: string | URL
  /** The user's access token from one of the gateway's `identity_providers`. `renew` calls a function again. */
  accessToken: string | (() => string | Promise<string>)
  /** What they asked for, in their words. The decision log shows it beside every call. */
  instruction?: string
  /** Binds every agent of the run, as the provider's grant does too. */
  grant?: Grant
  /** The run's name. The same name and user again continue the same run. Random by default. */
  run?: string
  /** One hour by default, and never past the access token's expiry. */
  ttl?: Duration
  /** Whether tokens renew by themselves, here and below. By default they do unless `ttl` is given. */
  autoRenew?: boolean
}

/**
 * Starts a run for a user who has signed in. The gateway signs its tokens, so this needs no key.
 *
 * @example
 * const run = await startRun({ gateway, accessToken: () => session.accessToken(), instruction, grant: { access: 'read' } })
 */
export async function startRun({
  accessToken,
  instruction,
  grant,
  run,
  ttl,
  autoRenew,
  ...rest
}: UserRunOptions): Promise<Agent> {
  const options = checkGatewayOptions(rest)
  const restart = async (run: string | undefined, ttl: Duration | undefined): Promise<string> => {
    const bearer = typeof accessToken === 'function' ? await accessToken() : accessToken
    if (!bearer) throw new RemitError('invalid-token', "accessToken: expected the user's access token")
    const body = { instruction, grant, run, ttl }
    const request = { method: 'POST', route: '/v1/runs', body, expects: 'token' } as const
    return (await askGateway<{ token: string }>(options, bearer.trim(), request)).token
  }
  return new Agent({ token: await restart(run, ttl) }, { options, restart, instruction, ttl, autoRenew })
}
