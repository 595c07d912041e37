import { once } from 'node:events'
import { IncomingMessage, ServerResponse } from 'node:http'
import { Duplex } from 'node:stream'
import { expect, test, vi } from 'vitest'
import { openSnapshot } from '../../../test/support/snapshot.ts'
import { describeTool } from '../../upstream/tool-access.ts'
import { messageOfValue } from '../../upstream/transport.ts'
import { METHODS } from './methods.ts'
import { Ownership } from './ownership.ts'
import { Relay } from './relay.ts'
import { SessionIds } from './session-ids.ts'

/** A relay for one request of a read-only run. The test plays the upstream, and reads what the client would. */
async function relaying(method) {
  const { now, records, principal, callerOf } = await openSnapshot({ upstreams: { up: { command: 'unused' } } })
  const caller = callerOf(principal([{ agent: 'main', grant: { access: 'read' } }]))
  const tool = describeTool('up', 'read', { readOnlyHint: true })
  const action =
    method === 'tools/list' ? { kind: 'list' } : { kind: 'tool', tool, arguments: { value: {}, json: '{}' } }
  const call = await now.admit(caller, action)
  const upstream = now.upstreams.get('up')
  const abort = vi.fn()
  vi.spyOn(upstream, 'send').mockReturnValue({ abort })

  let written = ''
  const wire = new Duplex({
    read() {},
    write(chunk, _, done) {
      written += chunk
      done()
    },
  })
  const response = new ServerResponse(new IncomingMessage(Object.assign(wire, { setTimeout() {} })))
  response.assignSocket(wire)
  const message = messageOfValue({ id: 1, method })
  const exchange = { verb: 'POST', headers: {}, message, modern: true, user: 'u', agent: 'a' }
  const request = { now, caller, upstream, exchange, spec: METHODS.get(method), idText: '1', scope: 'up -' }
  const awaited = { id: 1, idText: '1', method, decision: call.decision.id }
  const memory = { ownership: new Ownership(), sessionIds: new SessionIds(now.signingKeys) }
  const relay = new Relay(request, call, awaited, response, memory)
  const finished = once(response, 'finish')
  const body = () => finished.then(() => written.slice(written.indexOf('\r\n\r\n') + 4))
  return { now, caller, relay, wire, abort, body, outcomes: () => records.flatMap((it) => it.outcome ?? []) }
}

test('a result reaches the client byte for byte, and settles the call', async () => {
  const { relay, body, outcomes } = await relaying('tools/call')
  const data = '{ "jsonrpc":"2.0", "id":1, "result":{"content":[],"n":12345678901234567890} }'
  relay.head({ status: 200, stream: false })
  relay.event({ data })
  relay.end()
  expect([await body(), outcomes()]).toEqual([data, ['ok']])
})

test('a streamed list is filtered, and neither unreadable text nor another answer passes', async () => {
  const { relay, body } = await relaying('tools/list')
  const tools = [{ name: 'look', annotations: { readOnlyHint: true } }, { name: 'erase' }]
  relay.head({ status: 200, stream: true })
  for (const data of ['{"erase"', { id: 2, result: { tools } }, { id: 1, result: { tools } }])
    relay.event({ data: typeof data === 'string' ? data : JSON.stringify(data) })
  expect(await body()).toContain('look')
  expect(await body()).not.toContain('erase')
})

test('an upstream that fails is named, with a warning that the call may have taken effect', async () => {
  const { relay, body, outcomes } = await relaying('tools/call')
  relay.fail('broke the connection')
  expect(JSON.parse(await body()).error.message).toMatch(/^Upstream up broke the connection.*may have taken effect/)
  expect(outcomes()).toEqual(['failed'])
})

test('ending the run stops a call in flight', async () => {
  const { now, caller, body, abort } = await relaying('tools/call')
  await now.runs.endRun(caller.runId)
  await now.streams.sweep(caller.runId)
  expect(await body()).toContain('[revoked]')
  expect(abort).toHaveBeenCalled()
})

test('a stateless client that leaves cancels its call', async () => {
  const { relay, wire, abort, outcomes } = await relaying('tools/call')
  wire.destroy()
  await relay.over
  expect([abort.mock.calls, outcomes()]).toEqual([[[true]], ['cancelled']])
})
