import { existsSync } from 'node:fs'
import { dirname, join, relative, resolve, sep } from 'node:path'
import { readKeyFile } from '../../config/key-file.ts'
import { DEFAULT_CONFIG_FILE, loadConfig } from '../../config/load.ts'
import type { Config } from '../../config/schema.ts'
import { checkConfinement } from '../../hosts/confine/wrapper.ts'
import { readConnection } from '../../hosts/setup/connection.ts'
import type { Installer } from '../../hosts/setup/installer.ts'
import { loadInstallers } from '../../hosts/setup/installers.ts'
import { connectionFileOf, type Installation, mintHostToken, readInstallation } from '../../hosts/setup/state.ts'
import { tryParse, valueAt } from '../../json/value.ts'
import { messageOf } from '../../model/errors.ts'
import { ACCESS_LEVELS } from '../../model/grant.ts'
import { shellQuote } from '../../model/text.ts'
import { HttpClient } from '../../outbound/client.ts'
import { strayLabels, strayOverrides } from '../../runtime/config-checks.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { readClaims } from '../../token/read.ts'
import { withOfflineSnapshot } from '../offline.ts'
import type { JsonOptions } from '../options.ts'
import { printJson } from '../output.ts'
import { printTable } from '../table.ts'
import { relativeTime } from '../wording.ts'

interface Finding {
  check: string
  ok: boolean
  /** It works, and should be changed. */
  warning?: true
  detail: string
}

const TIMEOUT_MS = 30_000
/** A hook waits as long for its answer. */
const HOOK_BOUNDS = { timeoutMs: 20_000, maxBytes: 64 * 1024 }

export async function doctor({ config, json }: JsonOptions & { config?: string }): Promise<void> {
  const installed = (await loadInstallers()).flatMap((host) => {
    const installation = readInstallation(host)
    return installation ? [{ host, installation }] : []
  })
  const local = installed.length === 0 || existsSync(DEFAULT_CONFIG_FILE) ? [resolve(DEFAULT_CONFIG_FILE)] : []
  const files = config ? [config] : new Set([...local, ...installed.map(({ installation }) => installation.config)])
  const findings: Finding[] = []
  for (const file of files) findings.push(...(await checkConfig(file)))
  for (const { host, installation } of installed) findings.push(...(await checkHost(host, installation)))
  if (installed.length === 0)
    findings.push({ check: 'hooks', ok: true, detail: 'No host is set up here. `remit exec` needs no set-up.' })
  findings.push({ check: 'confinement', ok: true, detail: await describeConfinement() })
  const healthy = findings.every(({ ok }) => ok)
  if (json) printJson({ ok: healthy, checks: findings })
  else
    printTable(findings.map(({ check, ok, warning, detail }) => [warning ? 'warn' : ok ? 'ok' : 'FAIL', check, detail]))
  if (!healthy) process.exitCode = 1
}

/** A machine without it is still safe, so this is never a failure. */
function describeConfinement(): Promise<string> {
  return checkConfinement().then(
    ({ bwrap, overlays }) =>
      `available, by ${bwrap}${overlays ? '' : '. It has no overlays, so a test that writes a cache will fail'}`,
    (error: unknown) =>
      `not available, so scripts and tests are refused under read, and path limits do not hold for them. ${messageOf(error)}`,
  )
}

async function attempt(check: string, work: () => string | Promise<string>): Promise<Finding> {
  const late = new Promise<never>((_, reject) => {
    setTimeout(() => reject(new Error(`No answer in ${TIMEOUT_MS / 1000} seconds.`)), TIMEOUT_MS).unref()
  })
  try {
    return { check, ok: true, detail: await Promise.race([work(), late]) }
  } catch (error) {
    return { check, ok: false, detail: messageOf(error) }
  }
}

async function checkConfig(file: string): Promise<Finding[]> {
  try {
    const config = loadConfig(file)
    const parts = await withOfflineSnapshot(config, (now) =>
      Promise.all([
        ...checkKeys(now, join(dirname(file), 'orchestrator.jwk'), config.audience),
        ...checkUpstreams(now),
        ...strayLabels(now).map((detail) => ({ check: 'flows', ok: false, detail })),
      ]),
    )
    const observing = config.mode === 'observe' ? ', in observe mode: policy refuses nothing' : ''
    return [{ check: 'configuration', ok: true, detail: file + observing }, ...checkLayout(config, file), ...parts]
  } catch (error) {
    return messageOf(error)
      .split('\n')
      .map((detail) => ({ check: 'configuration', ok: false, detail }))
  }
}

