// Polled, not watched: change events are lost on network mounts, and when a link above the file is swapped.
import type { BigIntStats } from 'node:fs'
import { readFile, stat } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from '../../../model/errors.ts'
import { MAX_POLICY_BYTES, TOO_LARGE } from '../bundle/archive.ts'
import { openBundle } from '../bundle/signature.ts'
import { compile } from '../compile/compile.ts'
import { placeOfCall } from '../compile/diagnostics.ts'
import { listFolder, readSources, type SourceFile, type Sources } from '../compile/folder.ts'
import type { Toolchain } from '../compile/opa.ts'
import { refuse } from '../refusal.ts'
import type { Candidate, Feed } from './feed.ts'

// Half of a save can be valid Rego with fewer deny rules, so a folder is read only once it has been still this long.
const SETTLE_MS = 100
const SETTLE_TRIES = 50

const stampOf = ({ ino, size, mtimeNs, ctimeNs }: BigIntStats): string => `${ino}:${size}:${mtimeNs}:${ctimeNs}`
const tagOf = (files: SourceFile[]): string => files.map(({ path, stats }) => `${path}:${stampOf(stats)}`).join('\n')

export function folderFeed(toolchain: Toolchain): Feed {
  const { dir, signal } = toolchain
  return {
    name: dir,
    async poll(known) {
      let files = await listFolder(dir)
      for (let tries = 0; tagOf(files) !== known; tries++) {
        if (tries === SETTLE_TRIES) refuse('Its files keep changing. Give the policy a folder of its own.')
        const tag = tagOf(files)
        const sources = await readSources(files)
        await sleep(SETTLE_MS, undefined, { signal })
        files = await listFolder(dir)
        if (tagOf(files) === tag) return { tag, open: () => compileCandidate(sources, toolchain) }
      }
      return undefined
    },
  }
}

export async function compileCandidate(sources: Sources, toolchain: Toolchain, revision?: string): Promise<Candidate> {
  const compiled = await compile(sources, toolchain, revision)
  return { ...compiled, placeOf: (builtin) => placeOfCall(builtin, sources, toolchain.dir) }
}

export function fileFeed(path: string, publicKeyFile?: string): Feed {
  const unreadable = (thrown: unknown): never =>
    refuse(`Cannot read it (${messageOf(thrown)}). \`remit policy build\` writes a bundle.`)
  return {
    name: path,
    async poll(known) {
      const stats = await stat(path, { bigint: true }).catch(unreadable)
      if (!stats.isFile()) refuse('It is not a file. For a folder of Rego, use policy.dir.')
      if (stats.size > MAX_POLICY_BYTES) refuse(`Packed, ${TOO_LARGE}.`)
      const tag = `${stampOf(stats)} ${await keyStamp(publicKeyFile)}`
      if (tag === known) return undefined
      const archive = await readFile(path).catch(unreadable)
      return { tag, open: async () => ({ files: await openBundle(archive, publicKeyFile) }) }
    },
  }
}

/** Part of a bundle's tag, so that a change of keys has it verified again. */
export async function keyStamp(file: string | undefined): Promise<string> {
  return file === undefined ? '' : stat(file, { bigint: true }).then(stampOf, () => 'missing')
}
