import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { certificate } from '../mcp/support.ts'
import { freePort, remit, serve } from '../support/cli.ts'
import { writeSetup } from '../support/gateway.ts'
import { startMock } from '../support/mock-upstream.ts'
import { workspace } from './workspace.ts'

describe('remit setup claude-code', () => {
  const SETTINGS = '.claude/settings.local.json'

  test("keeps the user's settings, can be repeated, and is undone around later edits", async () => {
    const { url } = await startMock()
    const settings = { model: 'opus', hooks: { PreToolUse: [{ hooks: [{ type: 'command', command: 'mine' }] }] } }
    const space = workspace({ [SETTINGS]: settings })
    const state = { theme: 'dark', projects: { [space.cwd]: { mcpServers: { web: { type: 'http', url } } } } }
    space.write('~/.claude.json', state)
    await space.remit('setup', 'claude-code')
    const { config } = JSON.parse((await space.remit('setup', 'claude-code', '--json')).stdout)
    expect(readFileSync(config, 'utf8')).toContain(url)
    expect(space.json(SETTINGS).hooks.PreToolUse).toEqual([settings.hooks.PreToolUse[0], expect.anything()])
    expect(space.json('~/.claude.json').projects[space.cwd].mcpServers.web.url).toMatch(/\/mcp\/web$/)

    space.write(SETTINGS, { ...space.json(SETTINGS), model: 'haiku', disableAllHooks: true })
    const { code, stdout } = await space.remit('doctor')
    expect(code).toBe(1)
    for (const line of [/ok +upstream web +tools: 1 read/, /FAIL.*disableAllHooks/, /FAIL.*remit serve -c/])
      expect(stdout).toMatch(line)

    await space.remit('setup', 'claude-code', '--undo')
    expect(space.json(SETTINGS)).toEqual({ ...settings, model: 'haiku', disableAllHooks: true })
    expect(space.json('~/.claude.json')).toEqual(state)
  })

  test('follows servers that were changed or removed since, and an undo leaves them so', async () => {
    const space = workspace()
    const state = (mcpServers) => ({ projects: { [space.cwd]: { mcpServers } } })
    space.write('~/.claude.json', state({ a: { command: 'old' }, b: { command: 'old' }, c: { command: 'old' } }))
    const { config } = JSON.parse((await space.remit('setup', 'claude-code', '--json')).stdout)
    writeFileSync(config, readFileSync(config, 'utf8').replaceAll('roots: true', 'roots: false'))
    const { c } = space.json('~/.claude.json').projects[space.cwd].mcpServers
    space.write('~/.claude.json', state({ a: { command: 'new' }, c }))

    await space.remit('setup', 'claude-code')
    const upstreams = Object.entries(parse(readFileSync(config, 'utf8')).upstreams)
    expect(upstreams.map(([name, it]) => `${name} ${it.command} ${it.roots}`)).toEqual(['a new false', 'c old false'])
    await space.remit('setup', 'claude-code', '--undo')
    expect(space.json('~/.claude.json')).toEqual(state({ a: { command: 'new' }, c: { command: 'old' } }))
  })

  test('an undo takes the hooks out even when its record is gone', async () => {
    const space = workspace({ [SETTINGS]: { model: 'opus' } })
    await space.remit('setup', 'claude-code')
    rmSync(space.path('~/.local'), { recursive: true })
    await space.remit('setup', 'claude-code', '--undo')
    expect(space.json(SETTINGS)).toEqual({ model: 'opus', disableAllHooks: false })
  })

  test('says what to do with a configuration that only `remit exec` can use', async () => {
    const space = workspace({ 'remit.yaml': 'subagents: { max_launches: 5 }' })
    const { code, stderr } = await space.remit('setup', 'claude-code')
    expect([code, existsSync(space.path(SETTINGS))]).toEqual([2, false])
    expect((await space.remit('setup', 'claude-code', '-c', /Add -c (\S+)/.exec(stderr)[1])).code).toBe(0)
  })

  test('uses a configuration of your own without changing it', async () => {
    const space = workspace({ '.mcp.json': { mcpServers: { other: { command: 'x' } } } })
    writeSetup({ listen: '127.0.0.1:18787', upstreams: { files: { command: 'x' } } }, { dir: space.cwd })
    const before = space.text('remit.yaml')
    const answer = JSON.parse((await space.remit('setup', 'claude-code', '--json')).stdout)
    expect(answer).toMatchObject({
      url: 'http://127.0.0.1:18787',
      upstreams: ['files'],
      outside: { other: expect.any(String) },
    })
    expect(space.text('remit.yaml')).toBe(before)
  })

  test("in a linked worktree, routes servers under the main checkout's name, as Claude Code reads them", async () => {
    const space = workspace({ '.mcp.json': { mcpServers: { files: { command: 'x' } } } })
    space.write('.git', `gitdir: ${space.path('~/main')}/.git/worktrees/side\n`)
    await space.remit('setup', 'claude-code')
    expect(Object.keys(space.json('~/.claude.json').projects)).toEqual([space.path('~/main')])
  })

  test('a rerouted server keeps its variables and avoids the proxy, and one with a sign-in is left alone', async () => {
    const publishes = (_, response, request) => request.method === 'GET' && response.end('{"authorization_servers":[]}')
    const { url } = await startMock({ handle: publishes })
    const settings = '{\r\n\t"big": 12345678901234567890,\r\n\t"env": {\r\n\t\t"REGION": "eu"\r\n\t}\r\n}'
    const files = {
      [SETTINGS]: settings,
      '.mcp.json': { mcpServers: { local: { command: 'x' }, late: { url }, held: { url } } },
      '~/.claude/.credentials.json': { mcpOAuth: { 'held|0123': { accessToken: 'a' } } },
    }
    const space = workspace(files, { DISPLAY: ':7', HTTP_PROXY: url, NO_PROXY: 'corp.example', no_proxy: '' })
    const { config, outside } = JSON.parse((await space.remit('setup', 'claude-code', '--json')).stdout)
    expect(outside).toEqual({ late: expect.stringContaining('sign-in'), held: expect.stringContaining('sign-in') })
    expect(parse(readFileSync(config, 'utf8')).upstreams.local.env).toMatchObject({ DISPLAY: ':7', REGION: 'eu' })
    expect(space.json(SETTINGS).env.NO_PROXY).toBe('corp.example,127.0.0.1')
    await space.remit('setup', 'claude-code', '--undo')
    expect(space.text(SETTINGS)).toBe(settings)
  })

  test('a mistake in the configuration leaves the earlier set-up in place', async () => {
    const space = workspace()
    const { config } = JSON.parse((await space.remit('setup', 'claude-code', '--json')).stdout)
    const before = space.text(SETTINGS)
    writeFileSync(config, readFileSync(config, 'utf8').replace(/^listen: .*/m, 'listen: nonsense'))
    expect((await space.remit('setup', 'claude-code')).code).toBe(2)
    expect(space.text(SETTINGS)).toBe(before)
  })

  test('`remit doctor` reaches a gateway that serves TLS, and says when its certificate is not trusted', async () => {
    const { ca_file, cert_file, key_file } = certificate()
    const space = workspace()
    const setup = writeSetup(
      { listen: `127.0.0.1:${await freePort()}`, tls: { cert_file, key_file } },
      { dir: space.cwd },
    )
    await serve(setup)
    await space.remit('setup', 'claude-code')
    expect((await space.remit('doctor')).stdout).toMatch(/FAIL +claude-code gateway .*certificate/)
    const env = { HOME: space.path('~/'), XDG_STATE_HOME: '', NODE_EXTRA_CA_CERTS: ca_file }
    expect((await remit(['doctor'], { cwd: space.cwd, env })).stdout).toMatch(/https:.* takes the host token/)
  })

  test('changes nothing when it cannot read the settings', async () => {
    const space = workspace({ [SETTINGS]: '{ // mine\n}' })
    expect(await space.remit('setup', 'claude-code')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(SETTINGS),
    })
    expect([space.text(SETTINGS), existsSync(space.path('~/.claude.json'))]).toEqual(['{ // mine\n}', false])
  })
})
