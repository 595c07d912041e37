import { expect, test } from 'vitest'
import { Capacity } from './capacity.ts'

const request = (verb, agentKey) => ({
  now: { config: { limits: { max_requests_per_agent: 1000 } } },
  upstream: { name: 'up', settings: { max_requests: 1000 } },
  exchange: { verb },
  caller: { agentKey },
  idText: verb === 'GET' ? 'null' : '1',
})

test("open requests are bounded by the gateway's memory, and streams leave room for calls", () => {
  const capacity = new Capacity(Date.now, 10)
  const leave = Array.from({ length: 9 }, (_, i) => capacity.enter(request('GET', `listener-${i}`)))
  expect(() => capacity.enter(request('GET', 'late'))).toThrow('as many as its memory allows')
  capacity.enter(request('POST', 'caller'))
  expect(() => capacity.enter(request('POST', 'caller'))).toThrow('The gateway has 10 open requests')
  leave[0]()
  expect(() => capacity.enter(request('POST', 'caller'))).not.toThrow()
})

test('a request counts while it is handed to another gateway', async () => {
  const capacity = new Capacity(Date.now, 1)
  const passing = capacity.passOn(request('POST', 'first'), async () => true)
  expect(() => capacity.enter(request('POST', 'second'))).toThrow('as many as its memory allows')
  expect(await passing).toBe(true)
  expect(() => capacity.enter(request('POST', 'second'))).not.toThrow()
})
