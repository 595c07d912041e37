// Each preset against the real package, and the example that runs on three of them.

import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { delimiter, join } from 'node:path'
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { pythonEnvironment } from '../../build/python.ts'
import { ROOT } from '../../build/tools.ts'
import { remit, run } from '../support/cli.ts'
import { scratch, startGateway, writeSetup } from '../support/gateway.ts'
import { connect, decisionOf, filesystemServer } from '../support/mcp.ts'
import { CHROMIUM } from './console/browser.ts'

const npm = (name) => join(ROOT, 'node_modules/.bin', name)
let python

beforeAll(() => {
  python = pythonEnvironment()
}, 300_000)

/** Returns a function that calls a tool under a grant, and gives `ok` or the rule that refused it. */
async function through(upstream) {
  const gateway = await startGateway({ upstreams: { real: upstream } })
  const clients = new Map()
  const call = async (grant, name, args) => {
    if (!clients.has(grant)) clients.set(grant, await connect(gateway, 'real', await gateway.offlineRun({ grant })))
    const result = await clients.get(grant).callTool({ name, arguments: args })
    return decisionOf(result)?.reasons[0].rule ?? (result.isError ? result.content[0].text : 'ok')
  }
  return Object.assign(call, { last: () => gateway.decisions('tool').at(-1).input })
}

const READ = { access: 'read' }

test('filesystem: a dry run reads, and every write names its paths', async () => {
  const dir = scratch()
  const [open, kept] = [join(dir, 'open.txt'), join(dir, 'kept.txt')]
  writeFileSync(kept, 'old')
  const call = await through({ ...filesystemServer(dir), preset: 'filesystem' })
  const edit = { path: kept, edits: [{ oldText: 'old', newText: 'new' }] }
  expect([await call(READ, 'edit_file', { ...edit, dryRun: true }), await call(READ, 'edit_file', edit)]).toEqual([
    'ok',
    'access-exceeded',
  ])
  const grant = { access: 'destructive', deny_write_paths: [kept] }
  expect(await call(grant, 'write_file', { path: open, content: 'x' })).toBe('ok')
  expect(call.last().writes).toEqual([open])
  for (const [name, args] of [
    ['edit_file', edit],
    ['write_file', { path: 'kept.txt', content: 'x' }],
    ['move_file', { source: kept, destination: join(dir, 'moved.txt') }],
  ])
    expect(await call(grant, name, args)).toBe('path-not-granted')
  expect(readFileSync(kept, 'utf8')).toBe('old')
})

test('git and memory: a commit and a deletion are effects', async () => {
  const repo_path = scratch()
  execFileSync('git', ['init', '--quiet', repo_path])
  writeFileSync(join(repo_path, 'a'), '')
  const grant = { access: 'destructive', deny_effects: ['commit', 'delete'] }
  const git = await through({ command: join(python, 'mcp-server-git'), preset: 'git' })
  expect(await git(grant, 'git_add', { repo_path, files: ['a'] })).toBe('ok')
  expect(git.last().writes).toEqual([repo_path])
  expect(await git(grant, 'git_commit', { repo_path, message: 'x' })).toBe('effect-not-granted')
  expect(execFileSync('git', ['rev-list', '--all'], { cwd: repo_path, encoding: 'utf8' })).toBe('')

  const file = join(scratch(), 'memory.jsonl')
  const memory = await through({ command: npm('mcp-server-memory'), env: { MEMORY_FILE_PATH: file }, preset: 'memory' })
  expect(
    await memory(grant, 'create_entities', { entities: [{ name: 'kept', entityType: 't', observations: [] }] }),
  ).toBe('ok')
  expect(await memory(grant, 'delete_entities', { entityNames: ['kept'] })).toBe('effect-not-granted')
  expect(readFileSync(file, 'utf8')).toContain('kept')
})

test.skipIf(!CHROMIUM)(
  'playwright: a read-only run browses, and cannot name a file or run a script',
  async () => {
    const site = createServer((_, response) => response.end('<h1>Hello</h1>'))
    await once(site.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => site.close().closeAllConnections())
    const cwd = scratch()
    const args = ['--headless', '--isolated', '--no-sandbox', '--executable-path', CHROMIUM]
    const call = await through({ command: npm('playwright-mcp'), args, cwd, preset: 'playwright' })
    expect(await call(READ, 'browser_navigate', { url: `http://127.0.0.1:${site.address().port}/` })).toBe('ok')
    expect([await call(READ, 'browser_snapshot', {}), await call(READ, 'browser_tabs', { action: 'list' })]).toEqual([
      'ok',
      'ok',
    ])
    expect(await call(READ, 'browser_navigate', { url: 'javascript:void 0' })).toBe('access-exceeded')
    expect(await call(READ, 'browser_snapshot', { filename: 'page.md' })).toBe('access-exceeded')
    expect(existsSync(join(cwd, 'page.md'))).toBe(false)
    expect(await call({ access: 'destructive' }, 'browser_snapshot', { filename: 'page.md' })).toBe('ok')
    expect([call.last().writes, existsSync(join(cwd, 'page.md'))]).toEqual([[join(cwd, 'page.md')], true])
  },
  120_000,
)

test('real servers match the pins that were taken of them', async () => {
  const upstreams = {
    files: filesystemServer(scratch()),
    web: { command: join(python, 'mcp-server-fetch'), preset: 'fetch' },
  }
  const setup = writeSetup({ upstreams, pins: 'remit.lock' })
  expect((await remit(['tools', '--pin'], { cwd: setup.dir })).code).toBe(0)
  const gateway = await startGateway({}, { setup })
  const agent = await gateway.offlineRun()
  for (const [name, count] of [
    ['files', 14],
    ['web', 1],
  ])
    expect((await (await connect(gateway, name, agent)).listTools()).tools).toHaveLength(count)
  expect((await gateway.health()).body.status).toBe('ok')
}, 120_000)

test('the example stops only the post that could leak', async () => {
  const env = { PATH: python + delimiter + process.env.PATH }
  const { code, stdout, stderr } = await run(npm('tsx'), ['examples/labels/main.ts'], { cwd: ROOT, env })
  expect(code, stderr).toBe(0)
  expect(stdout.match(/^(allowed|STOPPED) .*/gm)).toEqual([
    'allowed  researcher: web/fetch',
    'allowed  accountant: files/read_text_file',
    'allowed  poster: board/create_entities',
    'STOPPED  poster: board/create_entities',
  ])
  expect(stdout).toMatch(/The board holds: .*Version 2/)
  expect(stdout).not.toContain('Acme')
}, 120_000)
