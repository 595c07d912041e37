// What `remit exec` and `remit setup` keep. It lies outside the project, so that neither dirties a checkout.
import { hash } from 'node:crypto'
import { existsSync, statSync } from 'node:fs'
import { homedir, userInfo } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { parseDocument } from 'yaml'
import { generatedSigningKey, statePath } from '../../config/state-dir.ts'
import { readTextFile } from '../../config/text-file.ts'
import type { JsonObject } from '../../json/value.ts'
import type { Duration } from '../../model/duration.ts'
import type { Grant } from '../../model/grant.ts'
import { HOST_ISSUER } from '../../token/claims.ts'
import type { SigningKey } from '../../token/keys.ts'
import { newLink } from '../../token/link.ts'
import { mintToken } from '../../token/mint.ts'
import type { Changes, Installer } from './installer.ts'
import { objectAt, readJsonFile, writeJsonFile } from './json-file.ts'

/** The issuer of the host tokens that these commands sign with a key of their own. */
export const OWN_ISSUER = HOST_ISSUER

export interface Signer {
  issuer: string
  audience: string
  key: SigningKey
}

/** What `remit setup` did. */
export interface Installation {
  /** Where it was run. */
  folder: string
  config: string
  upstreams: string[]
  changes: Changes
}

/** As Claude Code counts projects: the repository's main checkout, even from a linked worktree, else the working folder. */
export function projectRoot(): string {
  for (let dir = process.cwd(); dirname(dir) !== dir; dir = dirname(dir)) {
    const git = statSync(join(dir, '.git'), { throwIfNoEntry: false })
    if (!git) continue
    const link = git.isFile() && /^gitdir: (.+)$/m.exec(readTextFile(join(dir, '.git')))?.[1]
    return (link && /^(.+?)(\/\.git)?\/worktrees\/[^/]+$/.exec(resolve(dir, link.trim()))?.[1]) || dir
  }
  return process.cwd()
}

export function stateFolder(scope: Installer['scope'] = 'project'): string {
  const base = join(process.env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'remit')
  if (scope === 'user') return join(base, 'user')
  const root = projectRoot()
  return join(
    base,
    `${basename(root)
      .replace(/[^\w.-]/g, '_')
      .slice(0, 40)}-${hash('sha256', root).slice(0, 8)}`,
  )
}

/** Where `remit login` keeps credentials. */
export function loginsFolder(): string {
  return join(stateFolder('user'), 'logins')
}

export function setupFolder(host: Installer): string {
  return join(stateFolder(host.scope), host.name)
}

export function installationFile(host: Installer): string {
  return join(setupFolder(host), 'setup.json')
}

export function connectionFileOf(host: Installer): string {
  return join(setupFolder(host), 'connection.json')
}

export function readInstallation(host: Installer): Installation | undefined {
  const file = installationFile(host)
  return existsSync(file) ? (readJsonFile(file) as unknown as Installation) : undefined
}

/** A configuration's upstreams as they are written, with nothing expanded. */
export function upstreamsIn(config: string): JsonObject {
  return objectAt(parseDocument(readTextFile(config)).toJS(), 'upstreams')
}

/** A key kept in `folder`, and the entry of `issuers` that trusts it. */
export function ownIssuer(folder: string): { key: SigningKey; entry: { issuer: string; jwks_file: string } } {
  const key = generatedSigningKey(join(folder, 'issuer'))
  const jwks_file = statePath(join(folder, 'issuer'), 'jwks.json')
  writeJsonFile(jwks_file, { keys: [key.publicJwk] })
  return { key, entry: { issuer: OWN_ISSUER, jwks_file } }
}

/** With no `access` stated, the host may do all that it could without Remit. */
export function mintHostToken(
  { issuer, audience, key }: Signer,
  grant: Grant | undefined,
  ttl: Duration,
): Promise<string> {
  const link = newLink({ grant: { access: 'destructive', ...grant }, ttl }, Date.now())
  const claims = { iss: issuer, aud: audience, sub: loginName(), iat: Math.floor(Date.now() / 1000), exp: link.exp }
  return mintToken({ ...claims, remit: { v: 1, host: true, chain: [link] } }, key)
}

export function loginName(): string {
  try {
    return userInfo().username
  } catch {
    return process.env.USER || 'user'
  }
}
