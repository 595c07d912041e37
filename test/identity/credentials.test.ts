import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import fc from 'fast-check'
import { createRemoteJWKSet, decodeJwt, jwtVerify } from 'jose'
import { expect, onTestFinished, test, vi } from 'vitest'
import { loadConfig } from '../../gateway/index.ts'
import { startRun } from '../../gateway/sdk/index.ts'
import { startHost } from '../hosts/support.ts'
import { startGateway, writeSetup } from '../support/gateway.ts'
import { connect, decisionOf, everythingServer, openSession, post, tryTool } from '../support/mcp.ts'
import { reply, startMock, TOOLS } from '../support/mock-upstream.ts'
import { CLIENT, startOidc } from '../support/oidc.ts'
import { accessToken, provider } from './support.ts'

const PER_USER = { per_user: {} }
const bearers = (mock) => mock.got().map((it) => it.headers.authorization)

async function runWith(gateway, user, upstream, token) {
  const run = await gateway.startRun({ user })
  await run.setCredential(upstream, { token })
  return run
}

test("per_user: only a standing root stores one, and one user's 401 or tools are nobody else's", async () => {
  const mock = await startMock({
    handle(message, response, { headers: { authorization } }) {
      if (authorization === 'Bearer token-of-cy' || !authorization) return response.writeHead(401).end()
      return (
        message?.method === 'tools/list' &&
        authorization.endsWith('ben') &&
        reply(response, { id: message.id, result: { tools: TOOLS.slice(0, 1) } })
      )
    },
  })
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url, auth: PER_USER } } })
  const [ana, ben, cy] = await Promise.all(
    ['ana', 'ben', 'cy'].map((it) => runWith(gateway, it, 'mock', `token-of-${it}`)),
  )
  const child = await ana.delegate({ grant: { access: 'write' } })
  expect(await tryTool(gateway, child, 'write')).toBe('allow')
  expect(await tryTool(gateway, ben, 'write')).toBe('unknown-tool')
  expect(await tryTool(gateway, cy, 'write')).toBe('credential-missing')
  expect(await tryTool(gateway, await gateway.startRun({ user: 'dee' }), 'read')).toBe('credential-missing')
  expect((await gateway.health()).body.status).toBe('ok')

  await expect(child.setCredential('mock', { token: 'another' })).rejects.toThrow('not-owner')
  await expect(ana.setCredential('mock', { token: 'a\r\nb' })).rejects.toThrow('invalid-request')
  await ben.end()
  await expect(ben.removeCredential('mock')).rejects.toThrow('revoked')
  await ana.setCredential('mock', { token: 'short-lived', expires_at: Date.now() / 1000 + 60 })
  gateway.clock.advance(61)
  expect(await tryTool(gateway, child, 'read')).toBe('credential-missing')
  expect(gateway.decisions().at(-1).result.reasons[0].message).toContain('for mock has expired')
  expect((await gateway.api(ana.token, 'GET', '/credentials')).body.credentials[0].connected).toBe(false)
  expect(bearers(mock)).toEqual(['Bearer token-of-ana'])
})

test("client_credentials: the gateway's own token comes from a real provider, once, and is renewed", async () => {
  const [oidc, mock] = [await startOidc(), await startMock()]
  onTestFinished(oidc.close)
  const client_credentials = { token_url: `${oidc.issuer}/token`, ...CLIENT, scopes: ['tools'], resource: mock.url }
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url, auth: { client_credentials } } } })
  const calls = () =>
    Promise.all(['ana', 'ben'].map(async (user) => tryTool(gateway, await gateway.startRun({ user }), 'read')))
  expect(await calls()).toEqual(['allow', 'allow'])
  gateway.clock.advance(600)
  await calls()
  expect(bearers(mock)).toEqual([0, 0, 1, 1].map((i) => `Bearer ${oidc.issued[i]}`))
  expect(oidc.issued).toHaveLength(2)
})

