import { get } from 'node:http'
import { gzipSync } from 'node:zlib'
import {
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
} from '@modelcontextprotocol/sdk/client/auth.js'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { decisionOf, post } from '../support/mcp.ts'
import { TOOLS } from '../support/mock-upstream.ts'
import { call, stateless, withMock } from './support.ts'

const raw = (params, rest = '"method":"tools/call"') => `{"jsonrpc":"2.0","id":1,${rest},"params":${params}}`
const TYPED = {
  ...TOOLS[0],
  name: 'typed',
  inputSchema: { type: 'object', properties: { repo: { type: 'string', 'x-mcp-header': 'Repo' } } },
}

test('each refusal has its status, is logged once, and keeps the request from the upstream', async () => {
  const { gateway, root, mock } = await withMock({
    tools: [...TOOLS, TYPED],
    upstream: { tools: { typed: { access: 'write', effects: ['publish'] } } },
  })
  const expired = await gateway.offlineRun({ ttl: 1 })
  gateway.clock.advance(2)
  const read = call(1, 'read')
  const typed = call(1, 'typed', { repo: 'a' })
  const headed = (headers) => [read, { headers }]
  const cases = [
    [401, 'invalid-token', [read], null],
    [401, 'invalid-token', [read], 'not.a.token'],
    [401, 'invalid-token', [read], expired],
    [401, 'invalid-token', [read], `${root.token.slice(0, -8)}AAAAAAAA`],
    [401, 'invalid-token', [], null],
    [401, 'invalid-token', [undefined, { method: 'DELETE' }], null],
    [401, 'invalid-token', headed({ authorization: `Basic ${root.token}` })],
    [403, 'origin-not-allowed', headed({ origin: 'https://evil.example' })],
    [403, 'origin-not-allowed', headed({ origin: 'http://localhost.evil.example' })],
    [403, 'origin-not-allowed', headed({ origin: 'null' })],
    [404, 'unknown-upstream', [read], root, 'absent'],
    [404, 'unknown-session', headed({ 'mcp-session-id': 'guessed' })],
    [405, 'invalid-request', [read, { method: 'PUT' }]],
    [405, 'invalid-request', [undefined, { method: 'HEAD' }]],
    [405, 'invalid-request', [undefined, { method: 'DELETE', headers: { 'mcp-protocol-version': '2026-07-28' } }]],
    [415, 'invalid-request', headed({ 'content-type': 'text/plain; application/json' })],
    [415, 'invalid-request', headed({ 'content-type': 'application/json; charset=utf-16' })],
    [415, 'invalid-request', [gzipSync(raw('{}')), { headers: { 'content-encoding': 'gzip' } }]],
    [400, 'invalid-request', ['']],
    [400, 'invalid-request', [`${raw('{"name":"read"}')}${raw('{"name":"destroy"}')}`]],
    [400, 'invalid-request', [Buffer.from(raw('{"name":"read\xff"}'), 'latin1')]],
    [400, 'invalid-request', [`[${raw('{"name":"read"}')}]`]],
    [400, 'invalid-request', [{ ...read, id: undefined }]],
    [400, 'invalid-request', [{ ...read, id: null }]],
    [400, 'invalid-request', [{ ...read, result: {} }]],
    [400, 'invalid-request', [raw('["read"]')]],
    [400, 'invalid-request', [raw('{"name":"destroy","n\\u0061me":"read"}')]],
    [400, 'invalid-request', [raw('{"name":"read","Name":"destroy"}')]],
    [400, 'invalid-request', [raw('{"name":"read","argumentſ":{}}')]],
    [400, 'invalid-request', [raw('{"name":"destroy"}', '"method":"ping","METHOD":"tools/call"')]],
    [400, 'invalid-request', stateless(read, { headers: { 'mcp-name': 'destroy' } })],
    [400, 'invalid-request', stateless(read, { headers: { 'mcp-method': 'ping' } })],
    [
      400,
      'invalid-request',
      stateless({ method: 'notifications/progress' }, { headers: { 'mcp-method': 'tools/call' } }),
    ],
    [400, 'invalid-request', stateless(typed)],
    [400, 'invalid-request', stateless(typed, { headers: { 'mcp-param-repo': 'b' } })],
    [400, 'limit-exceeded', [raw(`{"name":"read","arguments":{"a":${'['.repeat(200)}${']'.repeat(200)}}}`)]],
    [200, 'invalid-request', [call(1, 'read', {}, { task: {} })]],
    [200, 'invalid-request', [call(1, ['read'])]],
    [200, 'invalid-request', [call(1, 'read', '{}')]],
    [200, 'invalid-arguments', [raw('{"name":"read","arguments":{"a":1,"a":2}}')]],
    [200, 'invalid-arguments', [call(1, 'typed', { repo: ['a'] })]],
    [200, 'invalid-arguments', [call(1, 'typed', { Repo: 'a' })]],
    [200, 'unknown-tool', [call(1, 'READ')]],
    [200, 'unknown-method', [{ id: 1, method: 'tasks/list' }]],
    [200, 'unknown-method', [{ ...read, method: 'Tools/Call' }]],
    [404, 'unknown-method', stateless({ id: 1, method: 'tasks/get' })],
    [403, 'not-owner', [{ id: 1, result: {} }]],
  ]
  for (const [i, [status, rule, [body, init], agent = root, upstream = 'mock']] of cases.entries()) {
    const answer = await post(gateway, upstream, agent, body, init)
    const records = gateway.decisions()
    expect([i, answer.status, records.at(-1).result.reasons[0]?.rule, records.length]).toEqual([i, status, rule, i + 1])
    if (init?.method !== 'HEAD') expect(decisionOf(answer.message).id).toBe(records.at(-1).decision_id)
    if (status === 401)
      expect(answer.headers.get('www-authenticate')).toMatch(
        agent === null || init ? /^Bearer / : /^Bearer error="invalid_token"/,
      )
  }
  const own = ({ message }) => message.method === 'tools/list' && message.id >= 2 ** 29
  expect(mock.seen.filter((it) => !own(it))).toEqual([])
  for (const { token } of [root, expired]) expect(gateway.logText()).not.toContain(token.split('.')[1])
})

