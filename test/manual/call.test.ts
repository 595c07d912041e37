import { expect, test } from 'vitest'
import { freePort, remit } from '../support/cli.ts'
import { ADMIN_TOKEN, handleOn, startGateway, writeSetup } from '../support/gateway.ts'
import { reply, startMock, TOOLS } from '../support/mock-upstream.ts'
import { startReceiver, WEBHOOK_SECRET } from '../support/receiver.ts'

const callIn =
  ({ dir }) =>
  (...args) =>
    remit(['call', ...args], { cwd: dir })

test('with no gateway running, a call is decided, sent exactly and recorded', async () => {
  const mock = await startMock({ sessions: true })
  const setup = writeSetup({ upstreams: { mock: { url: mock.url } } })
  const call = callIn(setup)

  const refused = await call('mock/write', 'path=a.txt')
  expect(refused).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^REFUSED mock\/write\n.*\[access-exceeded]/),
  })
  expect(mock.got()).toEqual([])

  const allowed = await call('mock/write', 'a=1=2', 'n:=12345678901234567891', '{"b":[1]}', '--access=write', '--json')
  const { decision, result } = JSON.parse(allowed.stdout)
  expect([allowed.code, result.content[0].text]).toEqual([0, 'ran write'])
  expect(mock.got().map((it) => it.body)).toEqual([
    expect.stringContaining('"arguments":{"a":"1=2","n":12345678901234567891,"b":[1]}'),
  ])
  expect(handleOn(setup, {}).decisions('tool')).toMatchObject([
    { result: { outcome: 'deny' } },
    { decision_id: decision.id, result: { outcome: 'allow' } },
  ])
})

test('a running gateway is asked, and a server with no handshake is called without one', async () => {
  const handle = (message, response) =>
    message?.method === 'initialize' && reply(response, { id: message.id, error: { code: -32601, message: 'No.' } })
  const mock = await startMock({ handle })
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url } } })
  const call = (...args) => callIn(gateway)(...args, '--gateway', gateway.url)

  const [bad, allowed] = await Promise.all([call('mock/read', '--token', 'nonsense'), call('mock/read')])
  expect(bad).toMatchObject({ code: 1, stdout: expect.stringMatching(/^REFUSED.*\[invalid-token]/s) })
  expect(allowed).toMatchObject({ code: 0, stdout: 'ALLOWED mock/read\n\nran read\n' })
  expect(mock.got().map((it) => it.headers['mcp-name'])).toEqual(['read'])
})

test('a call that ends its server is not shown as refused, though closing its session then is', async () => {
  const server = `require('readline').createInterface(process.stdin).on('line', (line) => {
    const { id, method, params } = JSON.parse(line)
    if (method === 'tools/call') process.exit(1)
    const result = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, tools: ${JSON.stringify(TOOLS)} }
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }))
  })`
  const setup = writeSetup({ upstreams: { frail: { command: process.execPath, args: ['-e', server] } } })
  const { code, stdout } = await callIn(setup)('frail/read')
  expect([code, stdout]).toEqual([1, expect.stringMatching(/^ALLOWED.*Error -31502/s)])
})

test('a call that observe mode lets through is shown as allowed, with a warning', async () => {
  const mock = await startMock()
  const setup = writeSetup({ upstreams: { mock: { url: mock.url } }, mode: 'observe' })
  const { code, stdout } = await callIn(setup)('mock/write')
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^ALLOWED.*Warning: .*\[access-exceeded].*ran write/s)])
})

test('a call whose result is withheld says that it took effect', async () => {
  const result = { content: [{ type: 'text', text: 'Card 4539 1488 0343 6467' }] }
  const handle = (message, response) => message?.method === 'tools/call' && reply(response, { id: message.id, result })
  const mock = await startMock({ handle })
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url } }, results: { card: 'block' } })
  const { code, stdout } = await callIn(gateway)('mock/read', '--gateway', gateway.url)
  expect([code, stdout]).toEqual([1, expect.stringContaining('The call did take effect')])
})

test('a held call says how to repeat it, and its notification links to the lasting console', async () => {
  const [mock, receiver] = await Promise.all([startMock(), startReceiver()])
  const settings = {
    upstreams: { mock: { url: mock.url } },
    approvals: { webhook: { url: receiver.url, secret: WEBHOOK_SECRET } },
    admin: { listen: `127.0.0.1:${await freePort()}`, token: ADMIN_TOKEN },
  }
  const gateway = await startGateway(settings)
  const call = (...args) => callIn(gateway)('mock/write', '--access=write', '--ask-above=read', ...args)
  const [, id, run] = /approve (ap-\w+).*`--run (\S+?)`/.exec((await call()).stdout)
  expect(mock.got()).toEqual([])
  expect(JSON.parse((await receiver.nth(0)).body).data.url).toBe(`${gateway.adminUrl}/console/#approval=${id}`)
  await gateway.admin('POST', `/approvals/${id}`, { approve: true })
  expect(await call('--run', run)).toMatchObject({ code: 0, stdout: expect.stringContaining('ran write') })
})

test.each([
  [['read'], 'Name the tool as server/tool'],
  [['mock/read', 'n:=three'], 'n:= needs JSON'],
  [['other/read'], 'There is no upstream other'],
])('%j is bad usage', async (args, message) => {
  expect(await callIn(writeSetup())(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) })
})
