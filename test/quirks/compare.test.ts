// What works without a gateway works through it.
import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { call, INITIALIZE, inFrontOf, scriptedServer, stateless, until } from '../mcp/support.ts'
import { startGateway } from '../support/gateway.ts'
import { openSession } from '../support/mcp.ts'
import { CLIENTS, connectWith, converse, fetchWithCookies } from './clients.ts'
import { startQuirky } from './server.ts'

const env = { no_proxy: 'a', NO_PROXY: 'a' }
const CASES = [
  [{}],
  [{ integerIds: true }],
  [{ oneSession: true }],
  [{ oneSession: true, noSessionIds: true }],
  [{ paging: 'an empty cursor for page two' }],
  [{ paging: 'an empty cursor for the end' }],
  [{ paging: 'an empty cursor that it refuses' }],
  [{ paging: 'the same cursor for ever' }],
  [{ asksFirst: true }],
  [{ encoding: 'gzip' }],
  [{ encoding: 'br' }],
  [{ encoding: 'deflate' }],
  [{ encoding: 'gzip', stream: true }],
  [{ wantsUserAgent: true }],
  [{ redirect: 307 }],
  [{ redirect: 308, sticky: true }],
  [{ sticky: true }],
  [{}, { args: { cursor: null, count: '5', env } }],
]

test.each(Object.entries(CLIENTS))(
  'the %s client learns the same directly and through the gateway',
  async (_, kind) => {
    const servers = await Promise.all(CASES.map(([quirks]) => startQuirky(quirks)))
    const gateway = await startGateway({
      upstreams: Object.fromEntries(servers.map(({ url }, i) => [`q${i}`, { url }])),
    })
    const agent = await gateway.offlineRun()
    for (const [i, [quirks, options]] of CASES.entries()) {
      const alone = await startQuirky(quirks)
      const direct = await converse(await connectWith(kind, alone.url, fetchWithCookies()), options)
      const relayed = await converse(await connectWith(kind, `${gateway.url}/mcp/q${i}`, agent.fetch), options)
      expect({ quirks, ...relayed }).toEqual({ quirks, ...direct })
      expect(direct.results[1].content[0].text).toContain('second')
      const causing = ({ seen }) =>
        seen.flatMap(({ method }) => (method === 'initialize' || method === 'tools/call' ? method : []))
      expect(causing(servers[i])).toEqual(causing(alone))
    }
    expect((await gateway.health()).body.status).toBe('ok')
    expect(gateway.decisions().filter((it) => it.result.outcome !== 'allow')).toEqual([])
  },
)

async function behind(quirks, upstream, options) {
  const server = await startQuirky(quirks)
  return { server, ...(await inFrontOf({ url: server.url, ...upstream }, options)) }
}

describe('the network in front', () => {
  test('may close a connection that has been idle for a second', async () => {
    const { gateway, root } = await behind({ idleMs: 1000 })
    const client = await connectWith(CLIENTS['1.x'], `${gateway.url}/mcp/mock`, root.fetch)
    expect((await converse(client, { between: () => sleep(1100) })).results[1].isError).toBeUndefined()
  })

  test("gets no user's cookie from another, and no client gets any", async () => {
    const { gateway, root, send, server } = await behind({ sticky: true, noSessionIds: true })
    const other = await gateway.offlineRun({ user: 'user-18' })
    expect((await send(INITIALIZE)).headers.get('set-cookie')).toBeNull()
    for (const agent of [root, other]) await send(call(1, 'first'), { headers: { cookie: 'mine=1' } }, agent)
    const cookies = server.seen.filter((it) => it.headers.cookie).map((it) => [it.method, it.headers.cookie])
    expect(cookies).toEqual([['tools/call', expect.stringMatching(/^node=[\w-]+$/)]])
  })

  test('may be a company proxy', async () => {
    const server = await startQuirky({ encoding: 'gzip' })
    const proxy = createServer(({ url, method, headers }, response) => {
      const onward = request(server.url, { method, headers }, (it) =>
        it.pipe(response.writeHead(it.statusCode, it.headers)),
      )
      if (url === 'http://tools.example/mcp') response.req.pipe(onward)
    })
    await once(proxy.listen(0, '127.0.0.1'), 'listening')
    vi.stubEnv('http_proxy', `http://127.0.0.1:${proxy.address().port}`)
    onTestFinished(() => {
      vi.unstubAllEnvs()
      proxy.close().closeAllConnections()
    })
    const { gateway, root } = await inFrontOf({ url: 'http://tools.example/mcp' })
    const { results } = await converse(await connectWith(CLIENTS['1.x'], `${gateway.url}/mcp/mock`, root.fetch))
    expect(results[1].content[0].text).toContain('second')
  })

  test('cannot compress its way past max_response', async () => {
    const { send } = await behind(
      { encoding: 'br', noSessionIds: true },
      {},
      { settings: { limits: { max_response: '2KiB' } } },
    )
    expect((await send(call(1, 'first', { text: 'x'.repeat(4000) }))).message.error.message).toContain(
      'limits.max_response',
    )
  })
})

