// Servers and clients that bend JSON-RPC or HTTP, and get on well with each other without a gateway.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { describe, expect, onTestFinished, test } from 'vitest'
import { call, certificate, INITIALIZE, inFrontOf, until, withMock } from '../mcp/support.ts'
import { startBalancer, startFleet } from '../support/fleet.ts'
import { openSession, post, tryTool } from '../support/mcp.ts'
import { CLIENTS, connectWith } from './clients.ts'
import { startQuirky } from './server.ts'

const JSON_TYPE = { 'content-type': 'application/json' }
const EVENTS = { 'content-type': 'text/event-stream' }
const result = { content: [{ type: 'text', text: 'done' }] }
const error = { code: -32001, message: 'Bad key' }
const rpc = (message) => JSON.stringify({ jsonrpc: '2.0', ...message })
const json = (message, status = 200) => [status, JSON_TYPE, rpc(message)]
const on = (method, answer) => (message) => message.method === method && answer(message)
const onCall = (answer) => on('tools/call', answer)

/** `refuse` answers in the server's place, `edit` changes each message of the client's, and `last` is its last. */
const CASES = {
  'a server that takes only strings as ids': {
    refuse: ({ id }) => typeof id === 'number' && [422, {}, 'id: expected a string'],
    edit: (it) => ({ ...it, id: it.id && `r${it.id}` }),
  },
  'a list that takes no params': { refuse: on('tools/list', (it) => it.params && !it.params.cursor && [422, {}, '']) },
  'a list that needs params': {
    refuse: on('tools/list', (it) => !it.params && [400, {}, '']),
    edit: (it) => ({ params: {}, ...it }),
  },
  'a list in an array': {
    refuse: on('tools/list', ({ id }) => [200, JSON_TYPE, `[${rpc({ id, result: { tools: [{ name: 'first' }] } })}]`]),
  },
  'an id that comes back as a string': { refuse: onCall(({ id }) => json({ id: String(id), result })) },
  'an id that comes back as a number': {
    refuse: onCall(({ id }) => json({ id: Number(id), result })),
    edit: (it) => ({ ...it, id: it.id && String(it.id) }),
  },
  'events under 201': { refuse: onCall(({ id }) => [201, EVENTS, `data: ${rpc({ id, result })}\n\n`]) },
  'an error beside a null result': {
    refuse: on('prompts/list', ({ id }) => json({ id, result: null, error })),
    last: { id: 3, method: 'prompts/list' },
  },
  'null for an empty list': {
    refuse: on('prompts/list', ({ id }) => json({ id, result: { prompts: null } })),
    last: { id: 3, method: 'prompts/list' },
  },
  'a 400 about an argument called session': {
    refuse: onCall(({ id }) => json({ id, error: { code: -32602, message: 'session_id is required' } }, 400)),
  },
  'a client that sends null for no params': { edit: (it) => ({ params: null, ...it }) },
  'a client that sends [] for no params': { edit: (it) => ({ params: [], ...it }) },
  'a client that sends [] for no arguments': { last: call(3, 'first', []) },
  'a client that gives a notification a null id': {
    refuse: on('notifications/initialized', () => [202, {}, '']),
    edit: (it) => ({ id: null, ...it }),
  },
  'a client that sends an empty session id': { noSessionIds: true, headers: { 'mcp-session-id': '' } },
}

async function talk(base, name, agent, { edit = (it) => it, last = call(3, 'first'), headers }) {
  const answers = []
  let session
  for (const message of [INITIALIZE, { method: 'notifications/initialized' }, { id: 2, method: 'tools/list' }, last]) {
    const answer = await post({ url: base }, name, agent, edit(message), { headers: { ...headers, ...session } })
    if (answer.headers.has('mcp-session-id')) session = { 'mcp-session-id': answer.headers.get('mcp-session-id') }
    answers.push([answer.status < 300 || answer.status, [answer.message].flat()[0]])
  }
  return answers
}

test('each learns the same directly, through a gateway and behind round robin', async () => {
  const cases = Object.entries(CASES)
  const servers = await Promise.all(cases.map(([, quirks]) => startQuirky(quirks)))
  const fleet = await startFleet({ upstreams: Object.fromEntries(servers.map(({ url }, i) => [`q${i}`, { url }])) })
  const balancer = await startBalancer(() => fleet.map(({ url }) => url))
  const agent = await fleet[0].offlineRun()
  for (const [i, [name, quirks]] of cases.entries()) {
    const direct = await talk(new URL(servers[i].url).origin, '', undefined, quirks)
    for (const base of [fleet[0].url, balancer])
      expect.soft(await talk(base, `q${i}`, agent, quirks), name).toEqual(direct)
  }
})

