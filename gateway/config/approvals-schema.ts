import { z } from 'zod'
import { durationSchema, parseDuration } from '../model/duration.ts'
import { httpUrl, section } from './values.ts'

const MAX_WAIT_SECONDS = 3600

const wait = z.unknown().transform((value, context): number => {
  const seconds = /^0[smh]?$/.test(String(value)) ? 0 : parseDuration(value)
  if (seconds !== undefined && seconds <= MAX_WAIT_SECONDS) return seconds
  context.addIssue({ code: 'custom', message: 'expected 0, or a duration of up to an hour, such as 45s' })
  return z.NEVER
})

const secret = z
  .string()
  .refine(
    (text) => /^(whsec_)?[A-Za-z0-9+/]{22,}={0,2}$/.test(text),
    'expected whsec_ and at least 16 bytes in base64; make one with: echo whsec_$(openssl rand -base64 32)',
  )

const webhook = z
  .strictObject({
    url: httpUrl,
    format: z.enum(['standard', 'slack']).default('standard'),
    /** With several, each signs, so that a receiver can move from one to the next. */
    secret: z.preprocess((it) => (typeof it === 'string' ? [it] : it), z.array(secret).min(1).max(4)).optional(),
  })
  .refine((it) => it.secret || it.format === 'slack', {
    path: ['secret'],
    error: 'a webhook is signed, so it needs a secret; make one with: echo whsec_$(openssl rand -base64 32)',
  })

export const approvalsSchema = section(
  z.strictObject({ ttl: durationSchema.default(900), wait: wait.default(0), webhook: webhook.optional() }),
)
