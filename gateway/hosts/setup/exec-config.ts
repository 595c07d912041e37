import { existsSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { isMap, isSeq, parseDocument, type YAMLMap } from 'yaml'
import { DEFAULT_CONFIG_FILE, loadConfig, parseConfig } from '../../config/load.ts'
import type { Config } from '../../config/schema.ts'
import { statePath } from '../../config/state-dir.ts'
import { readTextFile } from '../../config/text-file.ts'
import type { Installer, Servers } from './installer.ts'
import { objectAt } from './json-file.ts'
import { literal } from './servers.ts'
import {
  type Installation,
  loginsFolder,
  OWN_ISSUER,
  ownIssuer,
  readInstallation,
  type Signer,
  stateFolder,
  upstreamsIn,
} from './state.ts'

const ANY_PORT = { host: '127.0.0.1', port: 0 }

/**
 * The user's configuration, if there is one, for a gateway that serves one process: on plain loopback ports of its own,
 * with the host's servers added. An upstream that the configuration names wins over the host's server of that name.
 */
export function execConfig(
  host: Installer,
  upstreams: Servers['upstreams'],
  options: { config?: string; log?: string },
): { config: Config; signer: Signer; logFile: string; unmatched: string[] } {
  const folder = stateFolder()
  const installation = readInstallation(host)
  const file = options.config ?? [DEFAULT_CONFIG_FILE, installation?.config ?? []].flat().find(existsSync)
  const document = parseDocument(file ? readTextFile(file) : '')
  // It throws, and names the line.
  if (file && (document.errors.length > 0 || (document.contents && !isMap(document.contents)))) loadConfig(file)

  const { key, entry } = ownIssuer(folder)
  const issuer = { ...entry, jwks_file: literal(entry.jwks_file) }
  const issuers = document.get('issuers')
  if (isSeq(issuers)) {
    issuers.items = issuers.items.filter((it) => !isMap(it) || it.get('issuer') !== OWN_ISSUER)
    issuers.add(issuer)
  } else if (!issuers) {
    document.set('issuers', [issuer])
    // No other command can use this file, so none will look for its state in the checkout.
    if (!document.has('state_dir')) document.set('state_dir', literal(folder))
  }
  if (!document.get('upstreams')) document.set('upstreams', document.createNode({}))
  const stated = document.get('upstreams')
  const unmatched = isMap(stated) ? addServers(stated, { ...upstreams, ...behindSetup(installation) }) : []

  const config = parseConfig(document.toString({ lineWidth: 0 }), file ?? join(process.cwd(), DEFAULT_CONFIG_FILE))
  const started = new Date().toISOString().replace(/[-:]|\..*/g, '')
  const logFile = resolve(
    options.log ?? config.decision_log.file ?? statePath(join(folder, 'logs'), `${started}-${process.pid}.jsonl`),
  )
  return {
    config: {
      ...config,
      listen: ANY_PORT,
      admin: { ...config.admin, listen: ANY_PORT },
      health: undefined,
      tls: undefined,
      fleet: { enabled: false },
      credentials: { state_dir: loginsFolder() },
      allowed_hosts: [],
      decision_log: { ...config.decision_log, file: logFile },
    },
    signer: { issuer: OWN_ISSUER, audience: config.audience, key },
    logFile,
    unmatched,
  }
}

/** Adds the host's servers. An entry that describes a server which is not there is removed, and its name returned. */
function addServers(stated: YAMLMap, servers: Servers['upstreams']): string[] {
  // An entry with only `tools` or `preset` describes the host's server.
  const describes = (own: unknown): own is YAMLMap => isMap(own) && !own.has('url') && !own.has('command')
  for (const [name, server] of Object.entries(servers)) {
    const own = stated.get(name)
    if (!own) stated.set(name, server)
    else if (describes(own)) for (const [key, value] of Object.entries(server)) if (!own.has(key)) own.set(key, value)
  }
  const unmatched = stated.items.filter(({ value }) => describes(value)).map(({ key }) => String(key))
  for (const name of unmatched) stated.delete(name)
  return unmatched
}

/** The upstreams of `remit setup`. The host's entries for them lead to the lasting gateway, which would hold no ticket. */
function behindSetup(installation: Installation | undefined): Servers['upstreams'] {
  if (!installation || !existsSync(installation.config)) return {}
  const [stated, cwd] = [upstreamsIn(installation.config), literal(dirname(installation.config))]
  const entries = installation.upstreams.map((name) => [name, objectAt(stated, name)] as const)
  return Object.fromEntries(
    entries.flatMap(([name, it]) => (it.command ? [[name, { cwd, ...it }]] : it.url ? [[name, it]] : [])),
  )
}
