import { isDeepStrictEqual } from 'node:util'
import type { Config } from '../config/schema.ts'
import { Credentials, type CredentialsParts } from '../credentials/credentials.ts'
import { type OwnStore, openOwnStore } from '../credentials/own-store.ts'
import { Sealer } from '../credentials/sealer.ts'
import { Vault } from '../credentials/vault.ts'
import { messageOf } from '../model/errors.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import type { Store } from '../store/store.ts'
import type { SigningKey } from '../token/keys.ts'

interface Parts {
  store: Store
  signingKeys: [SigningKey, ...SigningKey[]]
  clock: Clock
  log: Logger
}

/** What every snapshot's credentials share: their store, and the work that a shutdown must wait for. */
export class CredentialKeeper {
  readonly #parts: Parts
  /** The store and key of `credentials.state_dir`, which take the place of the gateway's. */
  readonly #own: OwnStore | undefined
  readonly #renewing: CredentialsParts['renewing'] = new Map()
  #keys: string[] | undefined
  #resealing: Promise<void> = Promise.resolve()

  static async open(folder: string | undefined, parts: Parts): Promise<CredentialKeeper> {
    return new CredentialKeeper(parts, folder ? await openOwnStore(folder, parts.clock) : undefined)
  }

  private constructor(parts: Parts, own?: OwnStore) {
    this.#parts = parts
    this.#own = own
  }

  credentials({ credentials, upstreams }: Pick<Config, 'credentials' | 'upstreams'>): Credentials {
    const { store, signingKeys, clock, log } = this.#parts
    const keys = credentials?.keys ?? []
    // The signing keys come last, so that what was stored before there were any `keys` still opens.
    const sealer = new Sealer([...keys, ...(this.#own ? [this.#own.key] : signingKeys)], 'credentials')
    const vault = new Vault(this.#own?.store ?? store, sealer, clock)
    if (!isDeepStrictEqual(keys, this.#keys)) this.#resealing = this.#resealing.then(() => reseal(vault, log))
    this.#keys = keys
    return new Credentials({ vault, upstreams, signingKey: signingKeys[0], renewing: this.#renewing, clock, log })
  }

  /** A refresh token that has been sent is spent, so its answer has to be stored before the store closes. */
  async close(): Promise<void> {
    await Promise.allSettled([...this.#renewing.values(), this.#resealing])
    await this.#own?.store.close()
  }
}

async function reseal(vault: Vault, log: Logger): Promise<void> {
  try {
    const { resealed, unreadable } = await vault.reseal()
    if (resealed > 0) log.info({ credentials: resealed }, 'encrypted stored credentials under the first key')
    if (unreadable > 0)
      log.warn(
        { credentials: unreadable },
        'no key opens some stored credentials; put the old key back, or have their users connect again',
      )
  } catch (error) {
    log.warn({ error: messageOf(error) }, 'could not encrypt stored credentials under the first key')
  }
}
