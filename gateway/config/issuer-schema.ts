import { readFileSync, statSync } from 'node:fs'
import { z } from 'zod'
import { type IssuerSettings, MAX_JWKS_BYTES } from '../caller/issuer.ts'
import { parseKeySet } from '../caller/key-set.ts'
import type { ProviderSettings } from '../caller/provider.ts'
import { isLoopback } from '../http/headers.ts'
import { isObject } from '../json/value.ts'
import { durationSchema } from '../model/duration.ts'
import { messageOf } from '../model/errors.ts'
import { ACCESS_LEVELS, grantSchema } from '../model/grant.ts'
import { decodeText } from '../model/text.ts'
import { GATEWAY_ISSUER } from '../token/claims.ts'
import { httpUrl, origin, readableFile, scopes } from './values.ts'

const claimName = z.string().min(1, "expected a claim's name")

/** What issuers and identity providers have in common. */
function issuerShape(path: z.ZodType<string>) {
  return {
    issuer: z
      .string()
      .min(1, 'expected the iss of its tokens')
      .refine((name) => name !== GATEWAY_ISSUER, "this is the gateway's own name; choose another"),
    jwks_file: readableFile(path, ', or make one with `remit keygen`').transform(checkKeySet).optional(),
    jwks_url: httpUrl.optional(),
    ca_file: readableFile(path).optional(),
    token_file: readableFile(path).optional(),
    refresh: durationSchema.refine((seconds) => seconds >= 0.1, 'expected 100ms or more').optional(),
    max_stale: durationSchema.default(3600),
    claims: z.array(claimName).optional(),
  }
}

export function issuersSchema(path: z.ZodType<string>): z.ZodType<IssuerSettings[]> {
  const issuer = z
    .strictObject({ ...issuerShape(path), users_of: z.string().optional() })
    .superRefine((it, context) => {
      if (!it.jwks_file === !it.jwks_url)
        context.addIssue({ code: 'custom', message: 'give either jwks_file or jwks_url' })
      for (const key of ['ca_file', 'token_file'] as const) {
        if (it[key] && !it.jwks_url)
          context.addIssue({ code: 'custom', path: [key], message: 'this goes only with jwks_url; remove it' })
      }
    })
  return z.array(issuer).superRefine(listedOnce('put all its keys in one JWKS'))
}

export const signInSchema = z.strictObject({
  client_id: z.string().min(1, "expected the id of the gateway's client at the provider"),
  client_secret: z.string().min(1, 'expected a secret; or remove it, for a public client').optional(),
  scopes: scopes.optional(),
  user_claim: claimName.optional(),
})

export function providersSchema(path: z.ZodType<string>): z.ZodType<ProviderSettings[]> {
  const audience = z.string().min(1, 'expected the aud of its access tokens')
  const provider = z
    .strictObject({
      ...issuerShape(path),
      audience: z.preprocess((it) => (typeof it === 'string' ? [it] : it), z.array(audience).min(1)),
      user_claim: claimName.default('sub'),
      users: z
        .array(z.string().min(1))
        .min(1, 'expected a user or a pattern; or remove this, to let all in')
        .optional(),
      run_claim: claimName.optional(),
      grant: grantSchema.refine((it) => it.access !== undefined, {
        path: ['access'],
        error: `missing; add the most that its users' runs may do: ${ACCESS_LEVELS.join(', ')}`,
      }),
      scopes: scopes.optional(),
      discovery_origins: z.array(origin).optional(),
      sign_in: signInSchema.optional(),
    })
    .superRefine((it, context) => {
      if (it.jwks_file && it.jwks_url)
        context.addIssue({ code: 'custom', message: 'give jwks_file or jwks_url, not both' })
      if ((it.sign_in || !(it.jwks_file || it.jwks_url)) && !httpUrl.safeParse(it.issuer).success) {
        const message = 'expected an https:// URL for discovery; or name its keys with jwks_url or jwks_file'
        context.addIssue({ code: 'custom', path: ['issuer'], message })
      }
    })
  return z.array(provider).superRefine(listedOnce('give one entry a list of audiences')).default([])
}

/** A gateway whose users all sign in needs no `issuers`. */
export function withIssuers(config: unknown): unknown {
  return isObject(config) && config.identity_providers ? { ...config, issuers: config.issuers ?? [] } : config
}

/** Checks the two lists against each other, and against the listener. */
export function checkIssuers(
  {
    issuers,
    identity_providers,
    listen,
    oauth,
  }: { issuers: IssuerSettings[]; identity_providers: ProviderSettings[]; listen: { host: string }; oauth?: object },
  context: z.core.$RefinementCtx,
): void {
  const problem = (message: string, ...path: (string | number)[]): void =>
    context.addIssue({ code: 'custom', message, path: ['issuers', ...path] })
  const isProvider = (name: string): boolean => identity_providers.some((it) => it.issuer === name)
  if (issuers.length + identity_providers.length === 0)
    problem('expected at least one issuer, such as { issuer: https://orchestrator.example, jwks_file: jwks.json }')
  const signsIn = identity_providers.findIndex((it) => it.sign_in)
  if (signsIn >= 0 && !oauth && !isLoopback(listen.host)) {
    const message =
      "the provider must know where to send people back; add oauth: { public_url: <the gateway's address> }"
    context.addIssue({ code: 'custom', message, path: ['identity_providers', signsIn, 'sign_in'] })
  }
  for (const [i, { issuer, users_of }] of issuers.entries()) {
    if (isProvider(issuer))
      problem('this is under identity_providers too, whose tokens carry no chain; remove one', i, 'issuer')
    if (users_of !== undefined && !isProvider(users_of))
      problem('expected the issuer of one of the identity_providers', i, 'users_of')
  }
}

function listedOnce(advice: string): (entries: { issuer: string }[], context: z.core.$RefinementCtx) => void {
  return (entries, context) => {
    for (const [i, { issuer: name }] of entries.entries()) {
      if (entries.findIndex((it) => it.issuer === name) === i) continue
      context.addIssue({ code: 'custom', path: [i, 'issuer'], message: `listed twice; ${advice}` })
    }
  }
}

function checkKeySet(file: string, context: z.core.$RefinementCtx): string {
  try {
    if (statSync(file).size > MAX_JWKS_BYTES) throw new Error(`it is larger than ${MAX_JWKS_BYTES} bytes`)
    parseKeySet(decodeText(readFileSync(file)))
  } catch (error) {
    context.addIssue({ code: 'custom', message: `${file}: ${messageOf(error)}` })
  }
  return file
}
