import { randomBytes, randomUUID } from 'node:crypto'
import { existsSync, linkSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { codeOf, messageOf, RemitError } from '../model/errors.ts'
import { generateKey, type SigningKey } from '../token/keys.ts'
import { readKeyFile } from './key-file.ts'
import { readTextFile } from './text-file.ts'

export const ADMIN_TOKEN_FILE = 'admin-token'
const SIGNING_KEY_FILE = 'gateway.jwk'

/** The path of a file in the state folder, which is made if need be. */
export function statePath(folder: string, name: string): string {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 })
  } catch (error) {
    throw unwritable(folder, error)
  }
  return join(folder, name)
}

export function generatedSigningKey(folder: string): SigningKey {
  return readKeyFile(ensure(folder, SIGNING_KEY_FILE, () => JSON.stringify(generateKey())))
}

export function generatedAdminToken(folder: string): string {
  const path = ensure(folder, ADMIN_TOKEN_FILE, () => randomBytes(32).toString('base64url'))
  const token = readTextFile(path).trim()
  if (!token) throw new RemitError('invalid-config', `${path} is empty. Remove it, and a new admin token will be made.`)
  return token
}

/** Makes the file unless it exists. It is linked into place whole, so gateways that start together agree on it. */
function ensure(folder: string, name: string, make: () => string): string {
  const path = statePath(folder, name)
  if (existsSync(path)) return path
  const draft = `${path}.${randomUUID()}`
  try {
    writeFileSync(draft, `${make()}\n`, { mode: 0o600, flush: true })
    linkSync(draft, path)
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw unwritable(folder, error)
  } finally {
    rmSync(draft, { force: true })
  }
  return path
}

function unwritable(folder: string, error: unknown): RemitError {
  return new RemitError(
    'invalid-config',
    `state_dir: cannot write to ${folder} (${messageOf(error)}). Name a writable folder.`,
  )
}

/** The keys that a gateway on this configuration verifies its own tokens with. It makes none. */
export function existingSigningKeys(config: { signing_keys?: SigningKey[]; state_dir: string }): SigningKey[] {
  const generated = join(config.state_dir, SIGNING_KEY_FILE)
  return config.signing_keys ?? (existsSync(generated) ? [readKeyFile(generated)] : [])
}
