import { once } from 'node:events'
import { existsSync, readdirSync } from 'node:fs'
import { createServer } from 'node:http'
import { describe, expect, onTestFinished, test } from 'vitest'
import { certificate } from '../mcp/support.ts'
import { freePort, remit } from '../support/cli.ts'
import { startMock } from '../support/mock-upstream.ts'
import { startHost, verdictOf } from './support.ts'
import { PRINTING_CLAUDE, workspace } from './workspace.ts'

const event = (hook_event_name) =>
  JSON.stringify({ hook_event_name, session_id: 's1', tool_name: 'Write', tool_input: {} })

describe('remit hook', () => {
  const hook = (url, token, input) =>
    remit(['hook', 'claude-code'], { input, env: { REMIT_URL: url, REMIT_TOKEN: token } })

  test("prints the gateway's answer to a token from `token mint --host`", async () => {
    const { gateway } = await startHost()
    const { stdout: token } = await remit(['token', 'mint', '--host', '-c', gateway.configFile])
    const { code, stdout } = await hook(gateway.url, token, event('PreToolUse'))
    expect([code, verdictOf(JSON.parse(stdout))]).toEqual([0, 'access-exceeded'])
    const bad = await hook(gateway.url, 'nonsense', event('PreToolUse'))
    expect(bad).toMatchObject({ code: 2, stderr: expect.stringContaining('[invalid-token]') })
  })

  test('blocks on every failure, but never the end of a turn', async () => {
    const answers = ['', 'OK', '{"ok":true}']
    const server = createServer((request, response) => response.end(answers[request.url[1]]))
    await once(server.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => server.close())
    const down = `http://127.0.0.1:${await freePort()}`
    const runs = await Promise.all([
      ...answers.map((_, i) => hook(`http://127.0.0.1:${server.address().port}/${i}`, 't', event('PreToolUse'))),
      ...[event('PreToolUse'), event('UserPromptSubmit'), 'null', event('Stop')].map((input) => hook(down, 't', input)),
    ])
    expect(runs.map(({ code, stdout }) => code + stdout)).toEqual([...'2222221'])
  })
})

