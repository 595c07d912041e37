// A hook gets only "/audit", so the words of the slash command or skill are read from its file.
import { join } from 'node:path'
import { isObject, valueAt } from '../../json/value.ts'
import { readIfThere, readJsonIfThere, upToRepository } from '../disk.ts'
import type { Folders } from '../event.ts'

const COMMAND = /^\s*\/([\p{L}\p{N}_][\p{L}\p{N}_.-]*(?::[\p{L}\p{N}_][\p{L}\p{N}_.-]*){0,8})(?:\s+(.*))?$/su
/** Characters that repeated arguments may add to a file's text. */
const MAX_FILLED = 1024 * 1024
/** Characters of the arguments that are split into words. */
const MAX_SPLIT = 16 * 1024
const WORD = /(?:"[^"]*"|'[^']*'|\S)+/g
const PLACEHOLDER = /\$(?:ARGUMENTS(?:\[(\d+)\])?|(\d+\b|[A-Za-z_][\w-]*))/g
const FRONT_MATTER = /^---\r?\n.*?\n---/s
/** The names that the front matter gives to the arguments, in their order. */
const NAMES = /^arguments:(.*(?:\r?\n[ -].*){0,100})/m

/** The text that a prompt such as `/audit src` stands for, with its arguments filled in. */
export function commandTexts(prompt: string, { projectDir, configDir }: Folders): string[] {
  const [, name, args = ''] = COMMAND.exec(prompt) ?? []
  if (!name) return []
  const parts = name.split(':')
  const own = [configDir ?? [], projectDir ? upToRepository(projectDir).map((it) => join(it, '.claude')) : []].flat()
  const places = [
    ...own.map((folder) => ({ folder, path: parts })),
    ...pluginFolders(parts[0], configDir).map((folder) => ({ folder, path: parts.slice(1) })),
  ]
  // A skill outranks a command of the same name, and the user's own outranks the project's.
  const files = [
    ...places.map(({ folder, path }) => join(folder, 'skills', ...path, 'SKILL.md')),
    ...places.map(({ folder, path }) => `${join(folder, 'commands', ...path)}.md`),
  ]
  for (const file of files) {
    const text = readIfThere(file)
    if (text !== undefined) return [withArguments(text, args)]
  }
  return []
}

/** As Claude Code does: `$0` is the first argument, and a number with no argument stays as it is. */
function withArguments(text: string, args: string): string {
  const words = (args.slice(0, MAX_SPLIT).match(WORD) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'))
  const names: string[] = NAMES.exec(FRONT_MATTER.exec(text)?.[0] ?? '')?.[1]?.match(/[A-Za-z_][\w-]*/g) ?? []
  let added = 0
  return text.replace(PLACEHOLDER, (placeholder, index?: string, name = '') => {
    const position = index ?? (/^\d+$/.test(name) ? name : names.indexOf(name))
    const value = placeholder === '$ARGUMENTS' ? args : words[Number(position)]
    added += value?.length ?? 0
    return value === undefined || added > args.length + MAX_FILLED ? placeholder : value
  })
}

function pluginFolders(plugin: string | undefined, configDir: string | undefined): string[] {
  const plugins = configDir && valueAt(readJsonIfThere(join(configDir, 'plugins/installed_plugins.json')), 'plugins')
  return Object.entries(isObject(plugins) ? plugins : {})
    .flatMap(([id, installs]) => (id.startsWith(`${plugin}@`) ? installs : []))
    .map((install) => valueAt(install, 'installPath'))
    .filter((path) => typeof path === 'string')
}
