import { expect, test } from 'vitest'
import { hostToken, startHost } from '../hosts/support.ts'
import { decisionOf, post } from '../support/mcp.ts'
import { reply } from '../support/mock-upstream.ts'
import { call, stateless, withMock } from './support.ts'

/** A sub-agent whose writes need approval, and a tool that asks for input until it has had `rounds` requests. */
async function asking(rounds, settings) {
  const setup = await withMock({ settings })
  const agent = await setup.root.delegate({ agent: 'unstated' })
  setup.on('tools/call', ({ id, params }, response) => {
    const round = Number(params.requestState ?? 0) + 1
    const result =
      round < rounds ? { resultType: 'input_required', requestState: String(round) } : { resultType: 'complete' }
    return reply(response, { id, result })
  })
  const round = async (requestState, args = { n: 1 }, by = agent) => {
    const { message } = await setup.send(...stateless(call(1, 'write', args, { requestState })), by)
    return decisionOf(message)?.outcome ?? message.result.resultType
  }
  const approve = async () => {
    expect(await round()).toBe('ask')
    await setup.gateway.admin('POST', `/approvals/${setup.gateway.decisions().at(-1).result.approval.id}`, {
      approve: true,
    })
    expect(await round()).toBe('input_required')
  }
  return { ...setup, agent, round, approve }
}

test('one approval carries a call through its rounds, once, and carries nothing else', async () => {
  const { root, mock, round, approve } = await asking(3)
  const sibling = await root.delegate({ agent: 'sibling' })
  await approve()
  expect([await round('2'), await round('1', { n: 2 }), await round('1', { n: 1 }, sibling)]).toEqual([
    'ask',
    'ask',
    'ask',
  ])
  expect(mock.got()).toHaveLength(1)
  expect([await round('1'), await round('2')]).toEqual(['input_required', 'complete'])
  expect([await round('1'), await round('2'), await round()]).toEqual(['ask', 'ask', 'ask'])
  expect(mock.got()).toHaveLength(3)
})

test('a later round is still decided, so a narrowing stops it', async () => {
  const { gateway, root, mock, round, approve } = await asking(2)
  await approve()
  await gateway.api(root.token, 'POST', '/run/narrow', { grant: { access: 'read' } })
  expect(await round('1')).toBe('deny')
  expect(mock.got()).toHaveLength(1)
})

test('an approval lasts 16 rounds', async () => {
  const { mock, round, approve } = await asking(100)
  await approve()
  for (let state = 1; state < 16; state++) expect(await round(String(state))).toBe('input_required')
  expect(await round('16')).toBe('ask')
  expect(mock.got()).toHaveLength(16)
})

test("one hook's ticket carries a host's call through its rounds, as the same agent", async () => {
  const host = await startHost()
  host.mock.handle = ({ id, method, params }, response) =>
    method === 'tools/call' &&
    !params.inputResponses &&
    reply(response, { id, result: { resultType: 'input_required' } })
  await host.main.launch('L1')
  await host.agent('a').use('mcp__mock__read', {}, 'c1')
  const round = async (inputResponses, token = host.token) => {
    const sent = stateless(call(1, 'read', {}, { inputResponses, _meta: { 'claudecode/toolUseId': 'c1' } }))
    return decisionOf((await post(host.gateway, 'mock', token, ...sent)).message)?.reasons[0].rule ?? 'allow'
  }
  const other = await hostToken(host.gateway, { grant: { access: 'read' } })
  expect([await round(), await round({}, other), await round({}), await round({})]).toEqual([
    'allow',
    'unattributed-call',
    'allow',
    'unattributed-call',
  ])
  expect(host.gateway.decisions('tool')[2].input.agent.id).toBe('a')
  expect(host.mock.got()).toHaveLength(2)
})

test('a later round that is refused for capacity keeps its approval for the retry', async () => {
  const { gateway, mock, round, approve } = await asking(2, { limits: { rate: { requests: 2, per: '1h' } } })
  await approve()
  expect(await round('1')).toBe('deny')
  expect(mock.got()).toHaveLength(1)
  gateway.clock.advance(1801)
  expect(await round('1')).toBe('complete')
})
