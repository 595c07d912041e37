// `remit setup hermes`. The plugin routes the MCP servers as Hermes runs, so their entries stay as they are.
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import writeFileAtomic from 'write-file-atomic'
import { type Document, isMap, isScalar, isSeq, parseDocument } from 'yaml'
import { RemitError } from '../../../model/errors.ts'
import { decodeText } from '../../../model/text.ts'
import type { Changes, Wiring } from '../../setup/installer.ts'
import { objectAt, readJsonFile, stringsAt } from '../../setup/json-file.ts'
import { askHermes, copyPlugin, PLUGIN, PLUGIN_SOURCE, settingsOf } from './plugin.ts'

const ENABLED = ['plugins', 'enabled']

export async function install(wiring: Wiring, save: (changes: Changes) => void): Promise<string[]> {
  const { home } = await askHermes()
  const { file, folder } = placesIn(home)
  const config = readConfig(file)
  save({ home, hadPlugins: config.has('plugins') })
  copyPlugin(folder, PLUGIN, settingsOf(wiring))
  for (const list of ['enabled', 'disabled']) unlist(config, list)
  if (!isMap(config.get('plugins'))) config.set('plugins', config.createNode({}))
  if (isSeq(config.getIn(ENABLED))) config.addIn(ENABLED, PLUGIN)
  else config.setIn(ENABLED, [PLUGIN])
  writeConfig(file, config)
  return [file, folder]
}

export async function uninstall({ home, hadPlugins }: Changes): Promise<void> {
  const { file, folder } = placesIn(String(home))
  const config = readConfig(file)
  unlist(config, 'enabled')
  if (!hadPlugins && isDeepStrictEqual(config.toJS()?.plugins, { enabled: [] })) config.delete('plugins')
  if (existsSync(file)) writeConfig(file, config)
  rmSync(folder, { recursive: true, force: true })
}

export async function inspect(wiring: Wiring): Promise<string[]> {
  const { file, folder } = placesIn((await askHermes()).home)
  const plugins = objectAt(readConfig(file).toJS(), 'plugins')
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

function unlist(config: Document, list: string): void {
  const names = config.getIn(['plugins', list])
  if (isSeq(names)) names.items = names.items.filter((it) => !isScalar(it) || it.value !== PLUGIN)
}

/** Hermes reads YAML 1.1, and lets a key appear twice. */
function readConfig(file: string): Document {
  const text = existsSync(file) ? decodeText(readFileSync(file)) : ''
  const config: Document = parseDocument(text, { version: '1.1', uniqueKeys: false })
  const line = config.errors[0]?.linePos?.[0].line
  if (config.errors.length === 0 && (isMap(config.contents) || config.toJS() === null)) return config
  throw new RemitError('invalid-config', `${file} is not a YAML mapping (line ${line ?? 1}), so nothing was changed.`)
}

function writeConfig(file: string, config: Document): void {
  const text = config.toString({ lineWidth: 0, flowCollectionPadding: false })
  writeFileAtomic.sync(file, text, existsSync(file) ? {} : { mode: 0o600 })
}
