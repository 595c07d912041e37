import { readFileSync, statSync } from 'node:fs'
import { z } from 'zod'
import { type IssuerSettings, MAX_JWKS_BYTES } from '../caller/issuer.ts'
import { parseKeySet } from '../caller/key-set.ts'
import { durationSchema } from '../model/duration.ts'
import { messageOf } from '../model/errors.ts'
import { decodeText } from '../model/text.ts'
import { GATEWAY_ISSUER } from '../token/claims.ts'
import { httpUrl, readableFile } from './values.ts'

export function issuersSchema(path: z.ZodType<string>): z.ZodType<IssuerSettings[]> {
  const issuer = z
    .strictObject({
      issuer: z
        .string()
        .min(1, "expected the iss of the orchestrator's tokens")
        .refine((name) => name !== GATEWAY_ISSUER, "this is the gateway's own name; choose another"),
      jwks_file: readableFile(path, ', or make one with `remit keygen`').transform(checkKeySet).optional(),
      jwks_url: httpUrl.optional(),
      ca_file: readableFile(path).optional(),
      token_file: readableFile(path).optional(),
      refresh: durationSchema.refine((seconds) => seconds >= 0.1, 'expected 100ms or more').optional(),
      max_stale: durationSchema.default(3600),
    })
    .superRefine((it, context) => {
      if (!it.jwks_file === !it.jwks_url)
        context.addIssue({ code: 'custom', message: 'give either jwks_file or jwks_url' })
      for (const key of ['ca_file', 'token_file'] as const) {
        if (it[key] && !it.jwks_url)
          context.addIssue({ code: 'custom', path: [key], message: 'this goes only with jwks_url; remove it' })
      }
    })
  return z
    .array(issuer)
    .min(1, 'expected at least one issuer, such as { issuer: https://orchestrator.example, jwks_file: jwks.json }')
    .superRefine((issuers, context) => {
      for (const [i, { issuer: name }] of issuers.entries()) {
        if (issuers.findIndex((it) => it.issuer === name) === i) continue
        context.addIssue({ code: 'custom', path: [i, 'issuer'], message: 'listed twice; put all its keys in one JWKS' })
      }
    })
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
