import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createInterface } from 'node:readline'
import { expect, onTestFinished, test } from 'vitest'
import { CLI } from '../support/cli.ts'
import { startGateway } from '../support/gateway.ts'
import { event, openStream, startMock } from '../support/mock-upstream.ts'
import { workspace } from './workspace.ts'

function startRelay(url, token) {
  const file = workspace().path('connection.json')
  writeFileSync(file, JSON.stringify({ url, token }))
  const child = spawn(process.execPath, [CLI, 'relay', 'mock', '--connection', file])
  onTestFinished(() => child.kill())
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
  const next = async () => JSON.parse((await lines.next()).value)
  return { send, next }
}

test('the relay opens a new session when its own is gone, and sends each call once', async () => {
  const mock = await startMock({ sessions: true })
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url } } })
  const { send, next } = startRelay(gateway.url, (await gateway.startRun()).token)
  const call = (id) => send({ id, method: 'tools/call', params: { name: 'read', arguments: {} } })

  const clientInfo = { name: 'host', version: '1' }
  send({ id: 0, method: 'initialize', params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo } })
  await next()
  send({ method: 'notifications/initialized' })
  call(1)
  expect((await next()).result.content[0].text).toBe('ran read')

  mock.sessions.clear()
  for (const id of [2, 3]) call(id)
  const answers = [await next(), await next()]
  expect(answers.map(({ id, result }) => `${id} ${result.content[0].text}`).sort()).toEqual([
    '2 ran read',
    '3 ran read',
  ])
  expect(mock.got('initialize').filter(({ message }) => message.params.clientInfo.name === 'host')).toHaveLength(2)
  expect(mock.got().filter(({ headers }) => mock.sessions.has(headers['mcp-session-id']))).toHaveLength(2)
})

test('the relay says why the gateway turned a request away', async () => {
  const mock = await startMock()
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url } } })
  const { send, next } = startRelay(gateway.url, 'nonsense')
  send({ id: 1, method: 'tools/call', params: { name: 'read', arguments: {} } })
  expect(await next()).toMatchObject({ id: 1, error: { message: expect.stringContaining('HTTP 401') } })
  expect(mock.got()).toEqual([])
})

test('the relay passes on each event of a stream as it comes', async () => {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close())
  const { send, next } = startRelay(`http://127.0.0.1:${server.address().port}`, 'token')
  send({ id: 1, method: 'tools/call' })
  const response = openStream((await once(server, 'request'))[1])
  const answer = Buffer.from(event({ id: 1, result: { text: '€' } }))
  const withinCharacter = answer.indexOf('€') + 1
  response.write(event({ method: 'notifications/progress' }))
  response.write(answer.subarray(0, withinCharacter))
  expect((await next()).method).toBe('notifications/progress')
  response.end(answer.subarray(withinCharacter))
  expect((await next()).result.text).toBe('€')
})
