// Chooses the credential for a call, and renews it in time. A gateway loads this only if an upstream needs it.
import { LRUCache } from 'lru-cache'
import { type Caller, userKeyOf } from '../caller/caller.ts'
import { messageOf } from '../model/errors.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import type { SigningKey } from '../token/keys.ts'
import { CALLER_VARIABLE, type Credential, isPersonal } from '../upstream/credential.ts'
import type { UpstreamSettings } from '../upstream/transport.ts'
import { ASSERTION_SECONDS, signAssertion } from './assertion.ts'
import { OAuthFailure } from './oauth-client.ts'
import { GATEWAY_OWNER, slotOf, spaceOf, subjectSlot } from './slots.ts'
import { clientOf, exchangedToken, ownToken, refreshedToken } from './tokens.ts'
import type { Slot, Stored, Vault } from './vault.ts'

export interface Target {
  name: string
  settings: UpstreamSettings
}

/** There is no usable credential. With a `cause` that is a fault, which connecting again would not mend. */
export class Missing {
  readonly cause: string | undefined
  /** The user had stored one, and its time is over. */
  readonly expired: boolean

  constructor(cause?: string, expired = false) {
    this.cause = cause
    this.expired = expired
  }
}

/** A credential as lists show it. Times are in seconds. */
export interface Connected {
  /** Names the user on the admin routes. */
  id: string
  issuer: string
  user: string
  upstream: string
  kind: string
  connected_at: number
  /** Absent if it has no end, or is refreshed. */
  expires_at?: number
  /** False once the upstream has been removed, or names another server. */
  current: boolean
}

/** Whether a call could use it at `now`, in milliseconds. */
export function isUsable({ current, expires_at = Infinity }: Connected, now: number): boolean {
  return current && now < expires_at * 1000
}

export interface CredentialsParts {
  vault: Vault
  upstreams: Record<string, UpstreamSettings>
  signingKey: SigningKey
  /** The renewals in flight, by slot. Every snapshot shares them, so that a shutdown can wait for them all. */
  renewing: Map<string, Promise<Stored | undefined>>
  clock: Clock
  log: Logger
}

/** How long calls share one failure, and so spare a provider that is down. */
const FAILURE_MS = 1000
/** An upstream that refuses a fresh token too would otherwise cost a renewal on every call. */
const REFUSAL_MS = 10_000

export class Credentials {
  readonly vault: Vault
  readonly #parts: CredentialsParts
  readonly #failures = new LRUCache<string, { failure: OAuthFailure; at: number }>({ max: 10_000 })
  readonly #assertions = new WeakMap<Caller, Map<string, { jwt: string; until: number }>>()
  readonly #slots = new WeakMap<UpstreamSettings, { field: string; personal: boolean }>()

  constructor(parts: CredentialsParts) {
    this.vault = parts.vault
    this.#parts = parts
  }

  /** Undefined unless the gateway has a token of its own for the upstream. The function throws if it can get none. */
  forHealth(target: Target): (() => Promise<Credential>) | undefined {
    if (!target.settings.auth?.client_credentials) return undefined
    return async () => {
      const found = await this.forCall(target)
      if (found instanceof Missing) throw new Error(`has no credential: ${found.cause}`)
      return found
    }
  }

  /** Throws only if the store fails. */
  async forCall(target: Target, caller?: Caller): Promise<Credential | Missing> {
    if (!target.settings.auth) return this.#credential(target, caller, undefined)
    return this.#usable(target, caller, await this.vault.read(this.#slot(target, caller)), false)
  }

  /** As `forCall`, but returns undefined in place of the reason why there is no credential. */
  async ifUsable(target: Target, caller: Caller): Promise<Credential | undefined> {
    const found = await this.forCall(target, caller)
    return found instanceof Missing ? undefined : found
  }

