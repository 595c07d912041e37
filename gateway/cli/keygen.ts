import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import type { JWK } from 'jose'
import writeFileAtomic from 'write-file-atomic'
import { parseKeySet } from '../caller/key-set.ts'
import { readTextFile } from '../config/text-file.ts'
import { codeOf, messageOf, RemitError } from '../model/errors.ts'
import { ALGORITHMS, type Algorithm } from '../token/claims.ts'
import { generateKey, importSigningKey } from '../token/keys.ts'
import type { JsonOptions } from './options.ts'
import { print, printJson } from './output.ts'
import { usage } from './wording.ts'

interface KeygenOptions extends JsonOptions {
  out: string
  jwks?: string
  alg: string
}

export function keygen({ out, jwks, alg: name, json }: KeygenOptions): void {
  const alg = ALGORITHMS.find((it) => it.toLowerCase() === name.toLowerCase())
  if (!alg) throw usage(`--alg: expected ${ALGORITHMS.join(', ')}`)
  const publicJwk = writeKey(out, jwks, alg)
  if (json) printJson({ key_file: out, jwks_file: jwks, jwks: { keys: [publicJwk] } })
  else if (jwks) print(`Wrote the private key to ${out}, and added key ${publicJwk.kid} to ${jwks}.`)
  else print(`Wrote the private key to ${out}. Its public half, for a JWKS:\n${JSON.stringify({ keys: [publicJwk] })}`)
}

/** Never overwrites a private key. Returns the public half. */
export function writeKey(file: string, jwksFile: string | undefined, alg?: Algorithm): JWK {
  const set = jwksFile && existsSync(jwksFile) ? readJwks(jwksFile) : { keys: [] }
  const jwk = generateKey(alg)
  const { publicJwk } = importSigningKey(jwk)
  try {
    for (const path of [file, jwksFile]) if (path) mkdirSync(dirname(path), { recursive: true })
    writeFileSync(file, `${JSON.stringify(jwk, null, 2)}\n`, { mode: 0o600, flag: 'wx' })
    if (!jwksFile) return publicJwk
    // The JWKS is replaced in one step, because a running gateway may read it at any moment.
    writeFileAtomic.sync(jwksFile, `${JSON.stringify({ ...set, keys: [...set.keys, publicJwk] }, null, 2)}\n`)
    return publicJwk
  } catch (error) {
    const exists = `${file} exists, and a key is never overwritten. Name another file with --out.`
    throw usage(codeOf(error) === 'EEXIST' ? exists : `Cannot write the key: ${messageOf(error)}`)
  }
}

function readJwks(file: string): { keys: JWK[] } {
  const text = readTextFile(file)
  try {
    parseKeySet(text)
  } catch (error) {
    throw new RemitError('invalid-key', `${file}: ${messageOf(error)}`)
  }
  const set = JSON.parse(text)
  return set.kty ? { keys: [set] } : set
}
