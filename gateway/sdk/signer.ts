import { type Chain, lastLink, type UserClaims } from '../model/chain.ts'
import { RemitError } from '../model/errors.ts'
import type { Clock } from '../model/runtime.ts'
import type { Claims } from '../token/claims.ts'
import type { SigningKey } from '../token/keys.ts'
import { mintToken } from '../token/mint.ts'

/** What an agent needs to sign offline. */
export interface Signer {
  key: SigningKey
  clock: Clock
}

/** A token for `chain`, in the run that `claims` belongs to. */
export async function signChain(
  claims: Pick<Claims, 'iss' | 'aud' | 'sub' | 'remit'>,
  chain: Chain,
  { key, clock }: Signer,
  userClaims?: UserClaims,
): Promise<string> {
  const { aud, sub, remit } = claims
  const { root_iss: iss = claims.iss, run, instruction, host } = remit
  const times = { iat: Math.floor(clock() / 1000), exp: lastLink(chain).exp }
  try {
    return await mintToken({ iss, aud, sub, ...times, remit: { v: 1, run, instruction, chain, host } }, key, userClaims)
  } catch (cause) {
    // The caller's options are at fault, as a gateway would say too, and not any token that it holds.
    throw cause instanceof RemitError ? new RemitError('invalid-usage', cause.message, { cause }) : cause
  }
}
