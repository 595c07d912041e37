import { createHash } from 'node:crypto'
import { valueAt } from '../../../json/value.ts'
import { refuse } from '../refusal.ts'
import type { Files } from './archive.ts'
import { documentText } from './document.ts'

export const BUILD_HINT = 'Build it with `remit policy build`, or `opa build -t wasm -e remit/policy`.'

const MAX_REVISION_LENGTH = 200

export interface Contents {
  wasm: Uint8Array
  /** The `data` document, as JSON text. */
  data: string
  /** The manifest's revision, or else a digest. */
  revision: string
  /** Changes with anything that can change a decision, even if the revision is reused. */
  digest: string
}

export function contentsOf(files: Files): Contents {
  const wasm = files.get('policy.wasm') ?? refuse(`It holds no policy.wasm. ${BUILD_HINT}`)
  // `opa build` merges these into data.json. Passing over one could empty a list that a deny rule reads.
  const stray = [...files.keys()].find((name) => /\/data\.json$|(^|\/)data\.ya?ml$|\/policy\.wasm$/.test(name))
  if (stray) refuse(`It holds ${stray}, which would not be loaded. ${BUILD_HINT}`)
  const document = (name: string): string => documentText(name, files.get(name) ?? Buffer.from('{}'))
  const data = document('data.json')
  const stated = valueAt(JSON.parse(document('.manifest')), 'revision')
  const named = typeof stated === 'string' ? stated.slice(0, MAX_REVISION_LENGTH).toWellFormed() : ''
  const digest = digestOf([wasm, data, named])
  return { wasm, data, revision: named || digest, digest }
}

export function digestOf(parts: (string | Uint8Array)[]): string {
  const hash = createHash('sha256')
  for (const part of parts) hash.update(`${Buffer.byteLength(part)}:`).update(part)
  return hash.digest('hex').slice(0, 16)
}