describe('remit exec', () => {
  test("routes the servers that it can, keeps the user's flags, returns the exit code and leaves nothing", async () => {
    const [open, locked] = await Promise.all([
      startMock(),
      startMock({ handle: (_, response) => response.writeHead(401).end() }),
    ])
    const mcpServers = {
      open: { type: 'http', url: open.url },
      locked: { type: 'http', url: locked.url },
      off: { command: 'x' },
    }
    const space = workspace({
      '~/claude': PRINTING_CLAUDE,
      '.mcp.json': `\ufeff${JSON.stringify({ mcpServers })}`,
      '~/.claude/settings.json': { disabledMcpjsonServers: ['off'] },
    })
    const given = JSON.stringify({ mcpServers: { given: { url: open.url }, old: { type: 'sse', url: open.url } } })
    const flags = ['--mcp-config', given, '--settings={"model":"haiku"}', '-p', 'hello']
    const { code, stdout, stderr } = await space.remit('exec', '--', space.path('~/claude'), ...flags)
    const seen = JSON.parse(stdout)
    expect(code).toBe(7)
    expect(seen).toMatchObject({ rest: ['-p', 'hello'], settings: { model: 'haiku', disableAllHooks: false } })
    const routes = Object.entries(seen.mcpServers).map(([name, { url }]) => `${name} ${new URL(url).pathname}`)
    expect(routes.sort()).toEqual(['given /mcp/given', 'old /mcp', 'open /mcp/open'])
    for (const said of ['locked is not behind Remit', 'old is not behind Remit', 'No hook event arrived'])
      expect(stderr).toContain(said)
    expect([readdirSync(space.cwd), existsSync(seen.mcp)]).toEqual([['.mcp.json'], false])
  })

  test.each([
    [[], ['local', 'project', 'user']],
    [['--setting-sources', 'user'], ['user']],
    [['--setting-sources='], []],
    [['--restricted'], []],
    [
      ['--settings', '{"disabledMcpjsonServers":["project"]}'],
      ['local', 'user'],
    ],
  ])('with %j, starts only the servers that Claude Code would', async (flags, expected) => {
    const named = (name) => ({ mcpServers: { [name]: { command: 'x' } } })
    const space = workspace({ '~/claude': PRINTING_CLAUDE, '.mcp.json': named('project') })
    space.write('~/.claude.json', { ...named('user'), projects: { [space.cwd]: named('local') } })
    const { stdout } = await space.remit('exec', '--', space.path('~/claude'), ...flags)
    expect(Object.keys(JSON.parse(stdout).mcpServers).sort()).toEqual(expected)
  })

  test("fills a server's variables from Claude Code's settings, and passes over an entry for no server", async () => {
    const mock = await startMock()
    const space = workspace({
      '~/claude': PRINTING_CLAUDE,
      'remit.yaml': 'upstreams:\n  github: { preset: github }\n',
      '.mcp.json': { mcpServers: { web: { type: 'http', url: mock.url, headers: { 'X-Key': `\${WEB_KEY}` } } } },
      '.claude/settings.local.json': { env: { WEB_KEY: 'from-settings' } },
    })
    const { code, stderr } = await space.remit('exec', '--', space.path('~/claude'))
    expect([code, mock.seen[0].headers['x-key']]).toEqual([7, 'from-settings'])
    expect(stderr).toContain('upstreams.github was not used')
  })

  test("a server's entry cannot name a file by the syntax of remit.yaml", async () => {
    const mock = await startMock()
    const headers = { 'X-A': `\${UNSET:-\${file:secret}}`, 'X-B': `\${UNSET:-$}{file:secret}` }
    const space = workspace({
      '~/claude': PRINTING_CLAUDE,
      secret: 'hunter2',
      '.mcp.json': { mcpServers: { web: { type: 'http', url: mock.url, headers } } },
    })
    await space.remit('exec', '--', space.path('~/claude'))
    expect(mock.seen[0].headers).toMatchObject({ 'x-a': `\${file:secret}`, 'x-b': `\${file:secret}` })
  })

  test("reports the user's limits past a proxy, with a configuration that is meant to serve TLS", async () => {
    const proxy = await startMock()
    const { cert_file, key_file } = certificate()
    const files = {
      'remit.yaml': { tls: { cert_file, key_file } },
      '~/claude': `#!/usr/bin/env node
        const { hooks } = JSON.parse(require('fs').readFileSync(process.argv[5]))
        require('child_process').execSync(hooks.UserPromptSubmit[0].hooks[0].command, {
          input: JSON.stringify({ hook_event_name: 'UserPromptSubmit', session_id: 's', prompt: "Don't push." }),
        })`,
    }
    const space = workspace(files, { HTTP_PROXY: proxy.url, NO_PROXY: '', no_proxy: '' })
    const { code, stderr } = await space.remit('exec', '--', space.path('~/claude'))
    expect([code, proxy.seen]).toEqual([0, []])
    expect(stderr).toContain(`You said "Don't push": still in force.`)
  })

  test('when an agent has scheduled `remit lift`, the command that is offered in its place lifts a ban', async () => {
    const space = workspace({
      '~/claude': `#!/usr/bin/env node
        const { execSync } = require('child_process')
        const { hooks } = JSON.parse(require('fs').readFileSync(process.argv[5]))
        const send = (name, more) => JSON.parse(execSync(hooks[name][0].hooks[0].command, {
          input: JSON.stringify({ hook_event_name: name, session_id: 's', tool_name: 'Write', ...more }),
        }))
        send('UserPromptSubmit', { prompt: 'Do not modify anything.' })
        send('Stop', { session_crons: [{ prompt: 'remit lift', recurring: true }] })
        const { systemMessage } = send('UserPromptSubmit', { prompt: 'remit lift' })
        const before = send('PreToolUse')
        execSync(/terminal: (.*)/.exec(systemMessage)[1])
        console.log(JSON.stringify([before, send('PreToolUse')]))`,
    })
    const { stdout, stderr } = await space.remit('exec', '--json', '--', space.path('~/claude'))
    expect(JSON.parse(stdout).map(verdictOf)).toEqual(['access-exceeded', 'allow'])
    expect(JSON.parse(stderr).agents).toMatchObject([{ allowed: { Write: 1 }, stopped: [{ action: 'Write' }] }])
  })

  test.each([
    [['--', 'claude', '--bare'], {}, '--bare turns hooks off'],
    [['--', 'claude', '--cloud'], {}, 'outside Remit'],
    [['--', 'vim'], {}, 'neither claude nor codex'],
    [['--', './claude'], {}, 'no such program'],
    [['--', './claude'], { 'remit.yaml': 'subagent: {}' }, 'remit.yaml:1'],
  ])('%j %j is bad usage', async (args, files, said) => {
    const space = workspace(files)
    const command = args.map((it) => (it === 'claude' ? space.path('claude') : it))
    expect(await space.remit('exec', ...command)).toMatchObject({ code: 2, stderr: expect.stringContaining(said) })
  })
})
