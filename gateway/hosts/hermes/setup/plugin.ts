// Puts Remit's plugin where Hermes loads it, and asks Hermes about itself through that plugin.
import { execFile } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import type { JsonObject } from '../../../json/value.ts'
import { codeOf, RemitError } from '../../../model/errors.ts'
import { takeFlag } from '../../setup/arguments.ts'
import type { HostCommand, Wiring } from '../../setup/installer.ts'
import { objectAt, readJsonFile, writeJsonFile } from '../../setup/json-file.ts'

export const PLUGIN = 'remit'
export const PLUGIN_SOURCE = fileURLToPath(new URL('../plugin', import.meta.url))
/** A plugin of the user's hides a bundled one with its name, so `remit exec` cannot use the name that setup does. */
const EXEC_PLUGIN = 'remit-exec'
const TIMEOUT_MS = 120_000

export interface HermesFacts {
  /** The folder of its profile. */
  home: string
  /** The folder of the plugins that come with it. */
  bundled: string
  servers: JsonObject
}

export function settingsOf({ connectionFile, upstreams }: Wiring): JsonObject {
  return { connection_file: connectionFile, upstreams }
}

export function copyPlugin(target: string, name: string, settings: JsonObject): void {
  cpSync(PLUGIN_SOURCE, target, { recursive: true })
  // JSON is YAML too. Among its bundled plugins, Hermes loads a `backend` with no setting.
  const description = 'Puts every tool call and sub-agent launch to a Remit gateway.'
  writeJsonFile(join(target, 'plugin.yaml'), { name, description, kind: 'backend' })
  writeJsonFile(join(target, 'settings.json'), settings)
}

/** The variable that makes one process load the plugin, beside those in `bundled`, with no change to any setting. */
export function bundleIn(folder: string, settings: JsonObject, bundled?: string): Record<string, string> {
  const plugins = join(folder, 'plugins')
  mkdirSync(plugins)
  for (const name of bundled && existsSync(bundled) ? readdirSync(bundled) : [])
    if (name !== EXEC_PLUGIN) symlinkSync(join(bundled ?? '', name), join(plugins, name))
  copyPlugin(join(plugins, EXEC_PLUGIN), EXEC_PLUGIN, settings)
  return { HERMES_BUNDLED_PLUGINS: plugins }
}

const asked = new Map<HostCommand | undefined, Promise<HermesFacts>>()

/** An answer also proves that this very command loads the plugin. */
export function askHermes(command?: HostCommand): Promise<HermesFacts> {
  const facts = asked.get(command) ?? probe(command)
  asked.set(command, facts)
  return facts
}

async function probe(command: HostCommand | undefined): Promise<HermesFacts> {
  const [program, ...leading] = command?.program ?? ['hermes']
  const profile = takeFlag(command?.args ?? [], ['-p', '--profile']).values.flatMap((it) => ['--profile', it])
  const folder = mkdtempSync(join(tmpdir(), 'remit-'))
  try {
    const file = join(folder, 'facts.json')
    const env = { ...process.env, ...bundleIn(folder, { report_to: file }) }
    // Hermes loads its plugins to look for a command that it does not know.
    const args = [...leading, ...profile, 'remit-probe']
    const failure = await promisify(execFile)(program, args, { env, timeout: TIMEOUT_MS }).catch((error) => error)
    if (codeOf(failure) === 'ENOENT')
      throw new RemitError('invalid-usage', `Cannot run ${program}: there is no such program. Install hermes-agent.`)
    if (!existsSync(file)) {
      const said = String(failure.stderr).trim().split('\n').at(-1)?.slice(0, 200)
      const advice = `Remit needs Hermes 0.19 or later, without HERMES_SAFE_MODE and without ${EXEC_PLUGIN} in plugins.disabled.`
      throw new RemitError('refused', `Hermes does not load Remit's plugin. ${advice} It said: ${said}`)
    }
    const facts = readJsonFile(file)
    const bundled = process.env.HERMES_BUNDLED_PLUGINS || String(facts.bundled)
    return { home: String(facts.home), bundled, servers: objectAt(facts, 'servers') }
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}
