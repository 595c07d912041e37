// The configuration that `remit setup` writes for a user who has none.
import { hash } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { parseDocument, stringify } from 'yaml'
import { readTextFile } from '../../config/text-file.ts'
import type { JsonObject } from '../../json/value.ts'
import type { Servers } from './installer.ts'
import { objectAt, readJsonFile, writeJsonFile } from './json-file.ts'
import { literal } from './servers.ts'
import { loginsFolder, ownIssuer } from './state.ts'

export function writeConfig(file: string): void {
  const { entry } = ownIssuer(dirname(file))
  // Each project gets ports of its own, below the range that the system hands out.
  const port = 20_000 + (Number.parseInt(hash('sha256', file).slice(0, 8), 16) % 6000) * 2
  const config = {
    listen: `127.0.0.1:${port}`,
    admin: { listen: `127.0.0.1:${port + 1}` },
    issuers: [{ ...entry, jwks_file: literal(entry.jwks_file) }],
    decision_log: { file: 'decisions.jsonl' },
    upstreams: {},
  }
  writeFileSync(file, `# Made by \`remit setup\`, which keeps your edits.\n${stringify(config)}`, { mode: 0o600 })
}

/** Carries over what has changed in the host's servers since the last time, and so leaves the user's edits alone. */
export function followServers(file: string, servers: Servers['upstreams']): void {
  const seenFile = join(dirname(file), 'servers.json')
  const seen = readJsonFile(seenFile)
  const document = parseDocument(readTextFile(file))
  for (const name of Object.keys(seen))
    if (!Object.hasOwn(servers, name) && document.hasIn(['upstreams', name])) document.deleteIn(['upstreams', name])
  for (const [name, now] of Object.entries(servers)) {
    if (!document.hasIn(['upstreams', name])) document.setIn(['upstreams', name], now)
    else if (Object.hasOwn(seen, name)) {
      for (const key of changedKeys(objectAt(seen, name), now)) {
        if (key in now) document.setIn(['upstreams', name, key], now[key])
        else document.deleteIn(['upstreams', name, key])
      }
    }
  }
  if (!document.has('credentials') && Object.values(servers).some((it) => it.auth))
    document.set('credentials', { state_dir: literal(loginsFolder()) })
  writeFileSync(file, document.toString({ lineWidth: 0, collectionStyle: 'block' }))
  writeJsonFile(seenFile, servers)
}

function changedKeys(before: JsonObject, now: JsonObject): string[] {
  return Object.keys({ ...before, ...now }).filter((key) => !isDeepStrictEqual(before[key], now[key]))
}