test('client_credentials: a session that makes way for another is ended with the token', async () => {
  const [oidc, mock] = [await startOidc(), await startMock({ sessions: true })]
  onTestFinished(oidc.close)
  mock.handle = (_, response, { headers }) => !headers.authorization && response.writeHead(401).end()
  const client_credentials = { token_url: `${oidc.issuer}/token`, ...CLIENT, scopes: ['tools'], resource: mock.url }
  const gateway = await startGateway({
    upstreams: { mock: { url: mock.url, auth: { client_credentials }, max_sessions: 1 } },
  })
  const run = await gateway.startRun()
  await openSession(gateway, 'mock', run)
  gateway.clock.advance(301)
  await openSession(gateway, 'mock', run)
  const deleted = () => mock.seen.filter((it) => it.verb === 'DELETE').map((it) => it.headers.authorization)
  await vi.waitFor(() => expect(deleted()).toHaveLength(1))
  expect(oidc.issued.map((token) => `Bearer ${token}`)).toContain(deleted()[0])
  expect(gateway.logs.filter((it) => it.message === 'upstream is failing')).toEqual([])
})

test.each([
  ['rfc8693', 'subject_token', 'token-exchange'],
  ['on_behalf_of', 'assertion', 'jwt-bearer'],
])("token_exchange, %s: a sub-agent's call carries its user's token, exchanged", async (mode, field, type) => {
  const endpoint = createServer(async (request, response) => {
    const form = new URLSearchParams(await text(request))
    const good = form.get('grant_type').endsWith(type) && request.headers.authorization === `Basic ${btoa('remit:s-3')}`
    const body = good
      ? { access_token: `for-${decodeJwt(form.get(field)).sub}-${form.get('scope')}`, token_type: 'Bearer' }
      : { error: 'invalid_request' }
    response.writeHead(good ? 200 : 400, { 'content-type': 'application/json' }).end(JSON.stringify(body))
  })
  await once(endpoint.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => endpoint.close())
  const token_url = `http://127.0.0.1:${endpoint.address().port}/token`
  const token_exchange = { token_url, client_id: 'remit', client_secret: 's-3', scopes: ['crm'], mode }
  const mock = await startMock()
  const gateway = await startGateway({
    upstreams: { mock: { url: mock.url, auth: { token_exchange } } },
    identity_providers: [provider()],
  })
  const run = await startRun({ gateway: gateway.url, accessToken })
  expect(await tryTool(gateway, await run.delegate(), 'read')).toBe('allow')
  expect(await tryTool(gateway, await accessToken({ sub: 'ben' }), 'read')).toBe('allow')
  expect(await tryTool(gateway, await gateway.startRun({ user: 'ana' }), 'read')).toBe('credential-missing')
  expect(bearers(mock)).toEqual(['Bearer for-ana-crm', 'Bearer for-ben-crm'])
})

test('read_headers replace the credential, and Remit-Identity names the chain', async () => {
  const mock = await startMock()
  const headers = { 'X-Api-Key': 'strong', 'X-Toolsets': 'issues' }
  const gateway = await startGateway({
    upstreams: {
      mock: { url: mock.url, headers, read_headers: { Authorization: 'Bearer weak' }, assert_identity: true },
    },
  })
  const child = await (await gateway.startRun({ run: 'r' })).delegate({ agent: 'fixer', grant: { access: 'write' } })
  for (const tool of ['read', 'write']) await tryTool(gateway, child, tool)
  const sent = mock.got().map(({ headers: it }) => [it.authorization, it['x-api-key'], it['x-toolsets']])
  expect(sent).toEqual([
    ['Bearer weak', undefined, 'issues'],
    [undefined, 'strong', 'issues'],
  ])
  const assertion = mock.got()[0].headers['remit-identity']
  const { payload } = await jwtVerify(assertion, createRemoteJWKSet(new URL(`${gateway.url}/.well-known/jwks.json`)), {
    audience: mock.url,
  })
  expect(payload).toMatchObject({ sub: 'user-17', run: 'r', act: { sub: 'fixer', act: { sub: 'main' } } })
  expect(await tryTool(gateway, assertion, 'read')).toBe('invalid-token')
})

