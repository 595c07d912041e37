import { resolve } from 'node:path'
import { z } from 'zod'
import { isFirm } from '../decide/enforcement.ts'
import { isLoopback } from '../http/headers.ts'
import { durationSchema } from '../model/duration.ts'
import { DEFAULT_AUDIENCE } from '../token/claims.ts'
import { adminAccessShape, checkAdminAccess, withAudience } from './admin-access-schema.ts'
import { approvalsSchema } from './approvals-schema.ts'
import { auditShape } from './audit-schema.ts'
import { credentialsSchema } from './auth-schema.ts'
import { flowsSchema, pinsSchema, resultsSchema } from './flow-schema.ts'
import { checkIssuers, issuersSchema, providersSchema, withIssuers } from './issuer-schema.ts'
import { keyFile } from './key-file.ts'
import { agentsSchema, handoffsSchema, hostsSchema, subagentsSchema } from './limits-schema.ts'
import { policySchema } from './policy-schema.ts'
import { storeSchema } from './store-schema.ts'
import { tlsSchema } from './tls-schema.ts'
import { upstreamName, upstreamSchema } from './upstream-schema.ts'
import {
  address,
  baseUrl,
  byteSize,
  flag,
  httpUrl,
  mapOf,
  origin,
  pathFrom,
  publicUrl,
  readableFile,
  scopes,
  section,
  wholeNumber,
} from './values.ts'

const MIB = 1024 * 1024

export const listenSchema = address.default({ host: '127.0.0.1', port: 8787 })

export const adminSchema = section(
  z.strictObject({
    listen: address.default({ host: '127.0.0.1', port: 8788 }),
    ...adminAccessShape,
    token: z
      .string()
      .regex(/^[\x21-\x7e]+$/, 'expected ASCII text with no spaces; or remove it to have one made')
      .optional(),
  }),
).transform(withAudience)

export function stateDirSchema(folder: string): z.ZodType<string> {
  return pathFrom(folder).default(resolve(folder, '.remit'))
}

/** The keys that `existingSigningKeys` reads, for a command that loads no more of the file. */
export function signingKeysShape(folder: string) {
  return { state_dir: stateDirSchema(folder), signing_keys: z.array(keyFile(pathFrom(folder))).optional() }
}

const oauthSchema = z.strictObject({
  public_url: publicUrl,
  authorization_servers: z.array(baseUrl).min(1, 'expected the issuer URL of an authorization server').optional(),
  scopes: scopes.optional(),
})

/** The whole of remit.yaml. Paths are resolved against `folder`. */
export function configSchema(folder: string) {
  const path = pathFrom(folder)
  const schema = z
    .strictObject({
      listen: listenSchema,
      admin: adminSchema,
      health: z.strictObject({ listen: address }).optional(),
      tls: tlsSchema(path).optional(),
      oauth: oauthSchema.optional(),
      audience: z.string().min(1, 'expected the aud of your tokens').default(DEFAULT_AUDIENCE),
      issuers: issuersSchema(path),
      identity_providers: providersSchema(path),
      upstreams: mapOf(upstreamName, upstreamSchema(folder, path)),
      credentials: credentialsSchema(path).optional(),
      allowed_origins: z.array(origin).default([]),
      allowed_hosts: z
        .array(
          z
            .string()
            .regex(/^([\w.-]+|\[[\da-f:]+\])$/i, 'expected a host name with no port')
            .toLowerCase(),
        )
        .optional(),
      state_dir: stateDirSchema(folder),
      fleet: z
        .strictObject({
          enabled: flag.optional(),
          advertise: httpUrl.transform((url) => new URL(url).origin).optional(),
        })
        .optional(),
      store: section(storeSchema(readableFile(path))),
      run_retention: durationSchema.default(30 * 86_400),
      signing_keys: z.array(keyFile(path)).min(1, 'expected at least one key file').optional(),
      policy: policySchema(path).optional(),
      mode: z.enum(['enforce', 'observe']).default('enforce'),
      observe: z
        .array(z.string().refine((rule) => !isFirm(rule), 'this rule is always enforced; remove it'))
        .default([]),
      ...auditShape(path),
      subagents: subagentsSchema,
      agents: agentsSchema.optional(),
      handoffs: handoffsSchema.optional(),
      flows: flowsSchema.optional(),
      results: resultsSchema.optional(),
      pins: pinsSchema(path).optional(),
      approvals: approvalsSchema,
      hosts: hostsSchema(path),
      limits: section(
        z.strictObject({
          max_body: byteSize('256', '256MiB').default(8 * MIB),
          max_response: byteSize('256', '256MiB').default(32 * MIB),
          max_nesting: wholeNumber(8, 500).default(128),
          max_headers: byteSize('1KiB', '1MiB').default(32 * 1024),
          max_requests_per_agent: wholeNumber(1).default(1000),
          send_timeout: durationSchema.refine((seconds) => seconds <= 86_400, 'expected a day at most').default(60),
          rate: z.strictObject({ requests: wholeNumber(1), per: durationSchema.default(60) }).optional(),
        }),
      ),
      drain_timeout: durationSchema.refine((seconds) => seconds <= 86_400, 'expected a day at most').default(10),
    })
    .transform((config, context) => {
      checkIssuers(config, context)
      checkAdminAccess(config, context)
      if (config.store.url && !config.signing_keys) {
        const message =
          'gateways that share a store must share keys too; add signing_keys: [gateway.jwk], made with `remit keygen --out gateway.jwk`'
        context.addIssue({ code: 'custom', path: ['store', 'url'], message })
      }
      // A gateway on loopback has no other name. One that is exposed has names that only its operator knows.
      return { ...config, allowed_hosts: config.allowed_hosts ?? (isLoopback(config.listen.host) ? [] : undefined) }
    })
  return z.preprocess(withIssuers, schema)
}

export type Config = z.output<ReturnType<typeof configSchema>>