  /** Makes a credential of a token that was given to a command. It is never stored or renewed. */
  async withToken(target: Target, caller: Caller, token: string): Promise<Credential> {
    return { ...(await this.#credential(target, caller, { token })), renew: undefined }
  }

  /** Keeps a provider's token for as long as it lasts, since the agents of its run will show only delegation tokens. */
  async keepSubject({ principal, token, runId }: Caller): Promise<void> {
    if (!principal.signedByProvider || !Object.values(this.#parts.upstreams).some((it) => it.auth?.token_exchange))
      return
    const expiresAt = principal.expiresAt * 1000
    const kept = await this.vault.read(subjectSlot(runId))
    if ((kept?.expiresAt ?? 0) < expiresAt)
      await this.vault.write(subjectSlot(runId), { token, expiresAt }, Math.min(expiresAt, 9e12))
  }

  /** Stores what a user has given or been granted, in place of any earlier credential. */
  connect(
    { issuer, user }: { issuer: string; user: string },
    { name, settings }: Target,
    stored: Stored,
  ): Promise<void> {
    const kind = settings.auth?.oauth ? 'oauth' : 'per_user'
    const about = { issuer, user, upstream: name, kind, connectedAt: this.#parts.clock() } as const
    return this.vault.write(slotOf(userKeyOf({ issuer, user }), name, settings), { ...stored, about })
  }

  /** Lists the credentials of the user whose `userKey` is given, or else everyone's. */
  async list(owner?: string): Promise<Connected[]> {
    const seconds = (ms: number): number => Math.floor(ms / 1000)
    return (await this.vault.list(owner && spaceOf(owner))).flatMap(({ slot, value: { about, expiresAt, oauth } }) => {
      if (!about) return []
      const { connectedAt, ...rest } = about
      const expires_at = expiresAt === undefined || oauth?.refreshToken ? undefined : seconds(expiresAt)
      const settings = this.#parts.upstreams[about.upstream]
      const current = settings !== undefined && slotOf('', about.upstream, settings).field === slot.field
      return {
        id: slot.space.slice(spaceOf('').length),
        ...rest,
        connected_at: seconds(connectedAt),
        expires_at,
        current,
      }
    })
  }

  /** Removes all that a user has for an upstream, and asks the authorization server to revoke it. False if there was none. */
  async disconnect(owner: string, upstream: string): Promise<boolean> {
    const found = (await this.vault.list(spaceOf(owner))).filter(({ slot }) => slot.field.startsWith(`${upstream} `))
    for (const { slot, value } of found) {
      await this.vault.write(slot, undefined)
      const settings = this.#parts.upstreams[upstream]
      // Only the client that a token was given to may revoke it, and the configuration may name another by now.
      if (!settings || !value.oauth || !(value.oauth.client || slotOf(owner, upstream, settings).field === slot.field))
        continue
      await clientOf(settings, value.oauth)
        .revoke(value.oauth.refreshToken ?? value.token)
        .catch((error: unknown) =>
          this.#parts.log.warn({ upstream, error: messageOf(error) }, 'could not revoke a credential'),
        )
    }
    return found.length > 0
  }

  /** `refused` says that the upstream has just answered 401 to `stored`. */
  async #usable(
    target: Target,
    caller: Caller | undefined,
    stored: Stored | undefined,
    refused: boolean,
  ): Promise<Credential | Missing> {
    const { clock } = this.#parts
    const lasts = (it: Stored | undefined): it is Stored => it !== undefined && clock() < (it.expiresAt ?? Infinity)
    const { per_user, oauth } = target.settings.auth ?? {}
    if (lasts(stored) && !refused) {
      // No call waits for a renewal while the old token still works.
      if (clock() >= (stored.renewAt ?? Infinity)) this.#renew(target, caller, stored, false).catch(() => {})
      return this.#credential(target, caller, stored)
    }
    if (per_user || (oauth && !stored)) return new Missing(undefined, stored !== undefined && !refused)
    if (refused && clock() - (stored?.replacedAt ?? 0) < REFUSAL_MS)
      return new Missing('the upstream refuses a fresh token too (HTTP 401)')
    try {
      const renewed = await this.#renew(target, caller, stored, refused)
      return renewed ? this.#credential(target, caller, renewed) : new Missing()
    } catch (error) {
      if (error instanceof OAuthFailure) return new Missing(error.message)
      throw error
    }
  }

  /** The calls of this gateway share one attempt, and the vault lets one gateway make it. */
  #renew(
    target: Target,
    caller: Caller | undefined,
    seen: Stored | undefined,
    refused: boolean,
  ): Promise<Stored | undefined> {
    const { renewing, clock, log } = this.#parts
    const slot = this.#slot(target, caller)
    const key = `${slot.space} ${slot.field}`
    const failed = this.#failures.get(key)
    if (failed && Math.abs(clock() - failed.at) < FAILURE_MS) return Promise.reject(failed.failure)
    const begin = async (): Promise<Stored | undefined> => {
      try {
        const renewed = await this.vault.replace(slot, seen, async () => {
          const next = await this.#fetch(target, caller, seen, refused)
          return next && refused ? { ...next, replacedAt: clock() } : next
        })
        this.#failures.delete(key)
        return renewed
      } catch (error) {
        if (messageOf(error) !== failed?.failure.message)
          log.warn({ upstream: target.name, error: messageOf(error) }, 'could not renew a credential')
        if (error instanceof OAuthFailure) this.#failures.set(key, { failure: error, at: clock() })
        throw error
      } finally {
        renewing.delete(key)
      }
    }
    const attempt = renewing.get(key) ?? begin()
    renewing.set(key, attempt)
    return attempt
  }

  async #fetch(
    { settings }: Target,
    caller: Caller | undefined,
    seen: Stored | undefined,
    refused: boolean,
  ): Promise<Stored | undefined> {
    const { client_credentials, token_exchange } = settings.auth ?? {}
    const now = this.#parts.clock()
    if (client_credentials) return ownToken(settings, client_credentials, now)
    if (!token_exchange) return seen && refreshedToken(settings, seen, now, refused)
    const subject = caller?.principal.signedByProvider
      ? caller.token
      : caller && (await this.vault.read(subjectSlot(caller.runId)))?.token
    if (!subject)
      throw new OAuthFailure(
        "it is exchanged for the user's access token, and this run was started without one; start or renew it with POST /v1/runs",
      )
    return exchangedToken(settings, token_exchange, subject, now)
  }

  async #credential(target: Target, caller: Caller | undefined, stored: Stored | undefined): Promise<Credential> {
    const { settings } = target
    const { token: secret, expiresAt, about } = stored ?? {}
    const credential: Credential = {
      owner: this.#place(target).personal ? caller?.userKey : undefined,
      since: about?.connectedAt,
      secret,
      keepUntil: about ? undefined : expiresAt,
    }
    if (settings.command) {
      const values: Record<string, string | undefined> = { user: caller?.principal.user, credential: secret }
      const fill = (text: string): string => text.replace(CALLER_VARIABLE, (_, name: string) => values[name] ?? '')
      credential.env = Object.fromEntries(
        Object.entries(settings.env ?? {}).map(([name, value]) => [name, fill(value)]),
      )
      return credential
    }
    credential.headers = { ...settings.headers, ...(secret && { authorization: `Bearer ${secret}` }) }
    if (settings.assert_identity && caller) credential.headers['remit-identity'] = await this.#assertion(target, caller)
    if (stored) {
      credential.renew = async () => {
        const next = await this.#usable(target, caller, stored, true)
        return next instanceof Missing
          ? `refused the credential (HTTP 401)${next.cause ? `: ${next.cause}` : ''}`
          : next
      }
    }
    return credential
  }

  /** An assertion is reused for half of its life, since signing would otherwise be most of a call's cost. */
  async #assertion({ name, settings }: Target, caller: Caller): Promise<string> {
    const { clock, signingKey } = this.#parts
    const known = this.#assertions.get(caller) ?? new Map<string, { jwt: string; until: number }>()
    const cached = known.get(name)
    if (cached && clock() < cached.until) return cached.jwt
    const { origin, pathname } = new URL(settings.url ?? '')
    const jwt = await signAssertion(caller.principal, [origin + pathname, name], signingKey, clock())
    this.#assertions.set(caller, known.set(name, { jwt, until: clock() + ASSERTION_SECONDS * 500 }))
    return jwt
  }

  #slot(target: Target, caller: Caller | undefined): Slot {
    const owner = target.settings.auth?.client_credentials ? GATEWAY_OWNER : caller?.userKey
    if (!owner) throw new Error("A user's credential was asked for with no caller")
    return { space: spaceOf(owner), field: this.#place(target).field }
  }

  #place({ name, settings }: Target): { field: string; personal: boolean } {
    const place = this.#slots.get(settings) ?? {
      field: slotOf('', name, settings).field,
      personal: isPersonal(settings),
    }
    this.#slots.set(settings, place)
    return place
  }
}