test('other spellings of a valid request work', async () => {
  const { gateway, root, send, mock } = await withMock({ tools: [TYPED] })
  const typed = call(1, 'typed', { repo: 'é' })
  await send(typed, {
    headers: { 'content-type': 'Application/JSON; charset="UTF-8"', authorization: `bearer  ${root.token}` },
  })
  await send(`\ufeff${raw('{"name":"typed","arguments":null}')}\r\n`)
  await post(gateway, 'mock/?client=1', root, typed)
  await send(...stateless(typed, { headers: { 'Mcp-Param-Repo': '=?base64?w6k=?=', 'Mcp-Param-Other': 'kept' } }))
  expect(mock.got()).toHaveLength(4)
  expect(mock.got()[3].headers).toMatchObject({
    'mcp-name': 'typed',
    'mcp-param-repo': '=?base64?w6k=?=',
    'mcp-param-other': 'kept',
  })
})

test('a Host must be loopback or listed, and stays with the gateway', async () => {
  const { gateway, root, mock } = await withMock({ settings: { allowed_hosts: ['gw.example'] } })
  const status = (host) =>
    new Promise((resolve) =>
      get(`${gateway.url}/mcp/mock`, { agent: false, headers: { host, authorization: `Bearer ${root.token}` } }, (it) =>
        resolve(it.destroy().statusCode),
      ),
    )
  expect([await status('evil.example'), await status('GW.example:443')]).toEqual([403, 200])
  expect(mock.seen.map((it) => it.headers.host)).toEqual([new URL(mock.url).host])
})

test('a page from a listed origin passes its preflight and can read the session id', async () => {
  const { send } = await withMock({ settings: { allowed_origins: ['https://app.example'] } })
  const preflight = (origin) =>
    send(undefined, { method: 'OPTIONS', headers: { origin, 'access-control-request-headers': 'mcp-name' } }, null)
  const [listed, other] = [await preflight('https://app.example'), await preflight('https://evil.example')]
  expect([listed.status, listed.headers.get('access-control-allow-headers')]).toEqual([204, 'mcp-name'])
  expect([other.status, other.headers.get('access-control-allow-origin')]).toEqual([403, null])
  const { headers } = await send(call(1, 'read'), { headers: { origin: 'https://app.example' } })
  expect(headers.get('access-control-expose-headers')).toContain('mcp-session-id')
})

