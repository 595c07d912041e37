import { posix } from 'node:path'
import { promisify } from 'node:util'
import { gunzip, gzip } from 'node:zlib'
import { packTar, unpackTar } from 'modern-tar'
import { codeOf, messageOf } from '../../../model/errors.ts'
import { refuse } from '../refusal.ts'

/** Contents by path, with no leading slash. */
export type Files = Map<string, Uint8Array>

/** The limit for a bundle, packed or unpacked, and for a folder of sources. */
export const MAX_POLICY_BYTES = 64 * 1024 * 1024
export const TOO_LARGE = `it is larger than the limit of ${MAX_POLICY_BYTES / 1024 / 1024} MiB`

export async function unpack(archive: Uint8Array): Promise<Files> {
  const entries = await promisify(gunzip)(archive, { maxOutputLength: MAX_POLICY_BYTES })
    .then((tar) => unpackTar(tar, { strict: true }))
    .catch((thrown) => {
      if (codeOf(thrown) === 'ERR_BUFFER_TOO_LARGE') refuse(`Unpacked, ${TOO_LARGE}.`)
      refuse(`It is not a whole .tar.gz bundle (${messageOf(thrown)}). \`remit policy build\` writes one.`)
    })
  const files: Files = new Map()
  for (const { header, data } of entries.filter(({ header }) => header.type === 'file')) {
    const name = bundlePath(header.name)
    if (files.has(name)) refuse(`It holds ${name} twice. Build it again.`)
    files.set(name, data ?? new Uint8Array())
  }
  return files
}

/** The same files always give the same bytes. */
export async function pack(files: Files): Promise<Uint8Array> {
  const entries = [...files].map(([name, body]) => ({
    header: { name: `/${name}`, size: body.length, mode: 0o644, mtime: new Date(0) },
    body,
  }))
  return promisify(gzip)(await packTar(entries))
}

export function bundlePath(name: string): string {
  return posix.join('/', name).slice(1)
}
