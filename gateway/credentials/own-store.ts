import { generatedSigningKey, statePath } from '../config/state-dir.ts'
import type { Clock } from '../model/runtime.ts'
import type { Store } from '../store/store.ts'
import type { SigningKey } from '../token/keys.ts'

export interface OwnStore {
  store: Store
  key: SigningKey
}

export const OWN_STORE_FILE = 'credentials.db'
const MAX_BYTES = 64 * 1024 * 1024

/** A store and key for credentials alone, which the gateways of all of a person's projects share. */
export async function openOwnStore(folder: string, clock: Clock): Promise<OwnStore> {
  const { openSqlite } = await import('../store/sqlite.ts')
  const key = generatedSigningKey(folder)
  return { key, store: await openSqlite({ path: statePath(folder, OWN_STORE_FILE), maxBytes: MAX_BYTES, clock }) }
}
