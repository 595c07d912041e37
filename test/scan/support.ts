import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { remit } from '../support/cli.ts'
import { scratch } from '../support/gateway.ts'

export const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('')

/** A project folder with `files` in it, and a home folder of its own at `home/`. */
export function project(files = {}) {
  const dir = scratch()
  const write = (path, content) => {
    mkdirSync(dirname(join(dir, path)), { recursive: true })
    writeFileSync(join(dir, path), Array.isArray(content) ? jsonLines(content) : content)
  }
  for (const [path, content] of Object.entries(files)) write(path, content)
  const env = { HOME: join(dir, 'home'), CLAUDE_CONFIG_DIR: '', CODEX_HOME: '' }
  const text = (args = [], input = '') => remit(['scan', ...args], { cwd: dir, env, input })
  const json = async (args = [], input = '') => {
    const { code, stdout, stderr } = await text([...args, '--json'], input)
    if (!stdout) throw new Error(stderr)
    return { code, ...JSON.parse(stdout) }
  }
  return { dir, write, text, json }
}
