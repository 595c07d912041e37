// `remit setup hermes`. The plugin routes the MCP servers as Hermes runs, so their entries stay as they are.
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import writeFileAtomic from 'write-file-atomic'
import { type Document, isMap, isScalar, parseDocument, stringify } from 'yaml'
import type { JsonObject } from '../../../json/value.ts'
import { RemitError } from '../../../model/errors.ts'
import { decodeText } from '../../../model/text.ts'
import type { Changes, Wiring } from '../../setup/installer.ts'
import { objectAt, readJsonFile, stringsAt } from '../../setup/json-file.ts'
import { askHermes, copyPlugin, PLUGIN, PLUGIN_SOURCE, settingsOf } from './plugin.ts'

interface Config {
  text: string
  yaml: Document.Parsed
  plugins: JsonObject
}

export async function install(wiring: Wiring, save: (changes: Changes) => void): Promise<string[]> {
  const { home } = await askHermes()
  const { file, folder } = placesIn(home)
  const config = readConfig(file)
  save({ home, hadPlugins: config.yaml.has('plugins') })
  copyPlugin(folder, PLUGIN, settingsOf(wiring))
  const { plugins } = config
  const disabled = 'disabled' in plugins && { disabled: othersIn(plugins, 'disabled') }
  writePlugins(file, config, { ...plugins, enabled: [...othersIn(plugins, 'enabled'), PLUGIN], ...disabled })
  return [file, folder]
}

export async function uninstall({ home, hadPlugins }: Changes): Promise<void> {
  const { file, folder } = placesIn(String(home))
  const config = readConfig(file)
  const plugins = { ...config.plugins, enabled: othersIn(config.plugins, 'enabled') }
  const onlyOurs = !hadPlugins && isDeepStrictEqual(plugins, { enabled: [] })
  if (stringsAt(config.plugins, 'enabled').includes(PLUGIN)) writePlugins(file, config, onlyOurs ? undefined : plugins)
  rmSync(folder, { recursive: true, force: true })
}

export async function inspect(wiring: Wiring): Promise<string[]> {
  const { file, folder } = placesIn((await askHermes()).home)
  const { plugins } = readConfig(file)
  const enabled = stringsAt(plugins, 'enabled').includes(PLUGIN) && !stringsAt(plugins, 'disabled').includes(PLUGIN)
  const isCopied = (name: string): boolean =>
    existsSync(join(folder, name)) && readFileSync(join(folder, name)).equals(readFileSync(join(PLUGIN_SOURCE, name)))
  const current =
    readdirSync(PLUGIN_SOURCE).every((it) => !it.endsWith('.py') || isCopied(it)) &&
    isDeepStrictEqual(readJsonFile(join(folder, 'settings.json')), settingsOf(wiring))
  const again = 'Run `remit setup hermes` again.'
  return [
    ...(enabled ? [] : [`${file} does not enable Remit's plugin, so tools run unchecked. ${again}`]),
    ...(current ? [] : [`${folder} does not hold this installation's plugin. ${again}`]),
  ]
}

function placesIn(home: string): { file: string; folder: string } {
  return { file: join(home, 'config.yaml'), folder: join(home, 'plugins', PLUGIN) }
}

function othersIn(plugins: JsonObject, list: string): string[] {
  return stringsAt(plugins, list).filter((it) => it !== PLUGIN)
}

/** Hermes reads YAML 1.1, and of two keys with one name takes the last. */
function readConfig(file: string): Config {
  const text = existsSync(file) ? decodeText(readFileSync(file)) : ''
  const yaml = parseDocument(text, { version: '1.1', uniqueKeys: false })
  const [error] = yaml.errors
  if (!error && (isMap(yaml.contents) || yaml.toJS() === null))
    return { text, yaml, plugins: objectAt(yaml.toJS(), 'plugins') }
  const line = error?.linePos?.[0].line ?? 1
  throw new RemitError('invalid-config', `${file} is not a YAML mapping (line ${line}), so nothing was changed.`)
}

/** Only the text of the `plugins` key is replaced, so the rest stays as the user wrote it. */
function writePlugins(file: string, { text, yaml }: Config, plugins: JsonObject | undefined): void {
  const top = isMap(yaml.contents) ? yaml.contents : undefined
  const pair = top?.items.findLast(({ key }) => isScalar(key) && key.value === 'plugins')
  const [from, to] = pair ? [pair.key.range[0], (pair.value ?? pair.key).range[2]] : [text.length, text.length]
  const lineEnd = text.includes('\r\n') ? '\r\n' : '\n'
  const block = plugins ? stringify({ plugins }, { version: '1.1' }).replaceAll('\n', lineEnd) : ''
  const spliced = text.slice(0, from).replace(/[^\n]$/, `$&${lineEnd}`) + block + text.slice(to)
  // A file in an unusual layout, such as JSON, cannot be edited that way and is written afresh.
  const wanted = JSON.stringify({ ...yaml.toJS(), plugins })
  const check = parseDocument(spliced, { version: '1.1', uniqueKeys: false })
  const fits = check.errors.length === 0 && JSON.stringify(check.toJS() ?? {}) === wanted
  const edited = fits ? spliced : stringify({ ...yaml.toJS(), plugins }, { version: '1.1' })
  writeFileAtomic.sync(file, edited, existsSync(file) ? {} : { mode: 0o600 })
}