/** A tool that takes a file's name, even one that is marked read-only, reaches whatever lies in its server's folder. */
function checkLayout({ upstreams, decision_log, state_dir }: Config, file: string): Finding[] {
  const keyFile = resolve(dirname(file), 'orchestrator.jwk')
  const guarded = {
    'the decision log': decision_log.file,
    'the signing key': existsSync(keyFile) ? keyFile : undefined,
    state_dir,
  }
  return Object.entries(upstreams).flatMap(([name, { command, cwd = dirname(file) }]) => {
    const exposed = Object.entries(guarded).filter(([, path]) => path && relative(cwd, path).split(sep)[0] !== '..')
    if (!command || exposed.length === 0) return []
    const what = new Intl.ListFormat('en').format(exposed.map(([it]) => it))
    const detail = `It starts in ${cwd}, which holds ${what}, so its tools could read or overwrite them. Set upstreams.${name}.cwd to a folder of its own.`
    return [{ check: `layout ${name}`, ok: true, warning: true, detail }]
  })
}

function checkKeys({ issuers, authenticate }: Snapshot, keyFile: string, audience: string): Promise<Finding>[] {
  const sources = [...issuers].map(([name, source]) =>
    attempt(`issuer ${name}`, () => {
      const { length } = source.keys()
      if (length === 0) throw new Error('It has no keys. Check its jwks_file or jwks_url.')
      return length === 1 ? '1 key' : `${length} keys`
    }),
  )
  if (!existsSync(keyFile)) return sources
  const signing = attempt('signing key', async () => {
    const key = readKeyFile(keyFile)
    for (const issuer of issuers.keys()) {
      const token = await mintHostToken({ issuer, audience, key }, { access: 'read' }, 60)
      if (await authenticate(token).catch(() => false)) return `${keyFile} signs for ${issuer}`
    }
    throw new Error(`No issuer has the public half of ${keyFile}. Make a pair with \`remit keygen --jwks FILE\`.`)
  })
  return [...sources, signing]
}

function checkUpstreams({ upstreams, masker }: Snapshot): Promise<Finding>[] {
  return [...upstreams].map(async ([name, upstream]) => {
    const finding = await attempt(`upstream ${name}`, async () => {
      const { auth } = upstream.settings
      if (auth && !auth.client_credentials) return "not checked, since it takes only its users' credentials"
      const listed = await upstream.connection.listTools()
      const changed = upstream.changedTools()?.join(', ')
      const drift = changed ? [`These tools differ from their pins: ${changed}. \`remit tools\` shows how.`] : []
      const problems = [...strayOverrides(upstream, listed), ...drift]
      if (problems.length > 0) throw new Error(problems.join(' '))
      const tools = listed.map((item) => upstream.describe(item))
      const counts = ACCESS_LEVELS.map((access) => `${tools.filter((it) => it?.access === access).length} ${access}`)
      return `tools: ${counts.join(', ')}`
    })
    return { ...finding, detail: masker.text(finding.detail) }
  })
}

async function checkHost(host: Installer, { config, upstreams }: Installation): Promise<Finding[]> {
  const connectionFile = connectionFileOf(host)
  const hooks = await attempt(`${host.name} hooks`, async () => {
    const problems = await host.inspect({ connection: readConnection(connectionFile), connectionFile, upstreams })
    if (problems.length > 0) throw new Error(problems.join('\n'))
    return 'installed'
  })
  const gateway = await attempt(`${host.name} gateway`, () => checkGateway(host, config))
  return [...hooks.detail.split('\n').map((detail) => ({ ...hooks, detail })), gateway]
}

async function checkGateway(host: Installer, config: string): Promise<string> {
  const { url, token } = readConnection(connectionFileOf(host))
  // No host sends this event, so the gateway checks the token and has nothing to decide.
  const body = JSON.stringify({ hook_event_name: 'Doctor', session_id: 'doctor' })
  const request = { method: 'POST', headers: { authorization: `Bearer ${token}` }, body, ...HOOK_BOUNDS }
  // A hook uses no proxy, so neither does its check.
  const response = await new HttpClient({ direct: true })
    .request(`${url}/hooks/${host.name}`, request)
    .catch((error: unknown) => {
      const advice = `If the gateway is not running, start it: remit serve -c ${shellQuote(config)}`
      throw new Error(`${url} cannot be reached (${messageOf(error)}), so no tool will run. ${advice}`)
    })
  const answer = tryParse(response.body.toString())
  if (response.status === 200 && answer)
    return `${url} takes the host token, which expires ${relativeTime(readClaims(token).exp)}`
  const why = valueAt(answer, 'hookSpecificOutput', 'permissionDecisionReason') ?? `${response.statusText}.`
  throw new Error(`${url}: ${why} Run \`remit setup ${host.name}\` again.`)
}
