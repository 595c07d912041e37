import { mkdirSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { remit } from '../support/cli.ts'
import { startHost } from './support.ts'

const READERS = { agents: { reader: { grant: { access: 'read' } }, '*': {} } }
const lastAgent = ({ gateway }) => gateway.decisions('tool').at(-1).input.agent

function defineAgent({ cwd }, name, limits) {
  mkdirSync(`${cwd}/.claude/agents`, { recursive: true })
  writeFileSync(`${cwd}/.claude/agents/${name}.md`, `---\nname: ${name}\ndescription: An agent\n${limits}\n---\n`)
}

test('parallel launches pass a cap exactly, and their agents keep the numbers', async () => {
  const host = await startHost({ subagents: { max_launches: 5 } })
  const verdicts = await Promise.all(Array.from({ length: 12 }, (_, i) => host.main.launch(`L${i}`)))
  expect(verdicts.filter((it) => it === 'allow')).toHaveLength(5)
  expect(await Promise.all([...'abcde'].map((id) => host.agent(id).use('Read')))).toEqual(Array(5).fill('allow'))
  expect(
    host.gateway
      .decisions('tool')
      .map(({ input }) => input.agent.number)
      .sort(),
  ).toEqual([1, 2, 3, 4, 5])
  // One that no launch announced is counted at its first call.
  expect(await host.agent('f').use('Read')).toBe('too-many-subagents')
  const { agents } = (await host.gateway.admin('GET', '/runs/s1')).body.run
  expect(agents.map(({ path }) => path.at(-1)).sort()).toEqual([...'abcde', 'main'])
})

test('a stop frees the slot, and a resumed agent keeps its number and age', async () => {
  const host = await startHost({ subagents: { max_concurrent: 1, max_age: '10m' } })
  const [a, b] = [host.agent('a'), host.agent('b')]
  await host.main.launch('L1')
  await a.event('SubagentStart')
  expect(await host.main.launch('L2')).toBe('too-many-subagents')
  await a.event('SubagentStop')
  expect(await host.main.launch('L2')).toBe('allow')
  await b.event('SubagentStart')
  host.gateway.clock.advance(300)
  await a.event('SubagentStart')
  expect(await a.use('Read')).toBe('too-many-subagents')
  await b.event('SubagentStop')
  expect(await a.use('Read')).toBe('allow')
  expect(lastAgent(host).number).toBe(1)
  host.gateway.clock.advance(301)
  expect(await a.use('Read')).toBe('subagent-too-old')
})

test.each([
  ['fails', 'PostToolUseFailure'],
  ['is declined', 'Stop'],
  ['dies with its host', 'SessionStart'],
])('a launch that %s gives up its slot', async (_, event) => {
  const { main } = await startHost({ subagents: { max_concurrent: 1 } })
  await main.launch('L1')
  await main.event(event, { tool_name: 'Agent', tool_use_id: 'L1', source: 'resume' })
  expect(await main.launch('L2')).toBe('allow')
})

test.each([
  ['known', ['L2', 'L3'], ['access-exceeded', 'allow']],
  ['in doubt', [], ['access-exceeded', 'access-exceeded']],
])("where the parent is %s, every candidate's limits bind", async (_, [first, second], expected) => {
  const host = await startHost(READERS)
  await host.main.launch('L1', 'reader')
  await host.agent('r', 'reader').launch('L2')
  await host.main.launch('L3')
  const [x, y] = [host.agent('x', 'general-purpose', first), host.agent('y', 'general-purpose', second)]
  expect([await x.write(), await y.write()]).toEqual(expected)
  // The doubt passes to descendants, and through tickets.
  await y.launch('L4')
  await host.agent('z').use('mcp__mock__write', {}, 'c1')
  expect(await host.call('write', 'c1')).toBe(expected[1])
  expect(host.mock.got()).toHaveLength(first ? 1 : 0)
})

test('an agent that a skill forks is held to the limits of the agent that ran the skill', async () => {
  const host = await startHost(READERS)
  await host.main.launch('L1', 'reader')
  await host.agent('r', 'reader').use('Skill', { skill: 'tidy' })
  expect(await host.agent('forked').write()).toBe('access-exceeded')
  expect(lastAgent(host)).toMatchObject({ id: 'forked', depth: 2 })
})

test('an admin can end a sub-agent by the id that the host gave it, and a resumption does not revive it', async () => {
  const host = await startHost()
  await host.main.launch('L1')
  const a = host.agent('a')
  await a.use('Read')
  const env = { REMIT_ADMIN_URL: host.gateway.adminUrl }
  expect((await remit(['runs', 'revoke', 's1', 'a', '-c', host.gateway.configFile], { env })).code).toBe(0)
  for (const event of ['SubagentStop', 'SubagentStart']) await a.event(event)
  expect(await a.use('Read')).toBe('revoked')
})

test('agent files are enforced, and the agent is told', async () => {
  const host = await startHost()
  defineAgent(host, 'narrow', 'tools: Read, mcp__mock__read, Agent(Explore)')
  defineAgent(host, 'offline', 'disallowedTools: mcp__*')
  const [a, b] = [host.agent('a', 'narrow'), host.agent('b', 'offline')]
  expect((await a.event('SubagentStart')).hookSpecificOutput.additionalContext).toContain('host/Read, mock/read')
  expect([await a.use('Read'), await a.use('TodoWrite'), await a.write()]).toEqual([
    'allow',
    'allow',
    'tool-not-granted',
  ])
  expect([await a.launch('L1', 'Explore'), await a.launch('L2')]).toEqual(['allow', 'delegation-not-granted'])
  await host.main.launch('L3', 'offline')
  await b.use('mcp__mock__read', {}, 'c1')
  expect([await host.call('read', 'c1'), await b.write()]).toEqual(['tool-not-granted', 'allow'])
  expect(host.mock.got()).toEqual([])
})

test('launch prompts and messages are screened, each for the type that receives it', async () => {
  const handoffs = { card: 'block', email: 'warn', per_subagent: { billing: { card: 'allow' } } }
  const host = await startHost({ handoffs })
  const card = `Refund card ${['4556', '7375', '8689', '9855'].join(' ')}`
  expect(await host.main.launch('L1', 'support', card)).toBe('pii-to-subagent')
  expect(await host.main.launch('L2', 'billing', card)).toBe('allow')
  await host.agent('b', 'billing').use('Read')
  expect(await host.main.use('SendMessage', { to: 'b', message: card })).toBe('allow')
  expect(await host.main.use('SendMessage', { to: 'someone', message: card })).toBe('pii-to-subagent')
  const warned = await host.main.launch('L3', 'support', `Write to ${['ada.king', 'gmail.com'].join('@')}`)
  expect(warned.hookSpecificOutput.additionalContext).toContain('pii-to-subagent')
  expect(host.gateway.logText()).not.toContain('7375 8689')
})

test('a launch on another machine, where no hook runs, is a destructive remote call', async () => {
  const host = await startHost()
  defineAgent(host, 'cloud', 'isolation: remote')
  const remotely = (agent) => agent.use('Agent', { prompt: 'Look.', isolation: 'remote' })
  await host.main.launch('L1')
  expect([await remotely(host.agent('a')), await remotely(host.main)]).toEqual(['ask unstated-write', 'allow'])
  await host.main.say('Do not modify anything.')
  expect([await remotely(host.main), await host.main.launch('L2', 'cloud')]).toEqual(Array(2).fill('access-exceeded'))
  expect(await host.main.launch('L3', 'Cloud')).toBe('access-exceeded')
  expect(host.gateway.decisions('launch')).toHaveLength(3)
})

test(`"don't push" refuses a launch on another machine, and no other`, async () => {
  const { main } = await startHost()
  await main.say("Fix the bug. Don't push.")
  expect(await main.use('Agent', { prompt: 'Fix it.', isolation: 'remote' })).toBe('effect-not-granted')
  expect(await main.launch('L1')).toBe('allow')
})
