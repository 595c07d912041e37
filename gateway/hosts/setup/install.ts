// `remit setup`: puts a host behind a lasting gateway, and takes it out again.
import { existsSync, rmSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { z } from 'zod'
import { DEFAULT_CONFIG_FILE, loadSections } from '../../config/load.ts'
import { statePath } from '../../config/state-dir.ts'
import { tlsClientSchema } from '../../config/tls-schema.ts'
import { address, pathFrom } from '../../config/values.ts'
import { urlOf } from '../../http/listener.ts'
import { RemitError } from '../../model/errors.ts'
import type { Grant } from '../../model/grant.ts'
import { shellQuote } from '../../model/text.ts'
import { DEFAULT_AUDIENCE } from '../../token/claims.ts'
import { writeWrapper } from '../confine/wrapper.ts'
import { hasHooks, typedCommand, withoutHooks } from './hook-settings.ts'
import type { Installer, Servers } from './installer.ts'
import { readJsonFile, writeJsonFile } from './json-file.ts'
import { followServers, writeConfig } from './own-config.ts'
import {
  connectionFileOf,
  installationFile,
  mintHostToken,
  OWN_ISSUER,
  ownIssuer,
  readInstallation,
  type Signer,
  setupFolder,
  upstreamsIn,
} from './state.ts'

export interface SetupOptions {
  config?: string
  issuer?: string
  ttl: string
  grant?: Grant
  /** Reads the signing key of a configuration that is the user's own. */
  keyFor(config: string): Signer['key']
}

interface Installed {
  config: string
  url: string
  upstreams: string[]
  outside: Servers['outside']
  /** The files that were edited. */
  changed: string[]
}

export async function install(host: Installer, options: SetupOptions): Promise<Installed> {
  const earlier = readInstallation(host)
  if (host.scope === 'project' && earlier && earlier.folder !== process.cwd()) {
    const advice = `Run it again there, or use \`remit exec\` here, or first run \`remit setup ${host.name} --undo\`.`
    throw new RemitError('invalid-usage', `This repository is already set up, in ${earlier.folder}. ${advice}`)
  }
  const own = join(setupFolder(host), DEFAULT_CONFIG_FILE)
  const config = resolve(options.config ?? [DEFAULT_CONFIG_FILE].find(existsSync) ?? earlier?.config ?? own)
  if (config === own && !existsSync(own)) writeConfig(own)
  // Whatever can fail on bad input comes before anything is undone or changed.
  const token = await mintHostToken(signerOf(config, own, options), options.grant, options.ttl)
  const url = gatewayUrlOf(config)
  let servers = await host.findServers()
  if (await undo(host)) servers = await host.findServers()
  if (config === own) followServers(own, servers.upstreams)

  const upstreams = Object.keys(upstreamsIn(config))
  const connection = {
    url,
    token,
    admin_config: config,
    command: typedCommand(),
    mcp_source: host.mcpSources?.setup,
    lasting: true,
  }
  const connectionFile = connectionFileOf(host)
  statePath(dirname(connectionFile), '')
  writeJsonFile(connectionFile, { ...connection, confine: await writeWrapper(dirname(connectionFile)) })
  const changed = await host.install({ connection, connectionFile, upstreams }, (changes) =>
    writeJsonFile(installationFile(host), { folder: process.cwd(), config, upstreams, changes }),
  )

  const unlisted = Object.keys(servers.upstreams).map((it) => [it, `${config} has no upstream of that name`])
  const outside = Object.fromEntries(
    [...unlisted, ...Object.entries(servers.outside)].filter(([it = '']) => !upstreams.includes(it)),
  )
  return { config, url, upstreams, outside, changed }
}

/** Puts the host's settings back, and returns whether there was anything to undo. The configuration and the log stay. */
export async function undo(host: Installer): Promise<boolean> {
  const installation = readInstallation(host)
  if (!installation) return removeStrayHooks(host)
  await host.uninstall(installation.changes)
  for (const file of [installationFile(host), connectionFileOf(host)]) rmSync(file, { force: true })
  return true
}

/** Hooks whose record is gone, as after the project was moved, would otherwise block every tool for good. */
function removeStrayHooks(host: Installer): boolean {
  if (!host.hooksFile) return false
  const settings = readJsonFile(host.hooksFile())
  if (hasHooks(settings)) writeJsonFile(host.hooksFile(), withoutHooks(settings))
  return hasHooks(settings)
}

function gatewayUrlOf(config: string): string {
  const { listen, tls } = loadSections(config, (folder) => ({
    listen: address.default({ host: '127.0.0.1', port: 8787 }),
    tls: tlsClientSchema(pathFrom(folder)).optional(),
  }))
  return urlOf(listen, tls?.listeners.includes('main'))
}

function signerOf(config: string, own: string, options: SetupOptions): Signer {
  const { issuers, audience } = loadSections(config, () => ({
    issuers: z.array(z.object({ issuer: z.string() })).optional(),
    audience: z.string().default(DEFAULT_AUDIENCE),
  }))
  if (config === own) return { issuer: OWN_ISSUER, audience, key: ownIssuer(dirname(config)).key }
  if (!issuers) {
    // To pass over the file would drop its limits in silence.
    const advice = `Add -c ${shellQuote(own)} to have a whole one made there, and move your settings into it.`
    throw new RemitError('invalid-config', `${config} has no issuers, so only \`remit exec\` can use it. ${advice}`)
  }
  const names = issuers.map((it) => it.issuer)
  const issuer = options.issuer ?? (names.length === 1 ? names[0] : undefined)
  if (!issuer)
    throw new RemitError('invalid-usage', `Choose the key's issuer with --issuer. ${config} lists: ${names.join(', ')}`)
  return { issuer, audience, key: options.keyFor(config) }
}