async function inSession(refuse) {
  const server = await startQuirky({ refuse })
  const setup = await inFrontOf({ url: server.url })
  const session = await openSession(setup.gateway, 'mock', setup.root)
  return { ...setup, server, session, send: (body, agent) => setup.send(body, session, agent) }
}

test.each([
  ['a last event with no blank line', ({ id }) => [200, EVENTS, `data: ${rpc({ id, result })}\n`], '"done"'],
  ['30 kB of headers', ({ id }) => [200, { ...JSON_TYPE, policy: 'a'.repeat(30_000) }, rpc({ id, result })], '"done"'],
  ['an error with a null id', () => json({ id: null, error }), '"id":1,"error":{"code":-32001'],
  ['that error in a stream', () => [200, EVENTS, `data: ${rpc({ id: null, error })}\n\n`], '"code":-32001'],
  ["an API's own error", () => [200, JSON_TYPE, '{"code":1001,"msg":"Bad key"}'], 'not with MCP: Bad key'],
  ['202', () => [202, {}, ''], 'HTTP 202'],
  ['NaN', () => [200, JSON_TYPE, '{"jsonrpc":"2.0","id":1,"result":{"x":NaN}}'], 'not valid JSON'],
  ['events as JSON', ({ id }) => [200, JSON_TYPE, `data: ${rpc({ id, result })}\n\n`], 'Content-Type'],
  ['another id', () => json({ id: 9, result }), 'another id'],
  ['401, with no credential set', () => [401, {}, ''], 'set its headers or auth'],
])('a call that is answered with %s gets its result, or the cause', async (_, answer, said) => {
  const { send } = await inSession(onCall(answer))
  expect((await send(call(1, 'first'))).text).toContain(said)
})

test("an error with a null id is quoted when it refuses the gateway's own list", async () => {
  const { send, server } = await inSession(on('tools/list', () => json({ id: null, error })))
  expect((await send(call(1, 'first'))).text).toContain('error -32001: Bad key')
  expect(server.seen.map((it) => it.method)).not.toContain('tools/call')
})

test('a tool that its server hides can be called once the operator marks it unlisted, as destructive unless stated', async () => {
  const tools = { 'app_*': { unlisted: true }, app_view: { access: 'read' }, stated: { access: 'read' } }
  const { gateway, root, mock } = await withMock({ upstream: { tools }, grant: { access: 'write' } })
  const outcomes = []
  for (const name of ['app_view', 'app_save', 'stated', 'other']) outcomes.push(await tryTool(gateway, root, name))
  expect(outcomes).toEqual(['allow', 'access-exceeded', 'unknown-tool', 'unknown-tool'])
  expect(mock.got().map((it) => it.message.params.name)).toEqual(['app_view'])
})

test('only an empty array stands for no params or no arguments, and only a notification may have a null id', async () => {
  const { send, server } = await inSession()
  server.seen.length = 0
  const messages = [call(1, 'first', [1]), { id: 1, method: 'ping', params: [1] }, { ...call(1, 'first'), id: null }]
  for (const message of messages) expect((await send(message)).text).toContain('invalid-request')
  expect(server.seen).toEqual([])
})

test.each([[500], [501], [302, { location: '/docs' }]])(
  'a server that answers a GET with %i stays healthy',
  async (status, headers = {}) => {
    const { send, health } = await inSession((_, { method }) => method === 'GET' && [status, headers, ''])
    await send()
    expect(await health()).toEqual({ status: 'ok' })
  },
)

