import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { loadConfig } from '../../../gateway/index.ts'
import { workspace } from '../../hosts/workspace.ts'
import { pressConnect, startOAuthServer } from '../../identity/oauth-server.ts'
import { CLI, remit } from '../../support/cli.ts'
import { startGateway } from '../../support/gateway.ts'
import { connect } from '../../support/mcp.ts'
import { startOidc, userAgent } from '../../support/oidc.ts'

/** What `BROWSER` names: it signs in as ana. */
const BROWSER = `#!/usr/bin/env node
  const cookies = new Map()
  async function visit(url, init) {
    const response = await fetch(url, { ...init, redirect: 'manual', headers: { cookie: [...cookies.values()].join('; ') } })
    for (const line of response.headers.getSetCookie()) cookies.set(line.split('=')[0], line.split(';')[0])
    if (response.headers.has('location')) return visit(new URL(response.headers.get('location'), url))
    if ((await response.text()).includes('<form')) return visit(url, { method: 'POST', body: 'user=ana' })
  }
  visit(process.argv[2])`

/** A stand-in for Claude Code that lists the tools of its one server. */
const LISTING_CLAUDE = `#!/usr/bin/env node
  const { url, headers } = JSON.parse(require('fs').readFileSync(process.argv[3])).mcpServers.who
  const send = (more, method, params) => fetch(url, {
    method: 'POST',
    headers: { ...headers, ...more, 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
  })
  send({}, 'initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'c', version: '1' } })
    .then((it) => send({ 'mcp-session-id': it.headers.get('mcp-session-id') }, 'tools/list'))
    .then((it) => it.text()).then(console.log)`

async function start() {
  const oidc = await startOidc()
  const server = await startOAuthServer(oidc.issuer)
  onTestFinished(() => [oidc, server].map((it) => it.close()))
  const files = {
    browser: BROWSER,
    claude: LISTING_CLAUDE,
    '~/.claude.json': { mcpServers: { who: { type: 'http', url: server.url } } },
  }
  const variables = { BROWSER: './browser' }
  return { oidc, server, space: workspace(files, variables) }
}

test("after `remit login`, exec and setup guard a host's server that needs a sign-in", async () => {
  const { oidc, space } = await start()
  const setUp = async () => JSON.parse((await space.remit('setup', 'claude-code', '--json')).stdout)
  expect((await setUp()).outside.who).toContain('remit login who')
  expect(await space.remit('login', 'who')).toMatchObject({ code: 0, stdout: expect.stringContaining('Connected who') })
  expect((await space.remit('exec', '--', './claude')).stdout).toContain('whoami')
  const { upstreams, config } = await setUp()
  expect([upstreams, loadConfig(config).credentials.state_dir]).toEqual([
    ['who'],
    space.path('~/.local/state/remit/user/logins'),
  ])
  expect((await space.remit('logout', 'who')).code).toBe(0)
  expect([(await space.remit('login')).stdout, oidc.revoked.length]).toEqual(['Nothing is connected.\n', 1])
})

test("`remit login --user` connects one user of a configuration's gateway, and an admin disconnects them", async () => {
  const { oidc, server, space } = await start()
  const upstreams = { who: { url: server.url, auth: { oauth: { discovery_origins: [oidc.issuer] } } } }
  const gateway = await startGateway({ upstreams })
  expect((await space.remit('login', 'who', '--user', 'ana', '-c', gateway.configFile)).code).toBe(0)
  expect((await space.remit('tools', '-c', gateway.configFile)).stderr).toContain('REMIT_CREDENTIAL_WHO')
  const env = {
    HOME: space.path('~/'),
    XDG_STATE_HOME: '',
    REMIT_CREDENTIAL_WHO: (await oidc.signIn('ben', server.url)).access_token,
  }
  expect((await remit(['tools', '-c', gateway.configFile], { env })).stdout).toContain('who/whoami')
  const client = await connect(gateway, 'who', await gateway.startRun({ user: 'ana' }))
  const whoami = async () => (await client.callTool({ name: 'whoami' })).content[0].text
  expect(await whoami()).toBe('ana')
  const admin = ['-c', join(gateway.dir, 'remit.yaml'), '--admin-url', gateway.adminUrl]
  expect((await remit(['credentials', 'list', ...admin])).stdout).toMatch(/ana .* who +oauth/)
  expect((await remit(['credentials', 'disconnect', 'ana', 'who', ...admin])).code).toBe(0)
  expect(await whoami()).toContain('remit login who --user')
})

test("`remit login --gateway` prints the page's link, and waits for it", async () => {
  const { oidc, server } = await start()
  const gateway = await startGateway({
    upstreams: { who: { url: server.url, auth: { oauth: {} } } },
    identity_providers: [oidc.entry()],
  })
  const env = { ...process.env, REMIT_TOKEN: (await oidc.signIn('ana')).access_token }
  const child = spawn(process.execPath, [CLI, 'login', 'who', '--gateway', gateway.url, '--no-open'], { env })
  onTestFinished(() => child.kill())
  const exited = once(child, 'exit')
  await pressConnect(userAgent('ana'), /http\S+/.exec((await once(child.stderr, 'data'))[0])[0])
  expect(await exited).toEqual([0, null])
  expect((await remit(['logout', 'who', '--gateway', gateway.url], { env })).code).toBe(0)
  expect((await gateway.admin('GET', '/credentials')).body.credentials).toEqual([])
})
