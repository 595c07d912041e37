import { z } from 'zod'
import { type AuthSettings, callerVariables } from '../upstream/credential.ts'
import type { UpstreamSettings } from '../upstream/transport.ts'
import { mayBeCredential } from './credentials.ts'
import { certificates } from './tls-schema.ts'
import { flag, httpUrl, origin, scopes, section } from './values.ts'

const KINDS = ['client_credentials', 'token_exchange', 'per_user', 'oauth'] as const

const text = z.string().min(1, 'expected text that is not empty')
const clientAuth = z.enum(['basic', 'post']).optional()

const tokenEndpoint = {
  token_url: httpUrl,
  client_id: text,
  client_secret: text,
  client_auth: clientAuth,
  scopes: scopes.optional(),
  audience: text.optional(),
  resource: text.optional(),
}

const oauthSchema = z
  .strictObject({
    client_id: text.optional(),
    client_secret: text.optional(),
    client_auth: clientAuth,
    scopes: scopes.optional(),
    discovery_origins: z.array(origin).optional(),
    omit_resource: flag.optional(),
  })
  .refine((it) => it.client_id || !it.client_secret, {
    path: ['client_id'],
    error: 'missing; a client_secret needs it',
  })

/** An upstream's `auth`. */
export function authSchema(path: z.ZodType<string>): z.ZodType<AuthSettings> {
  return z
    .strictObject({
      client_credentials: z.strictObject(tokenEndpoint).optional(),
      token_exchange: z
        .strictObject({ ...tokenEndpoint, mode: z.enum(['rfc8693', 'on_behalf_of']).default('rfc8693') })
        .optional(),
      per_user: section(z.strictObject({})).optional(),
      oauth: section(oauthSchema).optional(),
      ca_file: certificates(path).optional(),
    })
    .refine((auth) => KINDS.filter((kind) => auth[kind]).length === 1, `expected exactly one of ${KINDS.join(', ')}`)
    .transform(({ ca_file, ...kinds }) => ({ ...kinds, ca: ca_file }))
}

/** Reports the ways in which an upstream's keys could send a call under a credential that was not meant. */
export function checkAuth(
  upstream: Pick<UpstreamSettings, 'auth' | 'command' | 'env' | 'headers'>,
  problem: (message: string, ...at: string[]) => void,
): void {
  const { auth, command, headers } = upstream
  const inEnv = callerVariables(upstream).includes('credential')
  if (auth && headers?.authorization) problem('auth sets this header; remove one of them', 'headers', 'authorization')
  if (command && auth?.oauth) problem("MCP's authorization flow is for HTTP servers; use per_user", 'auth', 'oauth')
  else if (command && auth && !inEnv)
    problem(`a process gets it only as \${caller.credential} in its env; add that`, 'auth')
  if (inEnv && !auth) problem(`\${caller.credential} needs auth, such as auth: { per_user: {} }`, 'env')
}

/** What a call to a `read` tool sends. Only a header that plainly is no credential, such as a toolset's name, stays. */
export function withoutCredentials(
  headers: Record<string, string> = {},
  forReading: Record<string, string>,
): Record<string, string> {
  const plain = Object.entries(headers).filter(([name, value]) => !mayBeCredential(name, value))
  return { ...Object.fromEntries(plain), ...forReading }
}

/** The top-level `credentials`. */
export function credentialsSchema(path: z.ZodType<string>) {
  const key = z.string().min(32, 'expected 32 random characters or more, as from `openssl rand -base64 32`')
  return z.strictObject({ keys: z.array(key).optional(), state_dir: path.optional() })
}
