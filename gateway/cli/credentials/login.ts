// `remit login` and `remit logout`. They act for the person at this machine, for a user of a configuration's gateway
// (`--user`), or through a gateway that runs elsewhere (`--gateway`).
import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { userKeyOf } from '../../caller/caller.ts'
import { loadConfig } from '../../config/load.ts'
import type { Config } from '../../config/schema.ts'
import { generatedSigningKey } from '../../config/state-dir.ts'
import { allowedOrigins } from '../../credentials/authorization.ts'
import { type Credentials, isUsable } from '../../credentials/credentials.ts'
import { loadInstallers } from '../../hosts/setup/installers.ts'
import { objectAt } from '../../hosts/setup/json-file.ts'
import { localUser } from '../../hosts/setup/logins.ts'
import { literal, settingsOf } from '../../hosts/setup/servers.ts'
import { loginsFolder, readInstallation, upstreamsIn } from '../../hosts/setup/state.ts'
import { isLoopback } from '../../http/headers.ts'
import type { JsonObject } from '../../json/value.ts'
import { RemitError } from '../../model/errors.ts'
import { CredentialKeeper } from '../../runtime/credential-keeper.ts'
import { askGateway, checkGatewayOptions } from '../../sdk/gateway-client.ts'
import { openStore } from '../../server.ts'
import { openSqlite } from '../../store/sqlite.ts'
import type { UpstreamSettings } from '../../upstream/transport.ts'
import type { ConfigOptions } from '../options.ts'
import { print } from '../output.ts'
import { TERMINAL_LOG, usage } from '../wording.ts'
import { authorize, type BrowserOptions, showLink, WAIT_MS } from './browser.ts'

interface LoginOptions extends ConfigOptions, BrowserOptions {
  user?: string
  issuer?: string
  gateway?: string
  url?: string
}

/** Whose credentials, where they are kept, and how far discovery may lead. */
interface Account {
  who: { issuer: string; user: string }
  credentials: Credentials
  settings?: UpstreamSettings
  allows(origin: string): boolean
}

export async function login(name: string | undefined, options: LoginOptions): Promise<void> {
  if (options.gateway) return loginAtGateway(name, options)
  await withAccount(name, options, async ({ who, credentials, settings, allows }) => {
    if (name === undefined) {
      // With no configuration, there is no server to compare a credential with.
      const all = await credentials.list(userKeyOf(who))
      const usable = all.filter((it) => isUsable({ ...it, current: it.current || !options.user }, Date.now()))
      return printConnected(usable.map((it) => it.upstream))
    }
    if (!settings?.auth?.oauth) {
      const advice = options.user ? `Give it auth: { oauth: {} } in ${options.config}.` : 'Give its address with --url.'
      throw usage(`Found no server ${name} that needs a sign-in. ${advice}`)
    }
    await credentials.connect(who, { name, settings }, await authorize(settings, allows, options))
    print(`Connected ${name}.${options.user ? '' : ' `remit exec` now guards it, and so does the next `remit setup`.'}`)
  })
}

export async function logout(name: string, options: LoginOptions): Promise<void> {
  if (options.gateway) await ask(options, { method: 'DELETE', route: `/v1/credentials/${encodeURIComponent(name)}` })
  else if (!(await withAccount(name, options, ({ who, credentials }) => credentials.disconnect(userKeyOf(who), name))))
    throw new RemitError('not-found', `${name} is not connected.`)
  print(`Disconnected ${name}.`)
}

function printConnected(names: string[]): void {
  print(names.length > 0 ? `Connected: ${[...new Set(names)].join(', ')}` : 'Nothing is connected.')
}

