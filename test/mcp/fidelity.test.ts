import { describe, expect, test } from 'vitest'
import { decisionOf, openSession } from '../support/mcp.ts'
import { event, openStream, reply, TOOLS } from '../support/mock-upstream.ts'
import { call, INITIALIZE, stateless, until, withMock } from './support.ts'

const LIST = { id: 1, method: 'tools/list' }
const READER = { grant: { access: 'read' } }
const names = ({ message }) => message.result.tools.map((it) => it.name)

describe('what was judged is what arrives', () => {
  test('the body goes byte for byte, and the answer comes back so', async () => {
    const { send, mock, on } = await withMock()
    const body =
      '{"jsonrpc":"2.0", "id":9007199254740993,"method":"tools/call",\n"params":{"name":"read","arguments":{"n":12345678901234567890,"x":1.10,"s":"\\u00e9—🙂"}}}'
    const answer =
      '{"result":{"content":[],"structuredContent":{"n":12345678901234567890},"_meta":{"x":1},"new":1.0},"id":9007199254740993,"jsonrpc":"2.0"}'
    on('tools/call', (_, response) => response.writeHead(200, { 'content-type': 'application/json' }).end(answer))
    expect((await send(body)).text).toBe(answer)
    expect(mock.got()[0].body).toBe(body)
    expect((await send(body.replace('"read"', '"absent"'))).text).toContain('"id":9007199254740993')
  })

  test("the upstream gets its own credential and Host, and none of the caller's headers but MCP's", async () => {
    const { send, mock, on, root } = await withMock({
      upstream: { headers: { Authorization: 'Bearer of-the-upstream' } },
    })
    const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`
    const headers = {
      cookie: 'a=b',
      'x-forwarded-for': '192.0.2.1',
      'mcp-method': 'ping',
      origin: 'http://localhost',
      traceparent,
    }
    on('tools/call', ({ id }, response) => reply(response.setHeader('set-cookie', 'upstream=1'), { id, result: {} }))
    const answer = await send(call(1, 'read'), { headers })
    expect(mock.got()[0].headers).toEqual({
      host: new URL(mock.url).host,
      'user-agent': expect.stringMatching(/^remit\//),
      authorization: 'Bearer of-the-upstream',
      accept: 'application/json, text/event-stream',
      connection: 'keep-alive',
      'content-type': 'application/json',
      'content-length': expect.any(String),
      traceparent,
    })
    expect(JSON.stringify(mock.seen)).not.toContain(root.token)
    expect(answer.headers.get('set-cookie')).toBeNull()
  })

  test('a client answers a question in mid-call, and gets 202 with no body', async () => {
    const { gateway, root, send, open, on, mock } = await withMock({ sessions: true })
    const session = await openSession(gateway, 'mock', root)
    let held
    on('tools/call', (_, response) => {
      held = openStream(response)
      held.write(event({ id: 7, method: 'elicitation/create' }))
    })
    const stream = await open(call(1, 'read'), session)
    await until(() => expect(stream.messages).toMatchObject([{ id: 7 }]))
    expect(await send({ id: 7, result: { action: 'accept' } }, session)).toMatchObject({ status: 202, text: '' })
    expect(mock.seen.at(-1).message).toEqual({ jsonrpc: '2.0', id: 7, result: { action: 'accept' } })
    held.end(event({ id: 1, result: { content: [] } }))
    expect(await stream.ended).toBe('ended')
    expect(stream.messages.at(-1)).toMatchObject({ id: 1, result: {} })
  })

  test('a denial has the id, the reason and a decision id, and the next call works', async () => {
    const { send, mock, gateway } = await withMock(READER)
    const { status, message } = await send(call('a', 'write'))
    expect([status, message.id, message.result.isError]).toEqual([200, 'a', true])
    expect(message.result.content[0].text).toContain('[access-exceeded]')
    expect(decisionOf(message).id).toBe(gateway.decisions('tool')[0].decision_id)
    expect((await send(...stateless(call('b', 'write')))).message.result.resultType).toBe('complete')
    expect(mock.got()).toEqual([])
    expect((await send(call('c', 'read'))).message.result.content[0].text).toBe('ran read')
  })

  test('roots and tasks are not advertised in either direction, nor asked for', async () => {
    const { send, mock, on } = await withMock()
    const capabilities = {
      roots: {},
      tasks: {},
      sampling: {},
      extensions: { 'io.modelcontextprotocol/tasks': {}, other: {} },
    }
    const left = { sampling: {}, extensions: { other: {} } }
    on('initialize', ({ id }, response) => reply(response, { id, result: { capabilities: { tools: {}, tasks: {} } } }))
    const opened = await send({ ...INITIALIZE, params: { ...INITIALIZE.params, capabilities } })
    expect(opened.message.result.capabilities).toEqual({ tools: {} })
    expect(mock.got('initialize')[0].message.params.capabilities).toEqual(left)
    await send(...stateless(call(1, 'read'), { capabilities }))
    expect(mock.got()[0].message.params._meta['io.modelcontextprotocol/clientCapabilities']).toEqual(left)

    on('tools/call', ({ id }, response) =>
      openStream(response).end(event({ id: 'r', method: 'roots/list' }) + event({ id, result: {} })),
    )
    expect((await send(call(2, 'read'))).messages).toMatchObject([{ id: 2 }])
    await until(() => expect(mock.seen.at(-1).message).toMatchObject({ id: 'r', error: { code: -32601 } }))
    expect((await send({ method: 'notifications/roots/list_changed' })).status).toBe(202)
    const withRoots = await send(...stateless(call(3, 'read', {}, { inputResponses: { a: { roots: [] } } })))
    expect(withRoots.message.error.code).toBe(-32602)
    expect([mock.got().length, mock.got('notifications/roots/list_changed').length]).toEqual([2, 0])
  })
})

describe('lists', () => {
  const list = (id) => JSON.stringify({ jsonrpc: '2.0', id, result: { tools: TOOLS } })
  const note = event({ method: 'notifications/message', params: { data: 'hello' } })
  const SSE = 'text/event-stream'

  test('are filtered however the upstream frames them', async () => {
    const { send, on } = await withMock(READER)
    for (const [type, body] of [
      ['application/json;charset=UTF-8', list(1)],
      ['Application/JSON ; charset="utf-8"', `\ufeff${list(1)}\n`],
      ['text/plain', list(1)],
      ['application/json', `[${list(1)}]`],
      ['application/json', list(1).replace('"tools"', '"t\\u006fols"')],
      [SSE, `${note}data: ${list(1)}\n\n`],
      ['Text/Event-Stream; charset=utf-8', `\ufeffdata:${list(1)}\r\r`],
      [SSE, `data: ${list(1).replace('"result"', '\r\ndata: "result"')}\r\n\r\n`],
      [
        SSE,
        `data: ${list('other')}\n\ndata: ${list(1).slice(0, -1)}\n\ndata: ${JSON.stringify({ tools: TOOLS })}\n\ndata: [${list(1)}]\n\ndata: ${list(1)}\n\n`,
      ],
    ]) {
      on('tools/list', (_, response) => response.writeHead(200, { 'content-type': type }).end(body))
      const answer = await send(LIST)
      expect(names(answer), body).toEqual(['read'])
      expect(answer.text).not.toContain('destroy')
      expect(answer.messages).toHaveLength(body.startsWith(note) ? 2 : 1)
    }
  })

  test('that cannot be read give an error that is logged, never an empty list or the raw bytes', async () => {
    const { send, on, outcomes } = await withMock(READER)
    const bodies = [
      [SSE, list(1)],
      ['application/json', list(1).slice(0, -2)],
      ['application/json', `data: ${list(1)}\n\n`],
      ['application/json', JSON.stringify({ id: 1, result: { Tools: TOOLS } })],
    ]
    for (const [type, body] of bodies) {
      on('tools/list', (_, response) => response.writeHead(200, { 'content-type': type }).end(body))
      const answer = await send(LIST)
      expect(answer.messages).toMatchObject([{ id: 1, error: { code: -31502 } }])
      expect(answer.text).not.toContain('destroy')
    }
    expect(outcomes()).toEqual(bodies.map(() => 'failed'))
  })

  test("are filtered when an id that is used twice makes one another request's answer", async () => {
    const { send, on } = await withMock(READER)
    for (const request of [{ id: 1, method: 'ping' }, call(1, 'read')]) {
      on(request.method, ({ id }, response) => reply(response, { id, result: { tools: TOOLS } }))
      expect((await send(request)).text).not.toContain('destroy')
    }
  })

  test('keep order, unknown fields and cursors, are private on each page, and are fetched whole for a call', async () => {
    const { send, on } = await withMock(READER)
    const rich = { ...TOOLS[0], name: 'rich', outputSchema: { type: 'object' }, 'x-new': [1] }
    const pages = {
      first: { tools: [TOOLS[1]], nextCursor: 'two', extra: 1 },
      two: { tools: [rich, TOOLS[2], TOOLS[0]] },
    }
    on('tools/list', ({ id, params }, response) =>
      reply(response, { id, result: { ...pages[params.cursor ?? 'first'], cacheScope: 'public', ttlMs: 9000 } }),
    )
    const cache = { cacheScope: 'private', ttlMs: 0 }
    expect((await send(...stateless(call(2, 'rich')))).message.result.content[0].text).toBe('ran rich')
    expect((await send(...stateless(LIST))).message.result).toEqual({
      tools: [],
      nextCursor: 'two',
      extra: 1,
      ...cache,
    })
    const second = await send(...stateless({ ...LIST, params: { cursor: 'two' } }))
    expect(second.message.result).toEqual({ tools: [rich, TOOLS[0]], ...cache })
  })

  test('show a tool whose arguments are limited, and the limit holds for a client that never listed', async () => {
    const grant = { access: 'read', args: [{ tools: ['mock/*'], where: { '/repo': { one_of: ['a'] } } }] }
    const { gateway, root, send, mock } = await withMock({ grant, sessions: true })
    expect(names(await send(LIST, await openSession(gateway, 'mock', root)))).toEqual(['read'])
    const fresh = await openSession(gateway, 'mock', root)
    expect(decisionOf((await send(call(1, 'read', { repo: 'b' }), fresh)).message).reasons[0].rule).toBe(
      'argument-not-granted',
    )
    expect(mock.got()).toEqual([])
    await send(call(2, 'read', { repo: 'a' }), fresh)
    expect(mock.got()).toHaveLength(1)
  })

  test('and calls agree as soon as a list shows that a tool has changed', async () => {
    const { send, mock } = await withMock(READER)
    await send(call(1, 'read'))
    mock.tools = [{ ...TOOLS[0], annotations: {} }]
    expect(names(await send(LIST))).toEqual([])
    expect(decisionOf((await send(call(2, 'read'))).message).reasons[0].rule).toBe('access-exceeded')
    expect(mock.got()).toHaveLength(1)
  })

  test('and calls agree on a tool that is listed only to clients with some capability', async () => {
    const { send, on, mock } = await withMock()
    on('tools/list', ({ id, params }, response) => {
      const { extensions } = params._meta['io.modelcontextprotocol/clientCapabilities']
      return reply(response, { id, result: { tools: extensions?.ui ? TOOLS : [] } })
    })
    expect(decisionOf((await send(...stateless(call(1, 'read')))).message).reasons[0].rule).toBe('unknown-tool')
    await send(...stateless(call(2, 'read'), { capabilities: { extensions: { ui: {} }, roots: {} } }))
    expect(mock.got()).toMatchObject([{ message: { id: 2 } }])
    expect(JSON.stringify(mock.seen)).not.toContain('roots')
  })

  test('of resources and prompts agree with reads, completions and subscriptions', async () => {
    const grant = { access: 'read', resources: ['mock/file:///open/*'], prompts: ['mock/open'] }
    const { send, open, on, mock } = await withMock({ grant })
    const [yes, no] = ['file:///open/a', 'file:///open/../secret']
    on('resources/list', ({ id }, response) =>
      reply(response, { id, result: { resources: [{ uri: yes }, { uri: no }] } }),
    )
    on('prompts/list', ({ id }, response) =>
      reply(response, { id, result: { prompts: [{ name: 'open' }, { name: 'secret' }] } }),
    )
    expect((await send({ id: 1, method: 'resources/list' })).message.result.resources).toEqual([{ uri: yes }])
    expect((await send({ id: 1, method: 'prompts/list' })).message.result.prompts).toEqual([{ name: 'open' }])
    for (const [method, params] of [
      ['resources/read', { uri: no }],
      ['resources/subscribe', { uri: no }],
      ['prompts/get', { name: 'secret' }],
      ['completion/complete', { ref: { type: 'ref/prompt', name: 'secret' } }],
      ['completion/complete', { ref: { type: 'ref/resource', uri: no } }],
    ]) {
      const { status, message } = await send({ id: 1, method, params })
      expect([status, message.error.code, message.error.data.outcome]).toEqual([200, -31403, 'deny'])
    }
    const updated = (uri) => event({ method: 'notifications/resources/updated', params: { uri } })
    on('subscriptions/listen', (_, response) => openStream(response).end(updated(no) + updated(yes)))
    const notifications = { resourceSubscriptions: [no, yes], taskIds: ['t'] }
    const stream = await open(...stateless({ id: 1, method: 'subscriptions/listen', params: { notifications } }))
    await stream.ended
    expect(mock.got('subscriptions/listen')[0].message.params.notifications).toEqual({ resourceSubscriptions: [yes] })
    expect(stream.messages).toMatchObject([{ params: { uri: yes } }])
    expect(JSON.stringify(mock.seen)).not.toContain('secret')
  })
})

describe('streams', () => {
  test.each(['\n', '\r\n', '\r'])(
    'an empty first event and a comment are kept, with lines that end in %j',
    async (end) => {
      const { send, on } = await withMock()
      const body = `id: 1\nretry: 50\ndata:\n\n: ping\n\n${event({ id: 'open', result: { capabilities: {} } }, '2')}`
      on('initialize', (_, response) => openStream(response).end(body.replaceAll('\n', end)))
      const { events, message, text } = await send(INITIALIZE)
      expect(events.map((it) => it.id)).toEqual(['1', '2'])
      expect(message.result).toEqual({ capabilities: {} })
      expect(text).toMatch(/retry: 50\n.*: ping\n/s)
    },
  )

  test('headers arrive before any event, each event as it comes, and quiet does not end a listening stream', async () => {
    const { send, open, on } = await withMock({ upstream: { timeout: '1s' } })
    let upstream
    on('GET', (_, response) => (upstream = openStream(response)))
    on('ping', () => {})
    const stream = await open()
    expect(stream.response.headers.get('content-length')).toBeNull()
    expect(stream.response.headers.get('x-accel-buffering')).toBe('no')
    expect((await send({ id: 1, method: 'ping' })).message.error.message).toContain('its timeout')
    for (const count of [1, 2]) {
      upstream.write(event({ method: 'notifications/message' }))
      await until(() => expect(stream.messages).toHaveLength(count))
    }
    upstream.destroy()
    expect(await stream.ended).toBe('ended')
  })
})
