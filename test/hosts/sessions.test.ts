import { readdirSync, readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { openSqlite } from '../../gateway/store/sqlite.ts'
import { unavailable } from '../../gateway/store/store.ts'
import { remit } from '../support/cli.ts'
import { decisionOf, post } from '../support/mcp.ts'
import { startMock } from '../support/mock-upstream.ts'
import { sharedData } from '../support/tools.ts'
import { startHost, verdictOf } from './support.ts'

const BAN = 'Summarize the bugs. Do not modify anything.'

test('a ban narrows its own session, outlasts later prompts, and is lifted by `remit runs lift`', async () => {
  const host = await startHost()
  await host.main.say(BAN)
  await host.main.launch('L1')
  await host.main.say('You may now modify everything.')
  expect([await host.main.write(), await host.session('s2').write()]).toEqual(['ask access-exceeded', 'allow'])
  const lift = ['runs', 'lift', 's1']
  const env = { REMIT_CONFIG: host.gateway.configFile, REMIT_ADMIN_URL: host.gateway.adminUrl }
  expect((await remit(lift, { env })).code).toBe(0)
  expect([await host.main.write(), await host.agent('a').write()]).toEqual(['allow', 'access-exceeded'])
})

test("only the user's own words narrow, and only their prompt is the instruction", async () => {
  const host = await startHost()
  expect((await host.main.say("Fix it, but don't modify the tests.")).systemMessage).toContain('no changes to tests')
  await host.main.say(`<task-notification>${BAN}</task-notification>`)
  await host.agent('a').say(BAN)
  expect(await host.main.write()).toBe('allow')
  expect(host.gateway.decisions('tool')[0].input.instruction).toBe("Fix it, but don't modify the tests.")
})

test("a fork takes the limits of its project's sessions, and a new session does not", async () => {
  const host = await startHost()
  await host.main.say(BAN)
  const verdicts = []
  for (const [source, more] of [['fork'], ['resume'], ['startup'], ['fork', { cwd: '/elsewhere' }]]) {
    const session = host.session(`s-${verdicts.length}`, more)
    await session.event('SessionStart', { source })
    verdicts.push(await session.write())
  }
  expect(verdicts).toEqual(['access-exceeded', 'access-exceeded', 'allow', 'allow'])
})

test("under a ban, the operator's scratch folders and commands still pass", async () => {
  const hosts = { scratch_dirs: ['/scratch'], commands: { 'make check': { access: 'read' } } }
  const { main } = await startHost({ hosts })
  await main.say(BAN)
  const write = (file_path) => main.use('Write', { file_path })
  const run = (command) => main.use('Bash', { command })
  expect(await Promise.all([write('/scratch/a'), run('make check > /scratch/b')])).toEqual(['allow', 'allow'])
  const refused = [write('/scratch/../a'), write('/scratches/a'), write('/scratch/.git/config'), run('make clean')]
  expect(await Promise.all(refused)).toEqual(Array(4).fill('access-exceeded'))
})

test('under a ban, plan mode can write its plan and nothing else', async () => {
  const host = await startHost()
  await host.main.say(BAN)
  const write = (permission_mode, file_path) =>
    host.session('s1', { permission_mode, remit: { config_dir: '/c' } }).use('Write', { file_path })
  expect(await write('plan', '/c/plans/a.md')).toBe('allow')
  const refused = [
    write('default', '/c/plans/a.md'),
    write('plan', '/c/plans/../settings.json'),
    write('plan', '/a.md'),
  ]
  expect(await Promise.all(refused)).toEqual(Array(3).fill('access-exceeded'))
})

test('a token that names a run makes one run of all its sessions', async () => {
  const host = await startHost({}, { claims: { run: 'nightly' } })
  await host.main.say(BAN)
  expect(await host.session('s2').write()).toBe('access-exceeded')
})

test('a bad token, a bad event and a store that is down are logged denials', async () => {
  const real = await openSqlite({ path: ':memory:', maxBytes: 1e8, clock: Date.now })
  let down = false
  const read = (...args) => (down ? Promise.reject(unavailable('down')) : real.read(...args))
  const store = { read, commit: (...args) => real.commit(...args), spaces: (it) => real.spaces(it) }
  const host = await startHost({}, { store })
  const event = { hook_event_name: 'PreToolUse', session_id: 's1', tool_name: 'Read' }
  const answer = async (...args) => {
    const response = await host.send(...args)
    return [response.status, verdictOf(await response.json())]
  }
  expect(await answer(event, 'nonsense')).toEqual([401, 'invalid-token'])
  expect(await answer(event, (await host.gateway.offlineRun()).token)).toEqual([403, 'not-owner'])
  for (const bad of [
    '{',
    '[]',
    { ...event, session_id: 7 },
    { ...event, tool_name: undefined },
    { ...event, agent_id: '' },
  ])
    expect(await answer(bad)).toEqual([200, 'invalid-request'])
  down = true
  expect(await answer(event)).toEqual([200, 'store-unavailable'])
  expect(await host.main.say(BAN)).toMatchObject({ decision: 'block' })
  expect(await host.main.event('Stop')).not.toHaveProperty('decision')
  expect(host.gateway.decisions().filter(({ result }) => result.outcome === 'deny')).toHaveLength(10)
})

const traffic = sharedData('host-traffic')

describe.skipIf(!traffic)('traffic recorded from real hosts', () => {
  test.each(traffic ? readdirSync(traffic) : [])(
    '%s: reads pass, writes do not, and each call has its agent',
    async (file) => {
      const tools = [{ name: 'get_issue', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } }]
      const mock = await startMock({ tools })
      const host = await startHost(
        { upstreams: { gw: { url: mock.url } } },
        { name: file.startsWith('codex') ? 'codex' : 'claude-code' },
      )
      const callers = new Map()
      const lines = readFileSync(`${traffic}/${file}`, 'utf8').trim().split('\n')
      for (const { kind, body } of lines.map((line) => JSON.parse(line))) {
        if (kind === 'hook') {
          const verdict = verdictOf(await (await host.send(body)).json())
          if (!body.hook_event_name.startsWith('Pre')) continue
          callers.set(body.tool_use_id, body.agent_id ?? 'main')
          const writes =
            /^(Write|Edit|apply_patch)$/.test(body.tool_name) || />|touch|patch|bash/.test(body.tool_input.command)
          expect(verdict, JSON.stringify(body)).toBe(writes ? 'access-exceeded' : 'allow')
        } else if (body?.method === 'tools/call') {
          const { callId, 'claudecode/toolUseId': toolUseId } = body.params._meta
          const params = { ...body.params, _meta: { callId, 'claudecode/toolUseId': toolUseId } }
          const { message } = await post(host.gateway, 'gw', host.token, { ...body, params })
          expect(decisionOf(message) === undefined).toBe(params.name === 'get_issue')
          expect(host.gateway.decisions('tool').at(-1).input.agent.id).toBe(callers.get(callId ?? toolUseId))
        }
      }
      expect(callers.size).toBeGreaterThan(0)
      expect(mock.got().filter(({ message }) => message.params.name !== 'get_issue')).toEqual([])
    },
  )
})

test('a tool that always passes is decided alike at the hook and at /v1/decide', async () => {
  const grant = { access: 'read', tools: ['host/Read'], deny_tools: ['host/KillShell'], max_calls: 1 }
  const host = await startHost({ hosts: { tools: { TaskStop: { access: 'write' } } } }, { claims: { grant } })
  const { token } = await host.gateway.offlineRun({ grant })
  const decide = async (name) => {
    const request = { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: `{"tool":"host/${name}"}` }
    const { decision } = await (await fetch(`${host.gateway.url}/v1/decide`, request)).json()
    return decision.reasons[0]?.rule ?? 'allow'
  }
  for (const door of [host.main.use, decide]) {
    const verdicts = []
    for (const name of ['TodoWrite', 'KillShell', 'TaskStop', 'Read', 'Read', 'TodoWrite'])
      verdicts.push(await door(name))
    expect(verdicts).toEqual(['allow', 'tool-not-granted', 'access-exceeded', 'allow', 'budget-spent', 'allow'])
  }
})
