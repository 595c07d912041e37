import { decodeJwt } from 'jose/jwt/decode'
import type { UserClaims } from '../model/chain.ts'
import { RemitError } from '../model/errors.ts'
import { type Claims, parseClaims } from './claims.ts'

/** A token's claims, **without** checking its signature or its times. */
export function readClaims(token: string): Claims {
  return parseClaims(readPayload(token))
}

/** What a token says of its user, unchecked, for a child that is signed offline to carry on. */
export function readUserClaims(token: string): UserClaims | undefined {
  const { iss, aud, sub, jti, iat, nbf, exp, remit, ...others } = readPayload(token)
  const claims = { ...others, ...readClaims(token).remit.claims }
  return Object.keys(claims).length > 0 ? claims : undefined
}

export function readPayload(token: string): Record<string, unknown> {
  try {
    return decodeJwt(token)
  } catch (cause) {
    throw new RemitError('invalid-token', 'The token is not a JWT: expected three parts joined by dots.', { cause })
  }
}