describe('protected resource metadata', () => {
  test('is where a 401 says, and where the SDK looks for it', async () => {
    const oauth = {
      public_url: 'https://GW.example/',
      authorization_servers: ['https://login.example'],
      scopes: ['mcp'],
    }
    const { gateway, send } = await withMock({ settings: { oauth } })
    for (const token of [null, 'not.a.token']) {
      const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(await send(call(1, 'read'), {}, token))
      expect([resourceMetadataUrl.href, scope]).toEqual([
        'https://gw.example/.well-known/oauth-protected-resource/mcp/mock',
        'mcp',
      ])
    }
    expect(await discoverOAuthProtectedResourceMetadata(`${gateway.url}/mcp/mock`)).toEqual({
      resource: 'https://gw.example/mcp/mock',
      authorization_servers: ['https://login.example'],
      scopes_supported: ['mcp'],
      bearer_methods_supported: ['header'],
    })
    const odd = await post(gateway, '%22%0d%0a%ff', null, call(1, 'read'))
    expect(odd.headers.get('www-authenticate')).toMatch(/resource_metadata="[\w:/.%-]+", scope/)
  })

  test('is absent without an authorization server', async () => {
    const { gateway, send } = await withMock()
    expect((await send(call(1, 'read'), {}, null)).headers.get('www-authenticate')).toBe('Bearer realm="remit"')
    expect((await fetch(`${gateway.url}/.well-known/oauth-protected-resource/mcp/mock`)).status).toBe(404)
  })
})

test('no body crashes the door, goes unlogged, or gets a write past a read-only grant', async () => {
  const { gateway, send, mock } = await withMock({ grant: { access: 'read' } })
  const junk = fc.json({ maxDepth: 2 })
  const often = (...usual) =>
    fc.oneof({ weight: 8, arbitrary: fc.constantFrom(...usual) }, { weight: 1, arbitrary: junk })
  const member = (keys, value) => fc.tuple(fc.constantFrom(...keys), value).map(([key, it]) => `"${key}":${it}`)
  const object = (usual, extra) =>
    fc.tuple(fc.tuple(...usual), fc.array(extra, { maxLength: 1 })).map((it) => `{${it.flat()}}`)
  const name = often('"read"', '"read"', '"destroy"', '"d\\u0065stroy"')
  const params = object(
    [member(['name'], name)],
    member(['name', 'Name', 'n\\u0061me', 'arguments', '_meta', '__proto__', 'x'], often('"destroy"', '{}')),
  )
  const method = often(
    '"tools/call"',
    '"tools/call"',
    '"ping"',
    '"tools/list"',
    '"resources/read"',
    '"notifications/cancelled"',
  )
  const message = object(
    [
      fc.constant('"jsonrpc":"2.0"'),
      member(['id'], often('1', '"a"', '1e400', '-0')),
      member(['method'], method),
      member(['params'], params),
    ],
    member(['method', 'Method', 'params', 'result', 'x', 'y'], method),
  )
  const damaged = fc
    .tuple(message, fc.nat(120), fc.nat(3), fc.string({ maxLength: 2 }))
    .map(([text, at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut))
  let forwarded = 0
  const property = fc.asyncProperty(fc.oneof(message, message, damaged, junk), async (body) => {
    mock.seen.length = 0
    const { status, messages } = await send(body)
    expect(status).toBeLessThan(500)
    expect(messages).toHaveLength(status === 202 ? 0 : 1)
    const sent = mock.seen.filter((it) => it.body === body.trim())
    const [record] = gateway
      .logText()
      .slice(logged)
      .split('\n', 1)
      .map((line) => JSON.parse(line))
    logged = gateway.logText().length
    expect(sent).toHaveLength(record.result.outcome === 'allow' ? 1 : 0)
    for (const it of mock.got())
      expect([it.body, it.message.params.name, record.input.tool.name]).toEqual([body.trim(), 'read', 'read'])
    forwarded += mock.got().length
  })
  let logged = 0
  await fc.assert(property, { seed: 7, numRuns: 400 })
  expect(forwarded).toBeGreaterThan(5)
  expect(gateway.logs.filter((it) => it.level === 'error')).toEqual([])
})
