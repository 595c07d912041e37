import { homedir } from 'node:os'
import { resolve } from 'node:path'
import { readTextFile } from '../config/text-file.ts'
import { YamlFile } from '../config/yaml-file.ts'
import { type Grant, grantSchema } from '../model/grant.ts'
import { check } from '../model/problems.ts'
import type { GrantOptions } from './options.ts'
import { usage } from './wording.ts'

/** Inline JSON, or the path of a JSON or YAML file. */
export function readGrant(source: string, flag: string): Grant {
  const inline = source.trimStart().startsWith('{')
  return new YamlFile(inline ? flag : source, inline ? source : readTextFile(source)).parse(grantSchema)
}

/** The grant that the flags describe, or undefined if none was given. */
export function grantOf(options: GrantOptions): Grant | undefined {
  const { grant, maxCalls } = options
  const max_calls = maxCalls !== undefined && /^\d+$/.test(maxCalls) ? Number(maxCalls) : maxCalls
  const flags = Object.entries({
    access: options.access,
    tools: options.tools,
    deny_tools: options.denyTools,
    deny_effects: options.denyEffects,
    write_paths: options.writePaths?.map(absolute),
    deny_write_paths: options.denyWritePaths?.map(absolute),
    deny_commands: options.denyCommands,
    ask_above: options.askAbove,
    max_calls,
  }).filter(([, value]) => value !== undefined)
  const base = grant === undefined ? undefined : readGrant(grant, '--grant')
  if (flags.length === 0) return base
  const flagOf = (key: unknown): string => `--${String(key).replaceAll('_', '-')}`
  // One overriding the other could quietly widen what a file had limited.
  const twice = flags.find(([key]) => base && key in base)
  if (twice) throw usage(`${flagOf(twice[0])}: --grant states this too; keep one`)
  const result = check(grantSchema, Object.fromEntries(flags))
  if (result.ok) return { ...base, ...result.value }
  throw usage(result.problems.map(({ path, message }) => `${flagOf(path[0])}: ${message}`).join('\n'))
}

/** A shell leaves `~` alone after a comma or inside quotes. */
function absolute(path: string): string {
  return resolve(path.replace(/^~(?=\/|$)/, () => homedir()))
}
