import { mkdir, readFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import writeFileAtomic from 'write-file-atomic'
import { messageOf, RemitError } from '../../model/errors.ts'
import { decodeText } from '../../model/text.ts'
import { pack } from '../../policy/operator/bundle/archive.ts'
import { sign } from '../../policy/operator/bundle/signature.ts'
import { isTest, readFolder } from '../../policy/operator/compile/folder.ts'
import { naming } from '../../policy/operator/refusal.ts'
import { importSigningKey, type SigningKey } from '../../token/keys.ts'
import { print, printJson } from '../output.ts'
import { usage } from '../wording.ts'
import { check } from './check.ts'
import { folderSettings, type PolicyOptions } from './settings.ts'

interface BuildOptions extends PolicyOptions {
  output: string
  signingKey?: string
  revision?: string
}

export async function build(dir: string | undefined, options: BuildOptions): Promise<void> {
  const settings = folderSettings(dir, options)
  const key = options.signingKey === undefined ? undefined : await readKey(options.signingKey)
  const sources = await naming(settings.dir, () => readFolder(settings.dir))
  const { files, revision } = await naming(settings.dir, () => check(sources, settings, options.revision))
  await replace(options.output, await pack(key ? await sign(files, key) : files))

  const included = [...sources.keys()].filter((name) => !isTest(name))
  if (options.json) printJson({ bundle: options.output, revision, signed: key !== undefined, sources: included })
  else
    print(
      `Wrote ${options.output}, revision ${revision}, ${key ? 'signed' : 'not signed'}, from ${included.join(', ')}`,
    )
}

async function readKey(file: string): Promise<SigningKey> {
  try {
    return importSigningKey(decodeText(await readFile(file)))
  } catch (thrown) {
    throw new RemitError('invalid-key', `Cannot sign with ${file}: ${messageOf(thrown)}`)
  }
}

/** The file is replaced in one step, because a gateway may be polling it. */
async function replace(file: string, bytes: Uint8Array): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true })
    await writeFileAtomic(file, Buffer.from(bytes))
  } catch (thrown) {
    throw usage(`Cannot write ${file}: ${messageOf(thrown)}. Choose another with --output.`)
  }
}
