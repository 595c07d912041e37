import { z } from 'zod'
import { type Chain, chainSchema, nameSchema, proseSchema, type UserClaims } from '../model/chain.ts'
import { RemitError } from '../model/errors.ts'
import { plainString } from '../model/grant.ts'
import { check, summarise } from '../model/problems.ts'

export const TOKEN_TYPE = 'remit+jwt'
export const ALGORITHMS = ['EdDSA', 'ES256', 'RS256'] as const
export const DEFAULT_AUDIENCE = 'remit'
/** The `iss` of tokens that a gateway signs. */
export const GATEWAY_ISSUER = 'urn:remit:gateway'
/** The `iss` of the host tokens that `remit exec` and `remit setup` sign with a key of their own. */
export const HOST_ISSUER = 'urn:remit:host'
/** Proxies commonly refuse a longer header. */
export const MAX_TOKEN_BYTES = 8192

export type Algorithm = (typeof ALGORITHMS)[number]

/** The payload of a delegation token. */
export interface Claims {
  iss: string
  aud: string | string[]
  /** The person on whose behalf the run acts. */
  sub: string
  jti?: string
  iat?: number
  exp: number
  remit: {
    v: 1
    /** Only a host token may lack it. */
    run?: string
    instruction?: string
    chain: Chain
    /** Marks the root token of a host whose sub-agents share one connection. */
    host?: boolean
    /** The issuer of the run's root token. It counts only under the gateway's own keys. */
    root_iss?: string
    /** The user's claims, as the run's root token had them. They too count only under the gateway's own keys. */
    claims?: UserClaims
  }
}

// Other registered and private claims may stand beside `remit`, as identity providers add them. Inside it, none may.
const claimsSchema: z.ZodType<Claims> = z.object({
  iss: plainString.min(1),
  aud: z.union([z.string(), z.array(z.string())]),
  sub: nameSchema,
  jti: z.string().optional(),
  iat: z.number().optional(),
  exp: z.number(),
  remit: z
    .strictObject({
      v: z.literal(1),
      run: nameSchema.optional(),
      instruction: proseSchema.optional(),
      chain: chainSchema,
      host: z.boolean().optional(),
      root_iss: plainString.optional(),
      claims: z.record(z.string(), z.unknown()).optional(),
    })
    .refine(({ run, host }) => run !== undefined || host, { path: ['run'], error: 'missing; add it, as text' })
    .refine(({ chain, host }) => !host || chain.length === 1, {
      path: ['host'],
      error: 'only a root token can be one',
    }),
})

export function parseClaims(payload: unknown): Claims {
  const result = check(claimsSchema, payload)
  if (result.ok) return result.value
  throw new RemitError('invalid-token', `The token's claims are invalid: ${summarise(result.problems)}`)
}
