import { dirname, resolve } from 'node:path'
import { isPair, isScalar, visit } from 'yaml'
import { z } from 'zod'
import { isObject } from '../json/value.ts'
import { codeOf, RemitError } from '../model/errors.ts'
import { type BeforeRead, expand } from './expand.ts'
import { type Config, configSchema } from './schema.ts'
import { readTextFile } from './text-file.ts'
import { YamlFile } from './yaml-file.ts'

export const DEFAULT_CONFIG_FILE = 'remit.yaml'

/** Throws `invalid-config`, with a line for each problem that names the file, line, key and fix. */
export function loadConfig(path: string, env: NodeJS.ProcessEnv = process.env, beforeRead?: BeforeRead): Config {
  beforeRead?.(path)
  return parseConfig(readConfig(path), path, env, beforeRead)
}

/** As `loadConfig`, for text that stands for the file at `path`. */
export function parseConfig(
  text: string,
  path: string,
  env: NodeJS.ProcessEnv = process.env,
  beforeRead?: BeforeRead,
): Config {
  const folder = dirname(resolve(path))
  const file = open(text, path)
  const { value, problems } = expand(file.value() ?? {}, folder, env, beforeRead)
  const config = file.parse(configSchema(folder), value, problems)
  if (config.pins) beforeRead?.(config.pins.file)
  return config
}

/** Some top-level keys alone, so that a command needs no credential that it does not use. */
export function loadSections<T extends z.ZodRawShape>(
  path: string,
  shapeFor: (folder: string) => T,
): z.output<z.ZodObject<T>> {
  const folder = dirname(resolve(path))
  const shape = shapeFor(folder)
  const file = open(readConfig(path), path)
  const whole = file.value() ?? {}
  const wanted = isObject(whole)
    ? Object.fromEntries(Object.entries(whole).filter(([key]) => Object.hasOwn(shape, key)))
    : whole
  const { value, problems } = expand(wanted, folder, process.env)
  return file.parse(z.object(shape), value, problems)
}

function readConfig(path: string): string {
  try {
    return readTextFile(path)
  } catch (error) {
    if (!(error instanceof RemitError) || codeOf(error.cause) !== 'ENOENT') throw error
    throw new RemitError(
      'invalid-config',
      `${error.message}. Run \`remit init\` to make one, or name one with --config.`,
    )
  }
}

function open(text: string, path: string): YamlFile {
  const file = new YamlFile(path, text)
  // Under these keys a process or server gets the very text that was typed: 1.10 and 007 are not numbers there.
  visit(file.document, {
    Scalar(position, node, ancestors) {
      const keys = ancestors.flatMap((it) => (isPair(it) && isScalar(it.key) ? [it.key.value] : []))
      const verbatim =
        keys[0] === 'upstreams'
          ? ['args', 'env', 'headers', 'read_headers'].includes(String(keys[2]))
          : keys.join('.') === 'admin.token'
      if (verbatim && position !== 'key' && node.value !== null && typeof node.value !== 'string')
        node.value = node.source
    },
  })
  return file
}
