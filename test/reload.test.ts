import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, onTestFinished, test, vi } from 'vitest'
import { parse, stringify } from 'yaml'
import { CredentialKeeper } from '../gateway/runtime/credential-keeper.ts'
import { generateKey, importSigningKey } from '../gateway/token/keys.ts'
import { serve } from './support/cli.ts'
import { scratch, startGateway, writeSetup } from './support/gateway.ts'
import { decisionOf, openSession, post, request, tryTool } from './support/mcp.ts'
import { reply, startMock } from './support/mock-upstream.ts'

const SCRIPTED = fileURLToPath(new URL('mcp/scripted-server.mjs', import.meta.url))
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 })

function edit({ configFile }, change) {
  const config = parse(readFileSync(configFile, 'utf8'))
  writeFileSync(configFile, stringify({ ...config, ...change(config) }))
}

/** A gateway that follows its file, before an upstream whose credential is in another. */
async function reloading(start = (setup) => startGateway({}, { setup, watch: true })) {
  const [mock, dir] = [await startMock(), scratch()]
  const rotate = (secret) => writeFileSync(join(dir, 'secret'), `${secret}\n`)
  rotate('first-credential')
  const upstreams = { mock: { url: mock.url, headers: { authorization: 'Bearer ${file:secret}' } } }
  const gateway = await start(writeSetup({ upstreams }, { dir }))
  const credential = async (root) => {
    expect(await tryTool(gateway, root, 'read')).toBe('allow')
    return mock.got().at(-1).headers.authorization
  }
  return { mock, gateway, rotate, credential, root: await gateway.offlineRun() }
}

test('100 reloads under load lose no call, restart no process, and show no call half a configuration', async () => {
  const { mock, gateway, rotate, root } = await reloading()
  const journal = join(gateway.dir, 'journal')
  const stdio = { command: process.execPath, args: [SCRIPTED], env: { JOURNAL: journal } }
  const secret = (version) => `credential-number-${version}`
  // Each version refuses the calls that carry the number of the one before, and has a credential of its own.
  const publish = (version) => {
    rotate(secret(version))
    const where = { '/version': { min: version, max: version } }
    edit(gateway, ({ upstreams }) => ({
      upstreams: { mock: upstreams.mock, stdio, ...(version % 2 && { extra: { url: mock.url } }) },
      agents: { '*': { grant: { access: 'read', args: [{ tools: ['mock/*'], where }] } } },
    }))
    return gateway.reload()
  }
  await publish(0)
  const agent = await root.delegate({ agent: 'reader' })
  const session = await openSession(gateway, 'stdio', agent)
  const echo = { id: 1, method: 'tools/call', params: { name: 'echo', arguments: { text: 'hi' } } }
  await eventually(async () => expect((await gateway.health()).body.upstreams.stdio.status).toBe('ok'))
  const started = () => readFileSync(journal, 'utf8').match(/"pid"/g).length
  const before = started()

  let version = 0
  const load = async (call) => {
    const outcomes = []
    while (version < 100) outcomes.push(await call())
    return new Set(outcomes)
  }
  const loads = Promise.all([
    load(async () => (await post(gateway, 'stdio', agent, echo, session)).message.result.content[0].text),
    load(() => tryTool(gateway, root, 'write')),
    load(() => tryTool(gateway, agent, 'read', { version })),
    load(() => tryTool(gateway, agent, 'read', { version: version - 1 })),
  ])
  for (let seen = 0; version < 100; seen = mock.got().length) {
    await publish(++version)
    while (version < 100 && mock.got().length < seen + 3) await new Promise((resolve) => setTimeout(resolve, 1))
  }
  const [echoes, writes, ...reads] = await loads
  expect([echoes, writes]).toEqual([new Set(['hi']), new Set(['allow'])])
  expect(new Set(reads.flatMap((it) => [...it]))).toEqual(new Set(['allow', 'argument-not-granted']))
  const versioned = mock.got().filter((it) => it.message.params.name === 'read')
  expect(new Set(versioned.map((it) => it.headers.authorization)).size).toBeGreaterThan(10)
  for (const { headers, message } of versioned)
    expect(headers.authorization).toBe(`Bearer ${secret(message.params.arguments.version)}`)
  expect(started()).toBe(before)

  await tryTool(gateway, root, 'read', { note: `it was ${secret(0)}` })
  expect(gateway.decisions('tool').at(-1).input.arguments).toEqual({ note: 'it was [masked:secret]' })
})

test('a tighter limit on results binds at once, and keeps each session and process', async () => {
  const { mock, gateway, root } = await reloading()
  const stdio = { command: process.execPath, args: [SCRIPTED], env: { JOURNAL: join(gateway.dir, 'journal') } }
  edit(gateway, ({ upstreams }) => ({ upstreams: { ...upstreams, stdio } }))
  await gateway.reload()
  const session = await openSession(gateway, 'stdio', root)
  const big = (bytes) => ({ id: 1, method: 'tools/call', params: { name: 'big', arguments: { bytes } } })
  const ask = async (bytes) => (await post(gateway, 'stdio', root, big(bytes), session)).text
  expect(await ask(200_000)).toContain('xxxx')

  edit(gateway, () => ({ limits: { max_response: 100_000 } }))
  await gateway.reload()
  expect(await ask(10)).toContain('xxxx')
  expect(await ask(200_000)).toContain('limits.max_response, 100000 bytes')
  mock.handle = ({ id }, response) => reply(response, { id, result: { text: 'x'.repeat(200_000) } })
  expect((await post(gateway, 'mock', root, { id: 1, method: 'ping' })).text).toContain('max_response, 100000 bytes')
})

