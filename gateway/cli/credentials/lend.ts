import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { Caller } from '../../caller/caller.ts'
import { OWN_STORE_FILE } from '../../credentials/own-store.ts'
import { localUser } from '../../hosts/setup/logins.ts'
import { loginsFolder } from '../../hosts/setup/state.ts'
import type { Chain } from '../../model/chain.ts'
import { CredentialKeeper } from '../../runtime/credential-keeper.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'

/**
 * Lets a command such as `remit tools --pin` list an upstream that takes only its users' credentials. It uses one that
 * is named for that upstream in the environment, or else the one from `remit login`.
 * Returns the function that closes their store.
 */
export async function lendCredentials(now: Snapshot): Promise<() => Promise<void>> {
  const keeper = await CredentialKeeper.open(
    existsSync(join(loginsFolder(), OWN_STORE_FILE)) ? loginsFolder() : undefined,
    now,
  )
  const credentials = keeper.credentials({ upstreams: now.config.upstreams })
  const chain: Chain = [{ agent: 'main', exp: 0 }]
  const caller = new Caller(
    { ...localUser(), run: 'command', chain, host: false, expiresAt: 0, signedByGateway: false },
    now.masker,
  )
  for (const upstream of now.upstreams.values()) {
    const { name, settings, connection } = upstream
    if (!upstream.needsCredential || connection.ownCredential) continue
    const variable = `REMIT_CREDENTIAL_${name.replace(/\W/g, '_').toUpperCase()}`
    connection.ownCredential = async () => {
      const token = process.env[variable]?.trim()
      const found = await (token
        ? credentials.withToken(upstream, caller, token)
        : credentials.ifUsable(upstream, caller))
      if (found) return found
      const login = settings.auth?.oauth ? `run \`remit login ${name}\`, or ` : ''
      throw new Error(`takes only a user's credential (${login}put yours in ${variable})`)
    }
  }
  return () => keeper.close()
}
