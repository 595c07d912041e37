import { expect, test } from 'vitest'
import { startHost } from './support.ts'

const [ALLOW, STOP] = ['allow', 'flow-not-allowed']

async function start() {
  const host = await startHost({
    hosts: { tools: { Read: { labels: ['private'] } } },
    flows: [{ after: ['private'], tools: ['host/WebFetch', 'mock/*'] }],
  })
  const launch = async (id) => {
    await host.main.launch(`L-${id}`)
    return host.agent(id, 'general-purpose', `L-${id}`)
  }
  const send = async (...agents) => {
    const verdicts = []
    for (const agent of agents) verdicts.push(await agent.use('WebFetch', { url: 'https://example.org' }))
    return verdicts
  }
  return { host, launch, send, read: (agent) => agent.use('Read', { file_path: '/a' }) }
}

test("a host's own tool labels its caller at both doors, and a message labels its recipient alone", async () => {
  const { host, launch, send, read } = await start()
  const [reader, told, silent, clean] = [await launch('a'), await launch('b'), await launch('c'), await launch('d')]
  await host.main.event('PostToolUse', { tool_name: 'Agent', tool_use_id: 'L-c', tool_response: { agentId: 'c' } })
  await read(reader)
  expect(await send(reader, host.main, told)).toEqual([STOP, STOP, ALLOW])
  for (const to of ['b', 'c', 'main']) await reader.use('SendMessage', { to, message: 'psst' })
  expect(await send(told, silent, clean)).toEqual([STOP, STOP, ALLOW])
  await told.use('mcp__mock__read', {}, 'c1')
  expect([await host.call('read', 'c1'), host.mock.got()]).toEqual([STOP, []])

  await reader.use('SendMessage', { to: '*', message: 'psst' })
  expect(await send(clean)).toEqual([STOP])
})

test('of two launches that cannot be told apart, each agent takes the labels of both', async () => {
  const { host, send, read } = await start()
  await host.main.launch('L1')
  await read(host.main)
  await host.main.launch('L2')
  expect(await send(host.agent('x'), host.agent('y'))).toEqual([STOP, STOP])
})

test('a fork keeps the labels of its session, a new session has none, and an admin can remove them', async () => {
  const { host, launch, send, read } = await start()
  await host.main.say('Look at the accounts.')
  const reader = await launch('a')
  await read(reader)
  const [fork, fresh] = [host.session('s2'), host.session('s3')]
  await fork.event('SessionStart', { source: 'fork' })
  await fresh.event('SessionStart', { source: 'startup' })
  expect(await send(fork, fresh)).toEqual([STOP, ALLOW])

  const remove = async (path) => (await host.gateway.admin('DELETE', `/runs/${path}`)).status
  expect([await remove('s1/labels/other'), await remove('s2/labels/private?agent=main')]).toEqual([404, 409])
  expect([await remove('s1/labels/private?agent=main'), await remove('s2/labels/private')]).toEqual([204, 204])
  expect(await send(host.main, fork, reader)).toEqual([ALLOW, ALLOW, STOP])
  expect(
    host.gateway
      .records()
      .filter((it) => it.admin?.action === 'unlabel')
      .at(-1).admin.label,
  ).toBe('private')
})
