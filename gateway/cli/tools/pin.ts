import { existsSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { dirname, relative, resolve } from 'node:path'
import writeFileAtomic from 'write-file-atomic'
import type { Config } from '../../config/schema.ts'
import { messageOf, RemitError } from '../../model/errors.ts'
import { type Definition, fingerprint, isDefinition, type Lock, printLock, readLock } from '../../upstream/pins.ts'
import { MODERN_REVISION } from '../../upstream/transport.ts'
import type { Upstream } from '../../upstream/upstream.ts'
import { withOfflineSnapshot } from '../offline.ts'
import type { ConfigOptions, JsonOptions } from '../options.ts'
import { print, printJson } from '../output.ts'
import { driftOf, printDrift } from './drift.ts'

const DEFAULT_LOCK = 'remit.lock'

/** `remit tools --pin`. With `names`, the pins of other upstreams stay as they are. */
export async function pin(config: Config, names: string[], options: ConfigOptions & JsonOptions): Promise<void> {
  const file = config.pins?.file ?? resolve(dirname(options.config), DEFAULT_LOCK)
  const before: Lock = existsSync(file) ? readLock(file) : new Map()
  const listed = await withOfflineSnapshot({ ...config, pins: undefined }, ({ upstreams, masker }) => {
    const wanted = [...upstreams.values()].filter(({ name }) => names.length === 0 || names.includes(name))
    const read = async (upstream: Upstream): Promise<[string, Definition[]]> => {
      const tools = await definitionsOf(upstream).catch((error: unknown) => {
        const why = masker.text(messageOf(error))
        throw new RemitError('upstream-unavailable', `Upstream ${upstream.name} ${why}, so nothing was pinned.`)
      })
      return [upstream.name, tools]
    }
    return Promise.all(wanted.map(read))
  })
  await writeLock(file, new Map([...(names.length > 0 ? before : []), ...listed]))
  const drift = listed.flatMap(([name, tools]) =>
    before.has(name) ? driftOf(name, before.get(name) ?? [], tools) : [],
  )
  const pinned = listed.reduce((sum, [, tools]) => sum + new Set(tools.map((it) => it.name)).size, 0)
  if (options.json) {
    printJson({ file, pinned, drift })
    return
  }
  printDrift(drift)
  print(`Pinned ${pinned} tools in ${relative('.', file)}.`)
  if (!config.pins) print(`To enforce them, add to ${options.config}: pins: ${DEFAULT_LOCK}`)
}

async function writeLock(file: string, lock: Lock): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true })
    await writeFileAtomic(file, printLock(lock))
  } catch (error) {
    throw new RemitError('invalid-config', `pins: cannot write ${file}: ${messageOf(error)}. Name another file.`)
  }
}

/** An upstream's tools in each generation of MCP that it speaks, since one server may word a definition differently for each. */
export async function definitionsOf({ connection }: Upstream, listed?: unknown[]): Promise<Definition[]> {
  const usual = listed ?? (await connection.listTools())
  const stateless = await connection.listTools({ modern: true, version: MODERN_REVISION }).catch(() => [])
  return [...new Map([...usual, ...stateless].filter(isDefinition).map((it) => [fingerprint(it), it])).values()]
}