test('a server behind a proxy that ends TLS may redirect to its own name with http://', async () => {
  const { cert, key, ca_file } = certificate()
  const server = createTlsServer({ cert, key }, ({ url, headers }, response) => {
    if (url === '/mcp') response.writeHead(307, { location: `http://${headers.host}/mcp/` }).end()
    else response.writeHead(200, JSON_TYPE).end(rpc({ id: 1, result: {} }))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  const { send } = await inFrontOf({ url: `https://127.0.0.1:${server.address().port}/mcp`, ca_file })
  expect((await send({ id: 1, method: 'ping' })).message.result).toEqual({})
})

/** A server with one session and one tool, whose calls and resumptions `handle` answers. */
async function streaming(handle) {
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString()
    const { id, method, params } = body ? JSON.parse(body) : {}
    if (method === 'tools/call' || request.headers['last-event-id']) return handle(response.writeHead(200, EVENTS), id)
    if (id === undefined) return response.writeHead(body ? 202 : 405).end()
    const serverInfo = { name: 'streaming', version: '1' }
    const result = {
      protocolVersion: params?.protocolVersion,
      capabilities: {},
      serverInfo,
      tools: [{ name: 'first' }],
    }
    if (method !== 'tools/list') delete result.tools
    response.writeHead(200, { ...JSON_TYPE, 'mcp-session-id': 'one' }).end(rpc({ id, result }))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}/mcp`
}

test('a call whose stream a proxy cuts is resumed, as it is without a gateway', async () => {
  let asked
  const url = await streaming((response, id) => {
    if (id === undefined) return response.end(`id: b\ndata: ${rpc({ id: asked, result })}\n\n`)
    asked = id
    response.write('id: a\nretry: 10\ndata: \n\n', () => setTimeout(() => response.destroy(), 100))
  })
  const fleet = await startFleet({ upstreams: { mock: { url } } })
  const balancer = await startBalancer(() => fleet.map((it) => it.url))
  const { fetch } = await fleet[0].offlineRun()
  for (const way of [[url], [`${fleet[0].url}/mcp/mock`, fetch], [`${balancer}/mcp/mock`, fetch]])
    expect(await (await connectWith(CLIENTS['1.x'], ...way)).callTool({ name: 'first' })).toEqual(result)
})

test('an answer to one agent\'s 1 is not taken for the answer to another\'s "1"', async () => {
  const open = []
  const url = await streaming((response, id) =>
    id === 1 ? open.push(response) : response.end(`data: ${rpc({ id: 1, result })}\n\n`),
  )
  const { gateway, root, send } = await inFrontOf({ url })
  const session = await openSession(gateway, 'mock', root)
  const first = send(call(1, 'first'), session)
  await until(() => expect(open).toHaveLength(1))
  const second = await send(call('1', 'first'), session, await gateway.offlineRun())
  expect(second.message.error.message).toContain('another id')
  open[0].end()
  await first
})

describe('a stdio server', () => {
  /** `answer` is the source of a function from a request to the members that its response has otherwise. */
  const server = (answer) => ({
    command: process.execPath,
    args: [
      '-e',
      `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
        const { id, method } = JSON.parse(line)
        const result = { initialize: { protocolVersion: '2025-01-09' }, 'tools/list': { tools: [{ name: 'first' }] } }[method]
        if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: result ?? { content: [] }, ...(${answer})({ id }) }))
      })`,
    ],
  })

  test.each([
    ['that agrees on a revision of its own', '() => ({})', '2025-01-09'],
    ['that gives each id back as a string', '({ id }) => ({ id: String(id) })', '2025-11-25'],
  ])('%s works', async (_, answer, revision) => {
    const { gateway, root, send } = await inFrontOf({ ...server(answer), timeout: '5s' })
    const opened = await send({ ...INITIALIZE, id: 0 }, { signal: AbortSignal.timeout(5000) })
    const headers = { 'mcp-session-id': opened.headers.get('mcp-session-id'), 'mcp-protocol-version': revision }
    expect((await post(gateway, 'mock', root, call(1, 'first'), { headers })).message.result).toEqual({ content: [] })
  })

  test('that pings before it lists its tools needs no listening stream', async () => {
    const script = `const say = (it) => console.log(JSON.stringify({ jsonrpc: '2.0', ...it }))
      require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
        const { id, method } = JSON.parse(line)
        if (method === 'tools/list') say({ id, method: 'ping' })
        else if (id !== undefined) say({ id, result: method ? { content: [] } : { tools: [{ name: 'first' }] } })
      })`
    const { gateway, root, send } = await inFrontOf({ command: process.execPath, args: ['-e', script], timeout: '5s' })
    expect((await send(call(1, 'first'), await openSession(gateway, 'mock', root))).message.result).toEqual({
      content: [],
    })
  })

  test('that is too busy to list its tools has the setting named', async () => {
    const busy = server('({ id }) => (id > 1000 ? { id: 0 } : {})')
    const { gateway, root, send } = await inFrontOf({ ...busy, list_timeout: '1s' })
    expect((await send(call(1, 'first'), await openSession(gateway, 'mock', root))).text).toContain(
      '(its list_timeout)',
    )
  })

  test('that says on stdout why it exits has that in the log', async () => {
    const args = ['-e', 'console.log("API_KEY is not set"); process.exitCode = 1']
    const { gateway, send } = await inFrontOf({ command: process.execPath, args })
    await send(INITIALIZE)
    expect(gateway.logs).toContainEqual(expect.objectContaining({ stderr: 'API_KEY is not set\n' }))
  })
})
