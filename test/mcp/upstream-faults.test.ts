import { once } from 'node:events'
import { describe, expect, test } from 'vitest'
import { startGateway } from '../support/gateway.ts'
import { decisionOf, openSession, post, request, tryTool } from '../support/mcp.ts'
import { event, openStream, reply, startMock } from '../support/mock-upstream.ts'
import { call, INITIALIZE, stateless, until, withMock } from './support.ts'

const NOT_RUN = 'Nothing was done'
const JSON_TYPE = { 'content-type': 'application/json' }

describe('a request gets one answer with its id, and is sent once', () => {
  test('whatever the upstream does', async () => {
    const { send, on, mock, outcomes } = await withMock()
    const faults = [
      ['answered HTTP 502', (it) => it.writeHead(502, { 'content-type': 'text/html' }).end('<h1>Bad gateway</h1>')],
      ['answered HTTP 503', (it) => it.writeHead(503, JSON_TYPE).end('{"error":{"message":"not JSON-RPC"}}')],
      ['credential (HTTP 401)', (it) => it.writeHead(401, { 'www-authenticate': 'Bearer' }).end(), NOT_RUN],
      ['forbade this request (HTTP 403)', (it) => it.writeHead(403).end(), NOT_RUN],
      ['redirects', (it) => it.writeHead(307, { location: '/mcp' }).end(), NOT_RUN],
      ['broke the connection', (it) => it.destroy()],
      ['broke the connection', (it) => it.socket.end('not HTTP\r\n\r\n')],
      ['broke the connection', (it) => it.writeHead(200, { 'content-length': 99 }).write('{', () => it.destroy())],
      ['broke the connection', (it) => openStream(it).write('data: {"id"', () => it.destroy())],
      ['without an answer', (it) => openStream(it).end()],
      ['without an answer', (it) => openStream(it).end('id: 1\ndata:\n\n')],
      ['without an answer', (it) => it.writeHead(202).end()],
      ['without an answer', (it) => it.writeHead(204).end()],
      ['without an answer', (it) => reply(it, { id: 'another', result: {} })],
      ['without an answer', (it) => it.writeHead(200, JSON_TYPE).end('null')],
      ['not plain ASCII', (it) => reply(it.setHeader('mcp-session-id', 'é'), { id: 1, result: {} })],
    ]
    for (const [id, [why, fault, effect = 'may have taken effect']] of faults.entries()) {
      on('tools/call', (_, response) => void fault(response))
      const { status, messages, headers } = await send(call(id, 'write'))
      expect({ status, messages }).toMatchObject({
        status: 200,
        messages: [{ id, error: { code: -31502, message: expect.stringContaining(why) } }],
      })
      expect(messages[0].error.message).toContain(effect)
      expect(headers.get('www-authenticate')).toBeNull()
      expect(mock.got()).toHaveLength(id + 1)
    }
    expect(outcomes()).toEqual(faults.map(() => 'failed'))
  })

  test('when the upstream answers twice, or leaves its stream open', async () => {
    const { send, on } = await withMock()
    let closed
    on('tools/call', ({ id }, response) => {
      closed = once(response, 'close')
      openStream(response).write(event({ id, result: { n: 1 } }) + event({ id, result: { n: 2 } }))
    })
    expect((await send(call(1, 'read'))).messages).toMatchObject([{ result: { n: 1 } }])
    await closed
  })

  test("keeping the upstream's own status and JSON-RPC error", async () => {
    const { send, on } = await withMock()
    const error = { code: -32000, message: 'Slow down' }
    on('tools/call', (_, it) =>
      it.writeHead(429, { ...JSON_TYPE, 'retry-after': '7' }).end(JSON.stringify({ jsonrpc: '2.0', id: null, error })),
    )
    const { status, message, headers } = await send(call(5, 'read'))
    expect([status, message.id, message.error, headers.get('retry-after')]).toEqual([429, 5, error, '7'])
    on('GET', (_, it) => it.writeHead(405, { allow: 'POST' }).end())
    expect((await send()).status).toBe(405)
  })

  test('when it times out, which cancels it upstream; progress keeps it alive', async () => {
    const { gateway, root, send, on, mock } = await withMock({ sessions: true, upstream: { timeout: '1s' } })
    const session = await openSession(gateway, 'mock', root)
    let working
    on('tools/call', ({ id }, response) => {
      if (id === 'busy') working = openStream(response)
    })
    const progress = setInterval(() => working?.write(event({ method: 'notifications/progress' })), 50)
    const busy = send(call('busy', 'write'), session)
    await until(() => expect(working).toBeDefined())
    const silent = await send(call('silent', 'write'), session).finally(() => clearInterval(progress))
    working.end(event({ id: 'busy', result: {} }))
    expect(silent.messages).toMatchObject([
      { id: 'silent', error: { message: expect.stringContaining('1 seconds (its timeout)') } },
    ])
    expect((await busy).message).toMatchObject({ id: 'busy', result: {} })
    await until(() =>
      expect(mock.got('notifications/cancelled')).toMatchObject([{ message: { params: { requestId: 'silent' } } }]),
    )
    expect(mock.got()).toHaveLength(2)
  })

  test('when its tools cannot be listed, in which case it is not sent at all', async () => {
    const { send, on, mock } = await withMock({ upstream: { timeout: '500ms' } })
    on('tools/list', () => {})
    const { message } = await send(call(1, 'read'))
    expect(decisionOf(message).reasons).toMatchObject([
      { rule: 'upstream-unavailable', message: expect.stringContaining('Nothing was done') },
    ])
    expect(mock.got()).toEqual([])
  })
})