test('a removed upstream finishes its calls, ends its listening streams and takes no new request', async () => {
  const { mock, gateway, root } = await reloading()
  const listening = await request(gateway, 'mock', root)
  let answer
  mock.handle = (message, response) => {
    if (message?.method !== 'tools/call') return false
    answer = () => reply(response, { id: message.id, result: { content: [] } })
    return true
  }
  const slow = tryTool(gateway, root, 'read')
  await eventually(() => expect(answer).toBeDefined())
  edit(gateway, () => ({ upstreams: {} }))
  await gateway.reload()
  await listening.text()
  const { message } = await post(gateway, 'mock', root, { id: 1, method: 'tools/call', params: { name: 'read' } })
  expect(decisionOf(message).reasons[0].rule).toBe('unknown-upstream')
  answer()
  expect(await slow).toBe('allow')
  expect(mock.got()).toHaveLength(1)
})

test('a bad file leaves the last good one serving and shows in health, until it is mended', async () => {
  const { gateway, root, credential } = await reloading()
  edit(gateway, () => ({ mode: 'obsreve' }))
  await expect(gateway.reload()).rejects.toThrow('did you mean observe?')
  const config = { status: 'failing', error: expect.stringMatching(/remit.yaml:\d+:\d+: mode/) }
  expect((await gateway.health()).body).toMatchObject({ status: 'degraded', ready: true, config })
  expect(await credential(root)).toBe('Bearer first-credential')
  edit(gateway, () => ({ mode: 'observe' }))
  await gateway.reload()
  expect((await gateway.health()).body).toMatchObject({ status: 'ok', config: { status: 'ok' } })
  expect(await tryTool(gateway, await gateway.offlineRun({ grant: { access: 'read' } }), 'write')).toBe('allow')
})

test('a credential whose file has been emptied goes on serving until the file is written again', async () => {
  const { gateway, root, credential, rotate } = await reloading()
  await gateway.reload()
  rotate('')
  await expect(gateway.reload()).rejects.toThrow(/authorization: .*secret has become empty/)
  expect(await credential(root)).toBe('Bearer first-credential')
  rotate('second-credential')
  await gateway.reload()
  expect(await credential(root)).toBe('Bearer second-credential')
})

test('a reload that is refused closes the store of credentials that it opened', async () => {
  const { gateway, mock } = await reloading()
  const close = vi.spyOn(CredentialKeeper.prototype, 'close')
  onTestFinished(() => close.mockRestore())
  edit(gateway, () => ({
    upstreams: { mock: { url: mock.url, auth: { per_user: {} } } },
    policy: { bundle: 'missing.tar.gz' },
  }))
  await expect(gateway.reload()).rejects.toThrow('missing.tar.gz')
  expect(close).toHaveBeenCalled()
})

test('a file that names a pipe cannot be read again, and health says so once it has changed', async () => {
  const upstreams = { local: { command: process.execPath, env: { SECRET: 'piped${file:/dev/null}' } } }
  const gateway = await startGateway({ upstreams }, { watch: true })
  await gateway.reload()
  expect((await gateway.health()).body.config).toEqual({ status: 'ok' })
  edit(gateway, () => ({ subagents: { max_depth: 1 } }))
  await expect(gateway.reload()).rejects.toThrow('/dev/null is a pipe')
  expect((await gateway.health()).body.config.status).toBe('failing')
})

test('a key that cannot change live is named, and the rest of the file applies', async () => {
  const { gateway, mock, root } = await reloading()
  const other = importSigningKey(generateKey()).publicJwk
  writeFileSync(join(gateway.dir, 'other.json'), JSON.stringify({ keys: [other] }))
  expect(await tryTool(gateway, root, 'read')).toBe('allow')
  edit(gateway, () => ({
    listen: '127.0.0.1:1',
    state_dir: 'elsewhere',
    issuers: [{ issuer: 'https://other.example', jwks_file: 'other.json' }],
  }))
  await gateway.reload()
  const keys = ['listen', 'state_dir']
  expect(gateway.logs.filter((it) => it.level === 'warn')).toMatchObject([{ keys }])
  expect((await gateway.health()).body.config).toEqual({ status: 'ok', restart_needed: keys })
  expect(await tryTool(gateway, root, 'read')).toBe('invalid-token')
  expect(mock.got()).toHaveLength(1)
})

test('remit serve follows a rotated credential by itself, and goes on through SIGHUP', async () => {
  const { gateway, root, rotate, credential } = await reloading(serve)
  rotate('second-credential')
  await eventually(async () => expect(await credential(root)).toBe('Bearer second-credential'))
  rotate('third-credential')
  gateway.child.kill('SIGHUP')
  await eventually(async () => expect(await credential(root)).toBe('Bearer third-credential'))
})
