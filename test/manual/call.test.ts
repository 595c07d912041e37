import { expect, test } from 'vitest'
import { remit } from '../support/cli.ts'
import { handleOn, startGateway, writeSetup } from '../support/gateway.ts'
import { reply, startMock } from '../support/mock-upstream.ts'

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

test.each([
  [['read'], 'Name the tool as server/tool'],
  [['mock/read', 'n:=three'], 'n:= needs JSON'],
  [['other/read'], 'There is no upstream other'],
])('%j is bad usage', async (args, message) => {
  expect(await callIn(writeSetup())(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) })
})
