import { expect, test } from 'vitest'
import { hostToken, startHost } from './support.ts'

test('a ticket attributes one call, which is decided and charged once, at the MCP door', async () => {
  const host = await startHost({}, { claims: { grant: { access: 'write', max_calls: 1 } } })
  await host.main.say('Look at the bugs')
  await host.main.launch('L1')
  expect(await host.agent('a').use('mcp__mock__read', {}, 'c1')).toBe('allow')
  expect(host.gateway.decisions('tool')).toEqual([])
  const racing = await Promise.all([1, 2, 3].map(() => host.call('read', 'c1', { changed: true })))
  expect(racing.sort()).toEqual(['allow', 'unattributed-call', 'unattributed-call'])
  expect(host.mock.got()).toHaveLength(1)
  expect(host.gateway.decisions('tool').find((it) => it.result.outcome === 'allow').input).toMatchObject({
    run: 's1',
    instruction: 'Look at the bugs',
    agent: { id: 'a', number: 1 },
    arguments: { changed: true },
  })
  expect(await host.main.use('Read')).toBe('budget-spent')
})

test('a ticket is for one tool and one token, outlasts a prompt, and expires', async () => {
  const host = await startHost()
  for (const id of ['c1', 'c2']) await host.main.use('mcp__mock__read', {}, id)
  const others = await Promise.all(
    [{ sub: 'other' }, { grant: { access: 'read' } }].map((it) => hostToken(host.gateway, it)),
  )
  expect(await host.call('destroy', 'c1')).toBe('unattributed-call')
  expect(await host.call('read', undefined)).toBe('unattributed-call')
  for (const token of others) expect(await host.call('read', 'c1', {}, token)).toBe('unattributed-call')
  expect(host.mock.got()).toEqual([])
  host.gateway.clock.advance(8 * 3600)
  expect(await host.call('read', 'c1')).toBe('allow')
  host.gateway.clock.advance(17 * 3600)
  expect(await host.call('read', 'c2')).toBe('unattributed-call')
})

test('a narrowing that comes after the ticket still binds the call', async () => {
  const host = await startHost()
  await host.main.use('mcp__mock__write', {}, 'c1')
  await host.main.say('Do not modify anything.')
  expect(await host.call('write', 'c1')).toBe('access-exceeded')
  expect(host.mock.got()).toEqual([])
})

test('two agents that read one resource at once are both held to the stricter', async () => {
  const host = await startHost({ agents: { narrow: { grant: { resources: [] } } } })
  const input = { server: 'mock', uri: 'mock://x' }
  const read = () => host.mcp('resources/read', { uri: input.uri })
  await host.main.use('ReadMcpResourceTool', input)
  await host.agent('a', 'narrow').use('ReadMcpResourceTool', input)
  expect([await read(), await read(), await read()]).toEqual([
    'resource-not-granted',
    'resource-not-granted',
    'unattributed-call',
  ])
  expect(host.mock.got('resources/read')).toEqual([])
  await host.main.use('ReadMcpResourceTool', input)
  expect(await read()).toBe('allow')
})

test("a yes at Claude Code's prompt covers only the arguments that it showed", async () => {
  const host = await startHost()
  for (const id of ['c1', 'c2'])
    expect(await host.agent('a').use('mcp__mock__write', { n: 1 }, id)).toBe('ask unstated-write')
  expect((await host.gateway.admin('GET', '/approvals')).body).toEqual({ approvals: [] })
  expect(await host.call('write', 'c1', { n: 2 })).toBe('unstated-write')
  expect(host.mock.got()).toEqual([])
  expect(await host.call('write', 'c2', { n: 1 })).toBe('allow')
})

test('on Codex an ask is a pending approval, and the retry uses it', async () => {
  const host = await startHost({ subagents: { unstated_writes: 'ask' } }, { name: 'codex' })
  const push = () => host.agent('a', 'default').use('Bash', { command: 'git push' })
  expect(await push()).toBe('unstated-write')
  const { id } = host.gateway.decisions('tool')[0].result.approval
  await host.gateway.admin('POST', `/approvals/${id}`, { approve: true })
  expect([await push(), await push()]).toEqual(['allow', 'unstated-write'])
})

test('an MCP server that is not behind Remit is destructive until the operator says otherwise', async () => {
  const tools = { 'other/search': { access: 'read' } }
  const { main } = await startHost({ hosts: { tools } }, { claims: { grant: { access: 'write' } } })
  expect(await main.use('mcp__other__search')).toBe('allow')
  for (const name of ['mcp__other__get', 'mcp__host__Read', 'mcp__mockery__read', 'mcp__', 'NewTool'])
    expect(await main.use(name), name).toBe('access-exceeded')
})

test("a call's id may be of any length, as when a model's proxy packs a signature into it", async () => {
  const host = await startHost()
  const [launch, call, other] = ['launch', 'call', 'other'].map((it) => `${'signature'.repeat(200)}-${it}`)
  expect(await host.main.launch(launch, 'general-purpose', 'Look.')).toBe('allow')
  await host.main.launch('L2')
  expect(await host.agent('a', undefined, launch).use('mcp__mock__read', {}, call)).toBe('allow')
  expect([await host.call('read', other), host.mock.got()]).toEqual(['unattributed-call', []])
  expect(await host.call('read', call)).toBe('allow')
  expect(host.gateway.decisions('tool').at(-1).input.agent).toMatchObject({ id: 'a', number: 1 })
})
