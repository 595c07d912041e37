// The servers that the person at this machine has connected with `remit login`, for all of their projects.
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { userKeyOf } from '../../caller/caller.ts'
import { OWN_STORE_FILE, openOwnStore } from '../../credentials/own-store.ts'
import { slotOf } from '../../credentials/slots.ts'
import type { UpstreamSettings } from '../../upstream/transport.ts'
import { loginName, loginsFolder, OWN_ISSUER } from './state.ts'

export function localUser(): { issuer: string; user: string } {
  return { issuer: OWN_ISSUER, user: loginName() }
}

export async function hasLogin(name: string, settings: UpstreamSettings): Promise<boolean> {
  if (!existsSync(join(loginsFolder(), OWN_STORE_FILE))) return false
  const { space, field } = slotOf(userKeyOf(localUser()), name, settings)
  const { store } = await openOwnStore(loginsFolder(), Date.now)
  const [sealed] = await store.read(space, [field]).finally(() => store.close())
  return sealed !== undefined
}