describe('a disconnect', () => {
  test('cancels a stateless request', async () => {
    const { open, on, outcomes } = await withMock()
    let closed
    on('tools/call', (_, response) => {
      closed = once(openStream(response), 'close')
    })
    ;(await open(...stateless(call(1, 'write')))).close()
    await closed
    expect(outcomes()).toEqual(['cancelled'])
  })

  test('does not cancel one in a session, whose outcome is still logged', async () => {
    const { gateway, root, send, open, on, outcomes } = await withMock({ sessions: true })
    const session = await openSession(gateway, 'mock', root)
    let held
    on('tools/call', (_, response) => (held = openStream(response)))
    ;(await open(call(1, 'write'), session)).close()
    await send({ id: 2, method: 'ping' }, session)
    held.end(event({ id: 1, result: { isError: true } }))
    await until(() => expect(outcomes().at(-1)).toBe('tool-error'))
  })
})

test('a cancellation ends the request, even one that it overtakes', async () => {
  const { gateway, root, send, open, on, mock } = await withMock({ sessions: true })
  const session = await openSession(gateway, 'mock', root)
  const cancel = (requestId) => send({ method: 'notifications/cancelled', params: { requestId } }, session)
  const listed = deferred()
  on('tools/list', () => listed.promise)
  const early = send(call(1, 'write'), session)
  await until(() => expect(mock.got('tools/list')).toHaveLength(1))
  await cancel(1)
  listed.resolve(false)
  expect((await early).messages).toEqual([])
  expect(mock.got()).toEqual([])

  on('tools/call', (_, response) => openStream(response))
  const stream = await open(call(2, 'write'), session)
  expect((await cancel(2)).status).toBe(202)
  expect([await stream.ended, stream.messages]).toEqual(['ended', []])
  expect(mock.got('notifications/cancelled')).toHaveLength(2)
})

function deferred() {
  let resolve
  const promise = new Promise((it) => (resolve = it))
  return { promise, resolve }
}

describe('a dead session answers 404', () => {
  test.each([404, 400])('after the upstream restarts and answers %i, and nothing is replayed', async (status) => {
    const { gateway, root, send, mock } = await withMock({ sessions: true })
    const [used, unused] = [await openSession(gateway, 'mock', root), await openSession(gateway, 'mock', root)]
    await send(call(1, 'write'), used)
    mock.sessions.clear()
    const error = JSON.stringify({
      jsonrpc: '2.0',
      error: { code: -32000, message: 'Bad Request: No valid session ID provided' },
    })
    mock.handle = (message, it) => message.method !== 'initialize' && it.writeHead(status, JSON_TYPE).end(error)
    for (const session of [used, unused])
      expect(await send(call(2, 'write'), session)).toMatchObject({ status: 404, message: { id: 2 } })
    expect(mock.got()).toHaveLength(2)
    expect((await send(INITIALIZE, used)).status).toBe(200)
    expect(mock.got('initialize').at(-1).headers['mcp-session-id']).toBeUndefined()
  })

  test('after a restart of the gateway only if its key is lost', async () => {
    const { gateway, root, mock } = await withMock({ sessions: true })
    const session = await openSession(gateway, 'mock', root)
    await gateway.close()
    const again = await startGateway({}, { setup: gateway })
    expect((await post(again, 'mock', root, call(1, 'write'), session)).message.result).toBeDefined()
    const keyless = await startGateway({ upstreams: { mock: { url: mock.url } } }, { privateKey: gateway.privateKey })
    expect((await request(keyless, 'mock', root, call(2, 'write'), session)).status).toBe(404)
    expect(mock.got()).toHaveLength(1)
  })
})

test('one bad upstream leaves the others working, and health says which', async () => {
  const [good, down, mute] = [await startMock(), await startMock(), await startMock({ handle: () => true })]
  down.close()
  const upstreams = {
    good: { url: good.url },
    down: { url: down.url },
    mute: { url: mute.url },
    absent: { command: 'remit-no-such-server' },
  }
  const gateway = await startGateway({ upstreams })
  const root = await gateway.offlineRun()
  expect(await tryTool(gateway, root, 'read', {}, 'good')).toBe('allow')
  expect((await post(gateway, 'down', root, INITIALIZE)).message).toMatchObject({
    id: 'open',
    error: { message: 'Upstream down cannot be reached (ECONNREFUSED).' },
  })
  expect((await post(gateway, 'absent', root, INITIALIZE)).message.error.message).toContain(
    'could not be started (ENOENT)',
  )
  expect((await gateway.health()).body).toMatchObject({
    status: 'degraded',
    ready: true,
    upstreams: {
      good: { status: 'ok' },
      down: { status: 'failing' },
      absent: { status: 'failing' },
      mute: { status: 'unknown' },
    },
  })
})
