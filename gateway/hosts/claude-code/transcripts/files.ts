// Claude Code saves `<config>/projects/<project>/<session>.jsonl`, with each sub-agent under `<session>/subagents/`.
import { type Dirent, existsSync, readdirSync } from 'node:fs'
import { basename, join } from 'node:path'
import { isObject, type JsonObject } from '../../../json/value.ts'
import { readJsonIfThere } from '../../disk.ts'

/** A workflow's agents lie six folders below `<config>`. */
const MAX_DEPTH = 8
const NOT_ENTERED = ['node_modules', '.git']

/** Each session's main file comes before its sub-agents'. */
export function transcriptsUnder(folder: string, depth = 0): string[] {
  const entries = entriesOf(folder)
  const folders = entries.filter((it) => it.isDirectory() && depth < MAX_DEPTH && !NOT_ENTERED.includes(it.name))
  return [
    ...entries.filter((it) => it.isFile() && /\.jsonl$/i.test(it.name)).map((it) => join(folder, it.name)),
    ...folders.flatMap((it) => transcriptsUnder(join(folder, it.name), depth + 1)),
  ]
}

export function subagentTranscriptsOf(file: string): string[] {
  return transcriptsUnder(join(file.replace(/\.jsonl$/i, ''), 'subagents'))
}

export function savedFolderOf(configDir: string, projectDir: string): string {
  return join(configDir, 'projects', projectDir.replace(/[^A-Za-z0-9]/g, '-'))
}

export function findSavedSession(configDir: string, id: string): string | undefined {
  if (!/^[\w-]{1,64}$/.test(id)) return undefined
  const projects = join(configDir, 'projects')
  return entriesOf(projects)
    .map((it) => join(projects, it.name, `${id}.jsonl`))
    .find(existsSync)
}

/** For a sub-agent's transcript: its id, and what the file beside it says. */
export function metaOf(file: string): { agent: string; meta: JsonObject } | undefined {
  const agent = /^agent-(.+)\.jsonl$/.exec(basename(file))?.[1]
  const meta = agent && readJsonIfThere(file.replace(/\.jsonl$/, '.meta.json'))
  return agent && isObject(meta) ? { agent, meta } : undefined
}

function entriesOf(folder: string): Dirent[] {
  if (!existsSync(folder)) return []
  return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))
}
