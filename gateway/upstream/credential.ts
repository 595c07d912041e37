// A credential that is worked out for a call, unlike the fixed `headers` and `env` of the configuration.
import type { Exchange, Handle, Receiver, Transport, UpstreamSettings } from './transport.ts'

/** The gateway's client at a token endpoint. */
export interface TokenEndpointSettings {
  token_url: string
  client_id: string
  client_secret: string
  client_auth?: 'basic' | 'post'
  scopes?: string[]
  audience?: string
  resource?: string
}

export interface OAuthSettings {
  /** A client that was registered beforehand. Without one, the gateway registers itself. */
  client_id?: string
  client_secret?: string
  client_auth?: 'basic' | 'post'
  scopes?: string[]
  /** Origins beside the upstream's own and the identity providers' to which discovery may lead. */
  discovery_origins?: string[]
  /** Entra refuses the `resource` parameter that MCP demands. */
  omit_resource?: boolean
}

/** It has exactly one of the four kinds. */
export interface AuthSettings {
  client_credentials?: TokenEndpointSettings
  token_exchange?: TokenEndpointSettings & { mode: 'rfc8693' | 'on_behalf_of' }
  per_user?: Record<string, never>
  oauth?: OAuthSettings
  /** PEM certificates that are trusted for the authorization server. */
  ca?: string
}

export interface Credential {
  /** Names the user, unless the credential is the gateway's own. What one owner is shown or suffers is theirs alone. */
  owner?: string
  /** When they connected. Under an earlier connection they may have had another account. */
  since?: number
  /** These two include the upstream's fixed `headers` and `env`. */
  headers?: Record<string, string>
  env?: Record<string, string>
  /** The token in those, which is taken out of whatever comes back. */
  secret?: string
  /** A process that was started with it may go on until then, in milliseconds, after it has been renewed. */
  keepUntil?: number
  /** After HTTP 401: another credential, or why there is none, in words that follow the upstream's name. */
  renew?(): Promise<Credential | string>
}

export const BEARER_TOKEN = /^[!-~]{1,16384}$/
/** Begins the id of a session that the gateway opened by itself, for a user who had no credential yet. */
export const WAITING_SESSION = 'remit-waiting~'
export const CALLER_VARIABLE = /\$\{caller\.(user|credential)\}/g
/** A shorter secret would match ordinary text too often to be masked wherever it appears. */
export const MIN_SECRET_LENGTH = 8

export function isWaiting(session: string | undefined): boolean {
  return session?.startsWith(WAITING_SESSION) === true
}

export function callerVariables({ env = {} }: Pick<UpstreamSettings, 'env'>): string[] {
  return Object.values(env).flatMap((value) => [...value.matchAll(CALLER_VARIABLE)].map(([, name]) => name ?? ''))
}

/** Whether a call needs more than the fixed `headers` and `env`. */
export function needsCredential(settings: UpstreamSettings): boolean {
  return settings.auth !== undefined || isPersonal(settings)
}

/** Whether the upstream can tell one user from another. */
export function isPersonal(settings: UpstreamSettings): boolean {
  const { auth, assert_identity } = settings
  return !!assert_identity || (!!auth && !auth.client_credentials) || callerVariables(settings).includes('user')
}

/** The credential for a call under `read_headers`. It keeps only who is calling from the stronger one, even after a 401. */
export function forReading(credential: Credential | undefined, headers: Record<string, string>): Credential {
  const identity = credential?.headers?.['remit-identity']
  const secret = headers.authorization?.split(' ').at(-1)
  return { owner: credential?.owner, secret, headers: { ...headers, ...(identity && { 'remit-identity': identity }) } }
}

export function withoutSecret(text: string, secret: string | undefined): string {
  if (!secret || secret.length < MIN_SECRET_LENGTH) return text
  // Some JSON writers escape slashes, and a token may be quoted in a URL.
  const forms = new Set([secret, secret.replaceAll('/', '\\/'), encodeURIComponent(secret)])
  return [...forms].reduce((it, form) => it.replaceAll(form, '[masked:secret]'), text)
}

/**
 * Sends a request under a credential, and keeps that out of the answer. HTTP 401 says that the request was not carried
 * out (RFC 9110, 15.5.2), so this is the one case in which it is sent a second time.
 */
export function sendAs(transport: Transport, exchange: Exchange, receiver: Receiver, first: Credential): Handle {
  let aborted = false
  const attempt = (credential: Credential, mayRenew: boolean): Handle => {
    const filter = hiding(credential.secret, receiver)
    const renew = async (why: string): Promise<void> => {
      const next = await credential.renew?.().catch(() => undefined)
      if (aborted) return
      if (typeof next === 'object') current = attempt(next, false)
      else filter.fail(next ?? why, true)
    }
    const fail: Receiver['fail'] = (why, untouched, status) =>
      status === 401 && mayRenew ? void renew(why) : filter.fail(why, untouched)
    return transport.send({ ...exchange, credential }, { ...filter, fail }, credential.headers)
  }
  let current = attempt(first, true)
  return {
    abort(byClient) {
      aborted = true
      current.abort(byClient)
    },
    flow: current.flow && { pause: () => current.flow?.pause(), resume: () => current.flow?.resume() },
  }
}

/** Masks a secret in all that a receiver is given, since a server may quote its request's headers or its environment. */
export function hiding(secret: string | undefined, receiver: Receiver): Receiver {
  const hide = (text: string): string => withoutSecret(text, secret)
  return {
    head: (head) => receiver.head(head),
    event: (event) =>
      receiver.event(
        Object.fromEntries(Object.entries(event).map(([key, it]) => [key, typeof it === 'string' ? hide(it) : it])),
      ),
    end: () => receiver.end(),
    fail: (why, untouched) => receiver.fail(hide(why), untouched),
  }
}