async function withAccount<T>(
  name: string | undefined,
  options: LoginOptions,
  work: (account: Account) => Promise<T>,
): Promise<T> {
  const config = options.user === undefined ? undefined : loadConfig(options.config)
  const who = config ? { issuer: issuerOf(config, options), user: options.user ?? '' } : localUser()
  const settings = name === undefined ? undefined : config ? config.upstreams[name] : await findServer(name, options)
  const [clock, log] = [Date.now, TERMINAL_LOG]
  const [first = generatedSigningKey(config?.state_dir ?? loginsFolder()), ...older] = config?.signing_keys ?? []
  const store = await (config ? openStore(config, clock, log) : openSqlite({ path: ':memory:', maxBytes: 1e6, clock }))
  const keeper = await CredentialKeeper.open(config ? config.credentials?.state_dir : loginsFolder(), {
    store,
    signingKeys: [first, ...older],
    clock,
    log,
  })
  const credentials = keeper.credentials(config ?? { upstreams: name && settings ? { [name]: settings } : {} })
  // People who connect their own servers are their own operators, and see in the browser where they are led.
  const isLocal = (url: string | undefined): boolean => URL.canParse(url ?? '') && isLoopback(new URL(url ?? '').host)
  const allows = (origin: string): boolean =>
    (settings && allowedOrigins(settings, config?.identity_providers ?? []).includes(origin)) ||
    (!config && (isLocal(origin) ? isLocal(settings?.url) : origin.startsWith('https:')))
  try {
    return await work({ who, credentials, settings, allows })
  } finally {
    await keeper.close()
    await store.close()
  }
}

function issuerOf({ issuers, identity_providers }: Config, options: LoginOptions): string {
  const names = [...issuers, ...identity_providers].map((it) => it.issuer)
  const issuer = options.issuer ?? (names.length === 1 ? names[0] : undefined)
  if (issuer && names.includes(issuer)) return issuer
  throw usage(`Choose the user's issuer with --issuer. ${options.config} lists: ${names.join(', ')}`)
}

/** Looks for the server where `remit exec` would: in a configuration, and else in a host's settings. */
async function findServer(name: string, { url, config }: LoginOptions): Promise<UpstreamSettings | undefined> {
  const read = (entry: JsonObject, folder = '.'): UpstreamSettings => {
    const settings = settingsOf({ auth: { oauth: {} }, ...entry }, folder)
    if (typeof settings === 'string') throw usage(`${name}: ${settings}`)
    return settings
  }
  if (url) return read({ url: literal(url) })
  const hosts = await loadInstallers()
  for (const file of [config, ...hosts.flatMap((it) => readInstallation(it)?.config ?? [])].filter(existsSync)) {
    const entry = objectAt(upstreamsIn(file), name)
    if (entry.url && entry.auth) return read(entry, dirname(file))
  }
  for (const host of hosts) {
    // A host that is not installed has no servers.
    const entry = (await host.findServers().catch(() => undefined))?.signIn?.[name]
    if (entry) return read(entry)
  }
  return undefined
}

function ask<T>({ gateway }: LoginOptions, request: Parameters<typeof askGateway>[2]): Promise<T> {
  const token = process.env.REMIT_TOKEN?.trim()
  if (!token) throw usage("Put your access token, or your run's root token, in REMIT_TOKEN.")
  return askGateway(checkGatewayOptions({ gateway }), token, request)
}

/** The gateway's own page does the work, and the token never comes to this machine. */
async function loginAtGateway(name: string | undefined, options: LoginOptions): Promise<void> {
  type Listed = { upstream: string; connected: boolean; connected_at?: number; connect_url?: string }
  const list = async (): Promise<Listed[]> =>
    (await ask<{ credentials: Listed[] }>(options, { method: 'GET', route: '/v1/credentials', expects: 'credentials' }))
      .credentials
  const all = await list()
  if (name === undefined) return printConnected(all.filter((it) => it.connected).map((it) => it.upstream))
  const before = all.find((it) => it.upstream === name)
  if (!before?.connect_url || !/^https?:\/\//.test(before.connect_url))
    throw new RemitError(
      'refused',
      `The gateway has no page for ${name}. That needs auth.oauth, and a provider with sign_in.`,
    )
  showLink(before.connect_url, options)
  for (const until = Date.now() + WAIT_MS; Date.now() < until; await sleep(1000)) {
    const now = (await list()).find((it) => it.upstream === name)
    if (now?.connected && now.connected_at !== before.connected_at) return print(`Connected ${name}.`)
  }
  throw new RemitError('refused', 'Nothing was connected in ten minutes.')
}