test('an extension whose methods would be refused is not advertised', async () => {
  const extensions = {
    'io.modelcontextprotocol/skills': {},
    'io.modelcontextprotocol/ui': {},
    'example.a/x': {},
    'example.b/y': {},
  }
  const { send } = await behind({ extensions }, { extensions: ['example.b/y'] })
  const offered = (await send(INITIALIZE)).message.result.capabilities.extensions
  expect(Object.keys(offered)).toEqual(['io.modelcontextprotocol/ui', 'example.b/y'])
})

describe('a refusal says what was seen', () => {
  const SECRET = 'credential-of-the-upstream'
  const headers = { authorization: `Bearer ${SECRET}` }

  test.each([
    [
      403,
      { 'www-authenticate': 'Bearer error="insufficient_scope", scope="repo:write"' },
      '',
      /repo:write.*Nothing was done/,
      'ok',
    ],
    [403, {}, '{"message":"SSO is required"}', /HTTP 403\): SSO is required\. Nothing was done/, 'ok'],
    [401, {}, `Bearer ${SECRET} has expired`, /Bearer \[credential\] has expired\. Nothing was done/, 'failing'],
    [
      307,
      { location: 'https://new.example/mcp?key=1' },
      '',
      /redirect to https:\/\/new\.example\/mcp\).*Nothing was done/,
      'failing',
    ],
    [
      503,
      {},
      '<html><title>Down for upgrades</title>',
      /HTTP 503: Down for upgrades\..*may have taken effect/,
      'failing',
    ],
    [200, {}, '<html><title>Sign in</title>', /a web page, and not with MCP: Sign in/, 'failing'],
  ])('of a call that is answered %i %j %s', async (status, head, body, message, standing) => {
    const refuse = ({ method }) => method === 'tools/call' && [status, head, body]
    const { gateway, root, send, health } = await behind({ refuse }, { headers })
    const answer = await send(call(1, 'first'), await openSession(gateway, 'mock', root))
    expect(answer.message.error.message).toMatch(message)
    expect((await health()).status).toBe(standing)
    expect(answer.text + gateway.logText() + JSON.stringify(gateway.logs)).not.toContain(SECRET)
  })

  test.each([
    [421, 'Invalid Host header', 'HTTP 421: Invalid Host header'],
    [404, 'Cannot POST /sse', 'Cannot POST /sse; its url must be a Streamable HTTP endpoint'],
  ])('of a server that always answers %i, which is never said to be back', async (status, body, said) => {
    const { gateway, send, health } = await behind({ refuse: () => [status, {}, body] })
    const why = expect.stringContaining(said)
    expect((await send(INITIALIZE)).message.error.message).toEqual(why)
    expect((await send(call(1, 'first'))).message.result.content[0].text).toEqual(why)
    expect(await health()).toEqual({ status: 'failing', error: why })
    expect(gateway.logs.map((it) => it.message)).not.toContain('upstream is back')
  })
})

test("a check of the operator's overrides takes no session, and waits for a client's whole list", async () => {
  const tools = { second: { access: 'write' }, thrid: { access: 'write' } }
  const { gateway, root, send } = await behind({ oneSession: true }, { tools })
  const session = await openSession(gateway, 'mock', root)
  for (const cursor of [undefined, 'two'])
    expect((await send({ id: 1, method: 'tools/list', params: { cursor } }, session)).message).toMatchObject({
      result: { tools: [{}] },
    })
  expect(gateway.logs.map((it) => it.message)).toEqual([expect.stringContaining('tools.thrid names no tool')])
})

test('a stdio server is not started for its health, and a GET before a session is no denial', async () => {
  const server = scriptedServer()
  const { gateway, send, health } = await inFrontOf(server.upstream)
  expect(await health()).toEqual({ status: 'ok' })
  expect((await send()).status).toBe(405)
  expect((await send(undefined, { headers: { 'mcp-protocol-version': '2026-07-28' } })).status).toBe(405)
  expect([server.started(), gateway.decisions()]).toEqual([[], []])
  expect((await send(...stateless({ id: 1, method: 'server/discover' }))).status).toBe(400)
  await send(INITIALIZE)
  await until(() => expect(server.started()).toHaveLength(1))
})
