import { CALLER_VARIABLE, MIN_SECRET_LENGTH } from '../upstream/credential.ts'
import type { Config } from './schema.ts'

const NAMES_A_SECRET = /auth|token|secret|pass|key|cred|cookie|session|signature|dsn|(^|[-_])pat($|[-_])/i
/** Mixed letters and digits with no spaces or slashes, as generated secrets are, and paths and versions are not. */
const LOOKS_RANDOM = /^(?=.*\d)(?=.*[a-z])[\w+=.~-]{16,}$/i

/** The credentials in a configuration, which the logs must never show. */
export function credentialsOf({
  upstreams,
  store,
  approvals,
  admin,
  credentials,
  identity_providers = [],
  decision_log,
  policy,
}: Pick<Config, 'upstreams' | 'store'> & Partial<Config>): string[] {
  const found = Object.values(upstreams).flatMap(
    ({ url, headers = {}, read_headers = {}, env = {}, args = [], auth }) => {
      const query = url ? [...new URL(url).searchParams] : []
      const flags = args.map((arg, i): [string, string] => {
        const [, name, value] = /^(--?[\w-]+)=(.*)$/s.exec(arg) ?? []
        return name && value ? [name, value] : [args[i - 1]?.startsWith('-') ? (args[i - 1] ?? '') : '', arg]
      })
      const fixed = Object.entries(env).filter(([, value]) => !value.match(CALLER_VARIABLE))
      const named = [...Object.entries(headers), ...Object.entries(read_headers), ...fixed, ...query]
      return [
        (auth?.client_credentials ?? auth?.token_exchange ?? auth?.oauth)?.client_secret ?? '',
        ...[...named, ...flags].flatMap(([name, value]) =>
          NAMES_A_SECRET.test(name) ? [withoutScheme(value)] : passwordOf(value),
        ),
        ...named.flatMap(([, value]) => (LOOKS_RANDOM.test(withoutScheme(value)) ? [withoutScheme(value)] : [])),
      ]
    },
  )
  const sent = [decision_log?.upload?.headers, policy?.origin.kind === 'url' ? policy.origin.headers : undefined]
  for (const [name, value] of sent.flatMap((headers) => Object.entries(headers ?? {})))
    if (mayBeCredential(name, value)) found.push(withoutScheme(value))
  // Whoever has the address of a Slack webhook can post to it.
  if (approvals?.webhook?.format === 'slack') found.push(approvals.webhook.url)
  found.push(...(credentials?.keys ?? []), store.sentinel?.password ?? '')
  found.push(...identity_providers.flatMap((it) => it.sign_in?.client_secret ?? []))
  found.push(...(approvals?.webhook?.secret ?? []), admin?.sign_in?.client_secret ?? '')
  return [...new Set([...found, ...passwordOf(store.url ?? '')])].filter((it) => it.length >= MIN_SECRET_LENGTH)
}

export function mayBeCredential(name: string, value: string): boolean {
  return (
    NAMES_A_SECRET.test(name) ||
    LOOKS_RANDOM.test(withoutScheme(value)) ||
    value !== withoutScheme(value) ||
    /\S{32}/.test(value)
  )
}

function withoutScheme(value: string): string {
  return value.replace(/^(bearer|basic|token) +/i, '')
}

function passwordOf(value: string): string[] {
  return URL.canParse(value) ? [new URL(value).password] : []
}