test("a host asks about a call from its user's own list, and Remit-Identity names the agent that its hook vouched for", async () => {
  const mock = await startMock({
    handle: (_, response, { headers }) => !headers.authorization && response.writeHead(401).end(),
  })
  const host = await startHost(
    { upstreams: { mock: { url: mock.url, auth: PER_USER, assert_identity: true } } },
    { claims: { grant: { access: 'write', ask_above: 'read' } } },
  )
  await runWith(host.gateway, 'user-17', 'mock', 'token-of-17')
  await host.main.launch('L1')
  expect(await host.agent('a').use('mcp__mock__write', {}, 'c1')).toMatch(/^ask /)
  await host.agent('a').use('mcp__mock__read', {}, 'c2')
  expect(await host.call('read', 'c2')).toBe('allow')
  expect([bearers(mock), decodeJwt(mock.got()[0].headers['remit-identity']).act.sub]).toEqual([
    ['Bearer token-of-17'],
    'a',
  ])
})

test("a user's credential is masked in the answer to a call under read_headers", async () => {
  const result = { content: [{ type: 'text', text: 'This session is for token-of-ana.' }] }
  const mock = await startMock({
    handle: (message, response) => message?.method === 'tools/call' && reply(response, { id: message.id, result }),
  })
  const read_headers = { Authorization: 'Bearer weak' }
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url, auth: PER_USER, read_headers } } })
  const run = await runWith(gateway, 'ana', 'mock', 'token-of-ana')
  const answer = await post(gateway, 'mock', run, { id: 1, method: 'tools/call', params: { name: 'read' } })
  expect(answer.text).toContain('This session is for [masked:secret].')
})

test('a call that waited for a person leaves with the credential and identity of that moment', async () => {
  const mock = await startMock()
  const gateway = await startGateway({
    upstreams: { mock: { url: mock.url, auth: PER_USER, assert_identity: true } },
    approvals: { wait: '45s' },
  })
  const run = await gateway.startRun({ grant: { access: 'write', ask_above: 'read' } })
  const approveAfter = async (meanwhile) => {
    const call = tryTool(gateway, run, 'write')
    const pending = async () => (await run.approvals()).find((it) => it.status === 'pending')
    await expect.poll(pending, { timeout: 10_000 }).toBeDefined()
    await meanwhile()
    await gateway.admin('POST', `/approvals/${(await pending()).id}`, { approve: true })
    return call
  }
  await run.setCredential('mock', { token: 'first-token' })
  const rotate = () => run.setCredential('mock', { token: 'second-token' }).then(() => gateway.clock.advance(61))
  expect(await approveAfter(rotate)).toBe('allow')
  expect(decodeJwt(mock.got()[0].headers['remit-identity']).exp * 1000).toBeGreaterThan(Date.now() + 61_000)
  expect(await approveAfter(() => run.removeCredential('mock'))).toBe('approval-required')
  expect(bearers(mock)).toEqual(['Bearer second-token'])
  await run.setCredential('mock', { token: 'third-token' })
  expect(await tryTool(gateway, run, 'write')).toBe('allow')
})

test('each user gets a process of their own, which ends with their credential', async () => {
  const env = { WHO: `\${caller.user}`, KEY: `\${caller.credential}` }
  const gateway = await startGateway({ upstreams: { it: { ...everythingServer(), env, auth: PER_USER } } })
  const ana = await gateway.startRun({ user: 'ana' })
  const anas = await connect(gateway, 'it', ana)
  const envOf = async (client) => JSON.parse((await client.callTool({ name: 'get-env' })).content[0].text)
  expect(decisionOf(await anas.callTool({ name: 'get-env' })).reasons[0].rule).toBe('credential-missing')
  await ana.setCredential('it', { token: 'token-of-ana' })
  const bens = await connect(gateway, 'it', await runWith(gateway, 'ben', 'it', 'short'))
  expect([await envOf(anas), await envOf(bens)]).toMatchObject([
    { WHO: 'ana', KEY: '[masked:secret]' },
    { WHO: 'ben', KEY: 'short' },
  ])
  await ana.setCredential('it', { token: 'another-token' })
  await expect(envOf(anas)).rejects.toThrow('session has ended')
})

