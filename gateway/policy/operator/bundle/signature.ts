// OPA's bundle signatures: .signatures.json holds one JWT, which lists the hash of every other file.

import { createHash, type KeyObject } from 'node:crypto'
import { posix } from 'node:path'
import { errors, jwtVerify, SignJWT } from 'jose'
import { z } from 'zod'
import { tryParse } from '../../../json/value.ts'
import { decoderFor } from '../../../model/text.ts'
import { refuse } from '../refusal.ts'
import { bundlePath, type Files, unpack } from './archive.ts'
import { canonicalDocument } from './document.ts'
import { readPublicKeys } from './public-keys.ts'

const SIGNATURES = '.signatures.json'

const HASHES = { 'SHA-256': 'sha256', 'SHA-384': 'sha384', 'SHA-512': 'sha512' }
const ALGORITHMS = ['EdDSA', ...['RS', 'PS', 'ES'].flatMap((family) => [256, 384, 512].map((bits) => family + bits))]

const envelopeSchema = z.object({ signatures: z.tuple([z.string()]) })
const claimsSchema = z.object({
  files: z.array(
    z.object({ name: z.string(), hash: z.string(), algorithm: z.enum(['SHA-256', 'SHA-384', 'SHA-512']) }),
  ),
})

export async function sign(files: Files, key: { alg: string; privateKey: KeyObject }): Promise<Files> {
  const listed = [...files].map(([name, bytes]) => ({
    name,
    hash: hashOf(name, bytes, 'sha256'),
    algorithm: 'SHA-256',
  }))
  // `default` is the key id that OPA's own commands assume.
  const token = await new SignJWT({ files: listed })
    .setProtectedHeader({ alg: key.alg, kid: 'default', typ: 'JWT' })
    .sign(key.privateKey)
  return new Map([...files, [SIGNATURES, Buffer.from(JSON.stringify({ signatures: [token] }))]])
}

/** A bundle's files. With a key file, only if one of its keys signed them all. */
export async function openBundle(archive: Uint8Array, publicKeyFile?: string): Promise<Files> {
  const files = await unpack(archive)
  if (publicKeyFile !== undefined) await verify(files, await readPublicKeys(publicKeyFile))
  return files
}

/** Throws unless one of the keys signed exactly these files. */
async function verify(files: Files, keys: KeyObject[]): Promise<void> {
  const envelope = files.get(SIGNATURES)
  if (!envelope) refuse('It is not signed, and public_key_file is set. Sign it: remit policy build --signing-key KEY')
  const token = envelopeSchema.safeParse(tryParse(decoderFor(envelope).decode(envelope))).data?.signatures[0]
  if (token === undefined) refuse(`Expected exactly one signature in its ${SIGNATURES}. Sign it again.`)
  const claims = claimsSchema.safeParse(await verifiedClaims(token, keys)).data
  if (!claims) refuse('Its signature does not list files with SHA-256, SHA-384 or SHA-512 hashes. Sign it again.')

  const unsigned = new Set(files.keys())
  unsigned.delete(SIGNATURES)
  for (const { name, hash, algorithm } of claims.files) {
    const path = bundlePath(name)
    const bytes = files.get(path) ?? tampered(path, 'removed')
    if (hashOf(path, bytes, HASHES[algorithm]) !== hash) tampered(path, 'changed')
    unsigned.delete(path)
  }
  for (const path of unsigned) tampered(path, 'added')
}

function tampered(path: string, how: string): never {
  refuse(`${path} was ${how} after the bundle was signed, so its signature does not hold. Build it again.`)
}

async function verifiedClaims(token: string, keys: KeyObject[]): Promise<unknown> {
  for (const key of keys) {
    try {
      return (await jwtVerify(token, key, { algorithms: ALGORITHMS })).payload
    } catch (thrown) {
      if (thrown instanceof errors.JWTExpired) refuse('Its signature has expired. Sign it again.')
    }
  }
  refuse('Its signature was not made by a key in public_key_file. Sign it with the private half of one.')
}

function hashOf(name: string, bytes: Uint8Array, algorithm: string): string {
  const structured = ['data.json', '.manifest'].includes(posix.basename(name))
  return createHash(algorithm)
    .update(structured ? canonicalDocument(name, bytes) : bytes)
    .digest('hex')
}
