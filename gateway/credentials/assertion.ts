import { randomUUID } from 'node:crypto'
import { SignJWT } from 'jose/jwt/sign'
import type { Principal } from '../model/chain.ts'
import { GATEWAY_ISSUER } from '../token/claims.ts'
import type { SigningKey } from '../token/keys.ts'

export const ASSERTION_SECONDS = 60

/** RFC 8693, section 4.1: the outermost actor is the one that is calling, and each holds the one before it. */
interface Actor {
  sub: string
  type?: string
  act?: Actor
}

/** The `Remit-Identity` header. Its `typ` and audience keep it from serving as a token at a gateway or another upstream. */
export function signAssertion(principal: Principal, audience: string[], key: SigningKey, now: number): Promise<string> {
  const { issuer, user, run, claims, chain } = principal
  const act = chain.reduce<Actor | undefined>((act, { agent, type }) => ({ sub: agent, type, act }), undefined)
  const iat = Math.floor(now / 1000)
  const registered = {
    iss: GATEWAY_ISSUER,
    aud: audience,
    sub: user,
    iat,
    exp: iat + ASSERTION_SECONDS,
    jti: randomUUID(),
  }
  return new SignJWT({ ...registered, user_iss: issuer, run, claims, act })
    .setProtectedHeader({ alg: key.alg, typ: 'remit-identity+jwt', kid: key.kid })
    .sign(key.privateKey)
}