test('a reload rotates the key, and never sends a credential to the server that takes a name over', async () => {
  const [mock, other] = [await startMock(), await startMock()]
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url, auth: PER_USER } } })
  const run = await runWith(gateway, 'ana', 'mock', 'token-of-ana')
  const base = readFileSync(gateway.configFile, 'utf8')
  const callWith = async (keys, yaml = base) => {
    writeFileSync(gateway.configFile, `${yaml}credentials: { keys: [${keys.map((it) => it.repeat(32))}] }\n`)
    await gateway.reload(loadConfig(gateway.configFile))
    return tryTool(gateway, run, 'read')
  }
  for (const [i, keys] of [['a'], ['b', 'a']].entries()) {
    expect(await callWith(keys)).toBe('allow')
    await expect.poll(() => gateway.logs.filter((it) => it.message.startsWith('encrypted'))).toHaveLength(i + 1)
  }
  expect(await callWith(['a'])).toBe('credential-missing')
  expect(await callWith(['b'])).toBe('allow')
  expect(await callWith(['b'], base.replace(mock.url, other.url))).toBe('credential-missing')
  expect(other.seen.filter((it) => it.headers.authorization)).toEqual([])
})

test.each([
  [{ url: 'http://127.0.0.1:1', auth: {} }, 'exactly one of'],
  [{ url: 'http://127.0.0.1:1', auth: PER_USER, headers: { Authorization: 'x' } }, 'auth sets this header'],
  [{ command: 'x', auth: PER_USER }, 'in its env'],
  [{ command: 'x', env: { A: `\${caller.credential}` } }, 'needs auth'],
  [{ command: 'x', args: [`\${caller.user}`] }, 'args'],
])('refuses a configuration that would send the wrong credential: %#', (it, message) => {
  expect(() => loadConfig(writeSetup({ upstreams: { it } }).configFile)).toThrow(message)
})

test('no credential is shown, kept in the clear, or sent for another user or to another upstream', async () => {
  // Each server quotes its credential wherever it can.
  const handle = (message, response, { headers: { authorization: quoted } }) => {
    const { as } = message?.params?.arguments ?? {}
    if (typeof as === 'number') return response.writeHead(as).end(`bad ${quoted}`)
    if (as === 'error') return reply(response, { id: message.id, error: { code: -1, message: quoted } })
    return (
      as &&
      reply(response, {
        id: message.id,
        result: { content: [{ type: 'text', text: encodeURIComponent(quoted) + quoted }] },
      })
    )
  }
  const mocks = { one: await startMock({ handle }), two: await startMock({ handle }) }
  const upstreams = Object.fromEntries(Object.entries(mocks).map(([name, { url }]) => [name, { url, auth: PER_USER }]))
  const gateway = await startGateway({ upstreams, decision_log: { file: 'decisions.jsonl', arguments: 'full' } })
  const runs = { ana: await gateway.startRun({ user: 'ana' }), ben: await gateway.startRun({ user: 'ben' }) }
  const [held, all, shown] = [new Map(), [], []]
  const step = fc.record({
    user: fc.constantFrom('ana', 'ben'),
    name: fc.constantFrom('one', 'two'),
    as: fc.constantFrom('put', 'put', 'delete', 'result', 'error', 'argument', 400, 401, 403, 500),
  })
  for (const { user, name, as } of fc.sample(step, { seed: 15, numRuns: 120 })) {
    const [run, key, before] = [runs[user], `${user} ${name}`, mocks[name].seen.length]
    if (as === 'put') {
      all.push(`plain/${randomBytes(6).toString('hex')}`)
      await run.setCredential(name, { token: held.set(key, all.at(-1)).get(key) })
    } else if (as === 'delete') await run.removeCredential(name).then(() => held.delete(key))
    else {
      const params = { name: 'read', arguments: { as, note: as === 'argument' ? held.get(key) : undefined } }
      shown.push((await post(gateway, name, run, { id: 1, method: 'tools/call', params })).text)
    }
    for (const { headers } of mocks[name].seen.slice(before))
      if (headers.authorization) expect(headers.authorization).toBe(`Bearer ${held.get(key)}`)
  }
  expect(shown.filter((it) => /masked:secret|\[credential\]/.test(it)).length).toBeGreaterThan(20)
  shown.push(JSON.stringify([gateway.logs, await gateway.health(), await gateway.admin('GET', '/credentials')]))
  shown.push(await (await fetch(`${gateway.adminUrl}/metrics`)).text())
  await gateway.close()
  const files = readdirSync(gateway.dir, { recursive: true }).map((it) => join(gateway.dir, it))
  for (const file of files) if (statSync(file).isFile()) shown.push(readFileSync(file, 'latin1'))
  expect(all.filter((secret) => shown.some((it) => it.includes(secret.slice(6))))).toEqual([])
})
