import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join, relative, sep } from 'node:path'
import { isMap, parseDocument, stringify } from 'yaml'
import { YamlFile } from '../../config/yaml-file.ts'
import { messageOf, RemitError } from '../../model/errors.ts'
import { print, printJson } from '../output.ts'
import { usage } from '../wording.ts'
import { configPath, configText, type PolicyOptions } from './settings.ts'

const SHIPPED = new URL('../../../policies-rego/', import.meta.url)
const FILES = {
  'policy.rego': 'template/policy.rego',
  'policy_test.rego': 'template/policy_test.rego',
  'schema/input.schema.json': 'input.schema.json',
}

export function init(dir: string, options: PolicyOptions): void {
  const config = configPath(options)
  const text = configText(options)
  const folder = relative(dirname(config), dir).replaceAll(sep, '/') || '.'
  // The edit is worked out first, so that a configuration that cannot be edited leaves nothing half done.
  const edited = text === undefined ? undefined : withPolicy(config, text, folder)
  const written = writeFolder(dir)
  if (edited !== undefined) save(config, edited)

  if (options.json) {
    printJson({ dir, files: written, config: edited === undefined ? null : config })
    return
  }
  for (const file of written) print(`Wrote ${file}`)
  const section = `policy: { dir: ${folder} }`
  if (edited !== undefined) print(`Added ${section} to ${config}.`)
  else if (text !== undefined) print(`${config} already names a policy, and is unchanged. For this one, set ${section}`)
  else print(`There is no ${config} here. Add this to your configuration: ${section}`)
  print(`Next: edit ${join(dir, 'policy.rego')}, then run \`remit policy test\` and \`remit serve\`.`)
}

function writeFolder(dir: string): string[] {
  try {
    const taken = existsSync(dir) && readdirSync(dir).find((name) => /\.rego$/i.test(name))
    if (taken) throw new Error(`it already holds ${taken}`)
    const written: string[] = []
    for (const [name, source] of Object.entries(FILES)) {
      const file = join(dir, name)
      if (existsSync(file)) continue
      mkdirSync(dirname(file), { recursive: true })
      writeFileSync(file, readFileSync(new URL(source, SHIPPED)), { flag: 'wx' })
      written.push(file)
    }
    return written
  } catch (thrown) {
    throw usage(`Cannot start a policy in ${dir}: ${messageOf(thrown)}. Name another folder.`)
  }
}

/** The configuration with a `policy:` key, or undefined if it has one. */
function withPolicy(file: string, text: string, dir: string): string | undefined {
  const { document } = new YamlFile(file, text)
  if (document.has('policy')) return undefined
  // Appending keeps every byte that was there. It does not suit JSON, or a document with an end marker.
  const newline = text.includes('\r\n') ? '\r\n' : '\n'
  const appended =
    text + `${text.endsWith('\n') ? '' : '\n'}\n${stringify({ policy: { dir } })}`.replaceAll('\n', newline)
  const check = parseDocument(appended)
  if (check.errors.length === 0 && check.has('policy')) return appended
  if (!isMap(document.contents)) throw new RemitError('invalid-config', `${file}: expected a map of keys and values`)
  document.set('policy', { dir })
  return text.trimStart().startsWith('{"') || /^\s*\{\s+"/.test(text)
    ? `${JSON.stringify(document, null, 2)}\n`
    : document.toString()
}

function save(config: string, text: string): void {
  try {
    writeFileSync(config, text)
  } catch (thrown) {
    throw new RemitError('invalid-config', `Cannot add policy.dir to ${config}: ${messageOf(thrown)}. Add it by hand.`)
  }
}
