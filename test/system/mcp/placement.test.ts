// Behind a balancer with no affinity, any gateway serves any request.
import { appendFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { describe, expect, onTestFinished, test } from 'vitest'
import { call, INITIALIZE, openEvents, scriptedServer, stateless, until } from '../../mcp/support.ts'
import { freePort } from '../../support/cli.ts'
import { startFleet } from '../../support/fleet.ts'
import { startGateway } from '../../support/gateway.ts'
import { decisionOf, openSession, post } from '../../support/mcp.ts'
import { event, openStream, reply, startMock } from '../../support/mock-upstream.ts'

const textOf = ({ message }) => message.result.content[0].text
const cancel = (requestId) => ({ method: 'notifications/cancelled', params: { requestId } })

async function fleetOf(upstream, settings, size) {
  const replicas = await startFleet({ upstreams: { mock: upstream }, ...settings }, size)
  const root = await replicas[0].offlineRun()
  const at = (gateway, body, init, agent = root) => post(gateway, 'mock', agent, body, init)
  return { replicas, root, at }
}

describe('a stdio server', () => {
  test('has one process for a session, whose questions, stream and end may come to any gateway', async () => {
    const server = scriptedServer()
    const { replicas, root, at } = await fleetOf({ ...server.upstream, max_processes_per_user: 1 })
    const [a, b, c] = replicas
    const session = await openSession(a, 'mock', root)
    const listening = await openEvents(c, root, undefined, session)
    const asking = await openEvents(b, root, call(1, 'ask'), session)
    await until(() => expect(asking.messages).toHaveLength(1))
    const answer = { id: asking.messages[0].id, result: { action: 'accept' } }
    expect((await at(c, answer, session, await root.delegate({ agent: 'other' }))).status).toBe(403)
    expect((await at(c, answer, session)).status).toBe(202)
    await asking.ended
    expect(asking.messages[1].result.content[0].text).toBe('{"action":"accept"}')

    expect((await c.api(root.token, 'POST', '/run/narrow', { grant: { max_calls: 50 } })).status).toBeLessThan(300)
    await until(() => expect(listening.messages).toMatchObject([{ method: 'notifications/tools/list_changed' }]))
    expect((await at(b, call(2, 'echo'), session, await a.offlineRun({ user: 'user-18' }))).status).toBe(404)

    expect((await at(b, undefined, { ...session, method: 'DELETE' })).status).toBe(200)
    expect(await listening.ended).toBe('ended')
    for (const gateway of replicas) expect((await at(gateway, call(3, 'echo'), session)).status).toBe(404)
    expect((await at(a, INITIALIZE)).message.result).toBeDefined()
    expect([server.started().length, server.got('tools/call').length]).toEqual([2, 1])
    expect(a.decisions('tool')).toHaveLength(1)
  })

  test('has one process for a stateless user, and another once its gateway has gone', async () => {
    const server = scriptedServer({ ERA: 'stateless' })
    const { replicas, at } = await fleetOf(server.upstream)
    const echo = async (gateway) => textOf(await at(gateway, ...stateless(call(1, 'echo', { text: 'hi' }))))
    for (const gateway of replicas) expect(await echo(gateway)).toBe('hi')
    expect(server.started()).toHaveLength(1)
    await replicas[0].close()
    expect(await Promise.all(replicas.slice(1).map(echo))).toEqual(['hi', 'hi'])
    expect(server.started()).toHaveLength(2)
  })
})

describe.each([true, false])('an HTTP server (sessions: %s)', (sessions) => {
  test('gets an answer, a resumption and a cancellation from any gateway, and only from their owner', async () => {
    const handle = (message, response, { headers }) => {
      if (headers['last-event-id']) return openStream(response).end(event({ id: 1, result: { late: true } }, 'e2'))
      if (message?.method !== 'tools/call') return false
      return openStream(response).write(
        event({ id: `q${message.id}`, method: 'elicitation/create' }, `e${message.id}0`),
      )
    }
    const mock = await startMock({ sessions, handle })
    const { replicas, root, at } = await fleetOf({ url: mock.url })
    const [a, b, c] = replicas
    const other = await root.delegate({ agent: 'other' })
    const { headers } = sessions ? await openSession(c, 'mock', root) : {}
    const [first, second] = await Promise.all([1, 2].map((id) => openEvents(a, root, call(id, 'read'), { headers })))
    await until(() => expect([first.messages.length, second.messages.length]).toEqual([1, 1]))
    const resume = { headers: { ...headers, 'last-event-id': 'e10' } }
    const requests = [
      [{ id: 'q1', result: {} }, { headers }],
      [cancel(2), { headers }],
      [undefined, resume],
    ]
    const sent = mock.seen.length
    for (const [body, init] of requests) expect((await at(b, body, init, other)).status).toBe(403)
    expect(mock.seen).toHaveLength(sent)
    const answers = []
    for (const [body, init] of requests) answers.push(await at(b, body, init))
    expect(answers).toMatchObject([{ status: 202 }, { status: 202 }, { message: { id: 1, result: { late: true } } }])
    expect(await second.ended).toBe('ended')
  })
})

test('a session on an HTTP server frees its slot from any gateway, and outlives the one that opened it', async () => {
  const handle = (message, response) =>
    message?.params?.name === 'write' && openStream(response).write(event({ id: 'q', method: 'elicitation/create' }))
  const mock = await startMock({ sessions: true, handle })
  const { replicas, root, at } = await fleetOf({ url: mock.url, max_sessions_per_user: 1 })
  const [a, b, c] = replicas
  for (const ender of [b, c]) await at(ender, undefined, { ...(await openSession(a, 'mock', root)), method: 'DELETE' })
  const session = await openSession(a, 'mock', root)
  expect(textOf(await at(b, call(1, 'read'), session))).toBe('ran read')
  await a.close()
  const [asking] = await Promise.all([openEvents(b, root, call(2, 'write'), session), at(c, call(3, 'read'), session)])
  await until(() => expect(asking.messages).toHaveLength(1))
  expect((await at(c, { id: 'q', result: {} }, session)).status).toBe(202)
})

test('one approval covers the rounds of a call, wherever each arrives', async () => {
  const handle = ({ id, method, params }, response) => {
    const step = Number(params?.requestState ?? 0) + 1
    return (
      method === 'tools/call' &&
      step < 3 &&
      reply(response, { id, result: { resultType: 'input_required', requestState: `${step}` } })
    )
  }
  const mock = await startMock({ handle })
  const { replicas, at } = await fleetOf({ url: mock.url })
  const [a, b, c] = replicas
  const agent = await a.offlineRun({ grant: { access: 'write', ask_above: 'read' } })
  const round = (gateway, requestState) => at(gateway, ...stateless(call(1, 'write', {}, { requestState })), agent)
  const { approval } = decisionOf((await round(a)).message)
  expect((await c.admin('POST', `/approvals/${approval.id}`, { approve: true })).status).toBe(200)
  expect((await round(b)).message.result.requestState).toBe('1')
  expect((await round(c, '1')).message.result.requestState).toBe('2')
  expect(textOf(await round(a, '2'))).toBe('ran write')
  expect(decisionOf((await round(c, '2')).message).outcome).toBe('ask')
  expect(mock.got()).toHaveLength(3)
})

test("whatever answers at a gateway's address without the fleet's key gets no token, and no inquiry is answered", async () => {
  const seen = []
  const port = await freePort()
  const stranger = createServer(({ url, headers }, response) =>
    response.end(String(seen.push([url, headers.authorization]))),
  )
  stranger.listen(port, '127.0.0.1')
  onTestFinished(() => void stranger.close())
  const server = scriptedServer()
  const { replicas, root, at } = await fleetOf(server.upstream, {}, 1)
  const [a] = replicas
  appendFileSync(a.configFile, `fleet: { advertise: "http://127.0.0.1:${port}" }\n`)
  const b = await startGateway({}, { setup: a, env: { LOG: 'b.jsonl' } })
  const session = await openSession(b, 'mock', root)
  expect((await at(a, call(1, 'echo'), session)).status).toBe(404)
  expect(seen).toEqual([['/fleet/v1/ask', undefined]])
  expect(a.logs).toContainEqual(expect.objectContaining({ message: 'cannot reach another gateway' }))
  expect((await fetch(`${b.url}/fleet/v1/ask`, { method: 'POST', body: '{}' })).status).toBe(404)
})
