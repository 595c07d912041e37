import { expect, test } from 'vitest'
import { startHost } from '../hosts/support.ts'
import { tryTool } from '../support/mcp.ts'
import { starter } from './support.ts'

test('an offline token cannot change the terms that its agent, or an ancestor, was admitted on', async () => {
  const { gateway, mock } = await starter()()
  await (await gateway.startRun({ run: 'r' })).delegate({ agent: 'k', grant: { access: 'read' } })
  const offline = await gateway.offlineRun({ run: 'r' })
  const wider = await offline.delegate({ agent: 'k', grant: { access: 'write' } })
  const below = await wider.delegate({ agent: 'j', grant: { access: 'write' } })
  expect(await tryTool(gateway, wider, 'write')).toBe('agent-conflict')
  expect(await tryTool(gateway, below, 'write')).toBe('agent-conflict')
  expect(mock.got()).toEqual([])
  const same = await offline.delegate({ agent: 'k', grant: { access: 'read' } })
  expect(await tryTool(gateway, same, 'read')).toBe('allow')
})

test("an issuer may restate the root's grant, and an operator is shown the latest", async () => {
  const { gateway } = await starter()()
  await tryTool(gateway, await gateway.startRun({ run: 'r', grant: { access: 'read' } }), 'read')
  expect(await tryTool(gateway, await gateway.startRun({ run: 'r', grant: { access: 'write' } }), 'write')).toBe(
    'allow',
  )
  expect((await gateway.admin('GET', '/runs/r')).body.run.agents[0].grant).toEqual({ access: 'write' })
})

test('a sub-agent launched under a narrowing is told of it after the lift, when it starts and when it resumes', async () => {
  const host = await startHost()
  const briefing = async (agent) => (await agent.event('SubagentStart')).hookSpecificOutput?.additionalContext
  await host.main.say('Summarize the bugs. Do not modify anything.')
  await host.main.launch('L1')
  expect((await host.gateway.admin('DELETE', '/runs/s1/narrowings/n1')).status).toBe(204)
  const agent = host.agent('a')
  for (let turn = 0; turn < 2; turn++) {
    expect(await briefing(agent)).toContain('read-only')
    expect(await agent.write()).toBe('access-exceeded')
    await agent.event('SubagentStop')
  }
  await host.main.launch('L2')
  expect((await briefing(host.agent('b'))) ?? '').not.toContain('read-only')
  expect(await host.agent('b').write()).toBe('allow')
})
