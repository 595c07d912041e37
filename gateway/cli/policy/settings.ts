// What the `remit policy` commands take from the configuration. They run in CI, where its secrets may not exist.
import { existsSync, statSync } from 'node:fs'
import { dirname, relative, resolve } from 'node:path'
import { expand } from '../../config/expand.ts'
import { DEFAULT_CONFIG_FILE } from '../../config/load.ts'
import { policySchema } from '../../config/policy-schema.ts'
import { readTextFile } from '../../config/text-file.ts'
import { pathFrom } from '../../config/values.ts'
import { YamlFile } from '../../config/yaml-file.ts'
import { valueAt } from '../../json/value.ts'
import { RemitError } from '../../model/errors.ts'
import { check, summarise } from '../../model/problems.ts'
import type { Toolchain } from '../../policy/operator/compile/opa.ts'
import { type Bounds, DEFAULT_BOUNDS, type PolicySettings } from '../../policy/operator/settings.ts'

export interface PolicyOptions {
  config?: string
  opa?: string
  json?: boolean
}

export function configPath({ config }: PolicyOptions): string {
  return config ?? (process.env.REMIT_CONFIG || DEFAULT_CONFIG_FILE)
}

/** Undefined if there is no configuration, unless `--config` named one. */
export function configText(options: PolicyOptions): string | undefined {
  const file = configPath(options)
  return options.config !== undefined || existsSync(file) ? readTextFile(file) : undefined
}

/** The configuration before any schema is applied. A reference that cannot be filled in stays as it is. */
export function uncheckedConfig(options: PolicyOptions): unknown {
  const file = configPath(options)
  return expand(new YamlFile(file, configText(options) ?? '').value() ?? {}, dirname(file), process.env).value
}

/** The folder that a command works on, and how to compile and bound it. */
export function folderSettings(dir: string | undefined, options: PolicyOptions): Toolchain & { bounds: Bounds } {
  const settings = configuredPolicy(options)
  const origin = settings?.origin.kind === 'dir' ? settings.origin : undefined
  // opa runs in a temporary folder, where a relative path would mean nothing.
  const opa = options.opa && /[/\\]/.test(options.opa) ? resolve(options.opa) : options.opa
  return {
    dir: dir ?? (origin ? relative('.', origin.path) || '.' : 'policies'),
    opa: opa ?? origin?.opa,
    bounds: settings?.bounds ?? DEFAULT_BOUNDS,
  }
}

/** The policy to try: the folder or bundle at `path`, else the folder of sources, else the configured bundle. */
export function candidateSettings(path: string | undefined, options: PolicyOptions): PolicySettings {
  const { dir, opa, bounds } = folderSettings(path, options)
  const stats = statSync(dir, { throwIfNoEntry: false })
  const configured = path === undefined && !stats ? configuredPolicy(options) : undefined
  if (configured) return configured
  const isBundle = stats?.isFile()
  return { origin: isBundle ? { kind: 'file', path: dir } : { kind: 'dir', path: dir, opa }, pollMs: 60_000, bounds }
}

function configuredPolicy(options: PolicyOptions): PolicySettings | undefined {
  const file = configPath(options)
  const section = valueAt(uncheckedConfig(options), 'policy')
  const checked = check(policySchema(pathFrom(dirname(file))), section)
  if (checked.ok) return checked.value
  // A bundle's settings say nothing about a folder, and may refer to secrets that are not here.
  if (section === undefined || valueAt(section, 'bundle') !== undefined) return undefined
  throw new RemitError('invalid-config', `${file}, under policy: ${summarise(checked.problems)}`)
}
