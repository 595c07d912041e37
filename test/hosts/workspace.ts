import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { remit } from '../support/cli.ts'
import { scratch } from '../support/gateway.ts'

/** A project and a home of their own. */
export function workspace(files = {}, variables = {}) {
  const [cwd, home] = [scratch(), scratch()]
  const path = (name) => (name.startsWith('~/') ? join(home, name.slice(2)) : join(cwd, name))
  const write = (name, content) => {
    mkdirSync(dirname(path(name)), { recursive: true })
    writeFileSync(path(name), typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o755 })
  }
  for (const [name, content] of Object.entries(files)) write(name, content)
  const env = { HOME: home, XDG_STATE_HOME: '', CLAUDE_CONFIG_DIR: '', CODEX_HOME: '', CLAUDE_CODE_SIMPLE: '' }
  const text = (name) => readFileSync(path(name), 'utf8')
  return {
    cwd,
    path,
    write,
    text,
    json: (name) => JSON.parse(text(name)),
    remit: (...args) => remit(args, { cwd, env: { ...env, ...variables } }),
  }
}

/** A stand-in for Claude Code that prints what it was given. */
export const PRINTING_CLAUDE = `#!/usr/bin/env node
  const [, mcp, , settings, ...rest] = process.argv.slice(2)
  const read = (file) => JSON.parse(require('fs').readFileSync(file))
  console.log(JSON.stringify({ ...read(mcp), settings: read(settings), rest, mcp }))
  process.exit(7)`
