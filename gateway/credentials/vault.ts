// Credentials at rest. Each user has one space of the store, and each credential is one encrypted field in it.
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import type { Clock } from '../model/runtime.ts'
import type { Store } from '../store/store.ts'
import { type AuthorizationServer, type ClientSettings, OAUTH_TIMEOUT_MS, OAuthFailure } from './oauth-client.ts'
import type { Sealer } from './sealer.ts'

/** Where one credential is kept. It is sealed to this place, and opens nowhere else. */
export interface Slot {
  space: string
  field: string
}

/** Times are in milliseconds. */
export interface Stored {
  token: string
  expiresAt?: number
  /** From then on, a call also starts to renew it. */
  renewAt?: number
  /** When it replaced a token that the upstream had refused. */
  replacedAt?: number
  /** Present if a user connected or stored it, which is what lists show. */
  about?: { issuer: string; user: string; upstream: string; kind: 'per_user' | 'oauth'; connectedAt: number }
  /** All that refreshing and revoking need. The client is absent where the configuration names it. */
  oauth?: { server: AuthorizationServer; client?: ClientSettings; resource?: string; refreshToken?: string }
}

export const CREDENTIAL_SPACE = 'credential:'
const LOCK = 'lock:'
/** A space is dropped this long after its last write. */
const KEEP_MS = 366 * 86_400_000
/**
 * Far longer than a token request may take. A gateway that took over from one that was only slow would send the
 * same refresh token again, and the provider would then revoke its whole family.
 */
const LOCK_MS = 2 * OAUTH_TIMEOUT_MS
const POLL_MS = 40
const SAVE_ATTEMPTS = 20

export class Vault {
  readonly #store: Store
  readonly #sealer: Sealer
  readonly #clock: Clock
  /** Every call reads the store, so that a disconnection binds at once. This saves only the decryption. */
  readonly #opened = new LRUCache<string, { sealed: string; value: Stored }>({ max: 10_000 })

  constructor(store: Store, sealer: Sealer, clock: Clock) {
    this.#store = store
    this.#sealer = sealer
    this.#clock = clock
  }

  async read(slot: Slot): Promise<Stored | undefined> {
    const [sealed] = await this.#store.read(slot.space, [slot.field])
    return this.#open(slot, sealed)
  }

  /** Writing undefined removes the credential. */
  async write(slot: Slot, value: Stored | undefined, keepUntil?: number): Promise<void> {
    await this.#commit(slot.space, [], [[slot.field, this.#seal(slot, value)]], keepUntil)
  }

  /** Lists the credentials that can be decrypted, in one user's space or in everyone's. */
  async list(space?: string): Promise<{ slot: Slot; value: Stored }[]> {
    const found = []
    for await (const { slot, sealed } of this.#fields(space)) {
      const value = this.#open(slot, sealed)
      if (value) found.push({ slot, value })
    }
    return found
  }

  /**
   * Replaces `seen` with what `renew` makes of it, once, however many gateways ask. Whoever comes second waits for the
   * lock, finds that the credential has changed, and takes that one.
   */
  async replace(
    slot: Slot,
    seen: Stored | undefined,
    renew: () => Promise<Stored | undefined>,
  ): Promise<Stored | undefined> {
    const { space, field } = slot
    const lockField = LOCK + field
    for (
      const deadline = performance.now() + LOCK_MS + OAUTH_TIMEOUT_MS;
      performance.now() < deadline;
      await sleep(POLL_MS)
    ) {
      const [sealed, lock] = await this.#store.read(space, [field, lockField])
      const current = this.#open(slot, sealed)
      if (JSON.stringify(current) !== JSON.stringify(seen)) return current
      if (Number.parseInt(lock ?? '0', 10) > this.#clock()) continue
      const mine = `${this.#clock() + LOCK_MS} ${randomUUID()}`
      if (
        !(await this.#commit(
          space,
          [
            [field, sealed],
            [lockField, lock],
          ],
          [[lockField, mine]],
        ))
      )
        continue
      try {
        const next = await renew()
        // If the user has disconnected or connected again meanwhile, that stands.
        return (await this.#save(slot, sealed, this.#seal(slot, next))) ? next : await this.read(slot)
      } finally {
        await this.#commit(space, [[lockField, mine]], [[lockField, undefined]]).catch(() => {})
      }
    }
    throw new OAuthFailure('another gateway is renewing it, and has not finished')
  }

  /** Seals under the first key all that is under an older one, which can then be removed. */
  async reseal(): Promise<{ resealed: number; unreadable: number }> {
    const counts = { resealed: 0, unreadable: 0 }
    for await (const { slot, sealed } of this.#fields()) {
      const opened = this.#sealer.open<Stored>(sealed, placeOf(slot))
      if (!opened) counts.unreadable++
      if (!opened?.stale) continue
      // A credential that is locked is about to be written anyway, and its holder expects to find it unchanged.
      const unchanged: Entries = [
        [slot.field, sealed],
        [LOCK + slot.field, undefined],
      ]
      if (await this.#commit(slot.space, unchanged, [[slot.field, this.#seal(slot, opened.value)]])) counts.resealed++
    }
    return counts
  }

  /** The old refresh token is spent by now, so a fault of the store must not lose the new one lightly. */
  async #save({ space, field }: Slot, was: string | undefined, next: string | undefined): Promise<boolean> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#commit(space, [[field, was]], [[field, next]], undefined, true)
      } catch (error) {
        if (attempt === SAVE_ATTEMPTS) throw error
        await sleep(250)
      }
    }
  }

  async *#fields(only?: string): AsyncIterable<{ slot: Slot; sealed: string }> {
    for (const space of only ? [only] : await this.#store.spaces(CREDENTIAL_SPACE)) {
      for (const [field, sealed] of await this.#store.readAll(space))
        if (!field.startsWith(LOCK)) yield { slot: { space, field }, sealed }
    }
  }

  #open(slot: Slot, sealed: string | undefined): Stored | undefined {
    const place = placeOf(slot)
    const known = this.#opened.get(place)
    if (known && known.sealed === sealed) return known.value
    const value = sealed && this.#sealer.open<Stored>(sealed, place)?.value
    this.#opened.set(place, value ? { sealed, value } : undefined)
    return value || undefined
  }

  #seal(slot: Slot, value: Stored | undefined): string | undefined {
    return value && this.#sealer.seal(value, placeOf(slot))
  }

  #commit(
    space: string,
    expect: Entries,
    set: Entries,
    keepUntil = this.#clock() + KEEP_MS,
    essential = false,
  ): Promise<boolean> {
    const removes = set.every(([, value]) => value === undefined)
    return this.#store.commit(space, {
      expect: new Map(expect),
      set: new Map(set),
      add: [],
      keepUntil,
      essential: essential || removes,
    })
  }
}

type Entries = [field: string, value: string | undefined][]

function placeOf({ space, field }: Slot): string {
  return `${space} ${field}`
}
