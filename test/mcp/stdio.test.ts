import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { scratch } from '../support/gateway.ts'
import { decisionOf, openSession } from '../support/mcp.ts'
import { call, INITIALIZE, inFrontOf, scriptedServer, stateless, until } from './support.ts'

const DISCOVER = stateless({ id: 1, method: 'server/discover' })
const textOf = ({ message }) => message.result.content[0].text

async function scripted(env, upstream, options) {
  const server = scriptedServer(env)
  const setup = await inFrontOf({ ...server.upstream, ...upstream }, options)
  return { ...setup, server, session: (agent = setup.root) => openSession(setup.gateway, 'mock', agent) }
}

function breaker() {
  const file = join(scratch(), 'broken')
  writeFileSync(file, '')
  return { BROKEN_WHILE: file, mend: () => rmSync(file) }
}

describe('a process that dies', () => {
  test('at its start gives an error at once, is logged with its last words, and is started again with back-off', async () => {
    const { BROKEN_WHILE, mend } = breaker()
    let now = Date.now()
    const { gateway, send, server, health } = await scripted(
      { BROKEN_WHILE },
      { health_check: 'handshake' },
      { clock: () => now },
    )
    expect((await send(INITIALIZE)).message).toMatchObject({
      id: 'open',
      error: { message: 'Upstream mock exited (code 17).' },
    })
    const [{ error, stderr }] = gateway.logs.filter((it) => it.message === 'upstream is failing')
    expect([error, stderr.length, stderr.slice(-25)]).toEqual(['exited (code 17)', 2000, 'cannot open the database\n'])
    for (let i = 0; i < 5; i++)
      expect((await send(INITIALIZE)).message.error.message).toContain('will be started again')
    expect(server.started()).toHaveLength(2)
    mend()
    now += 250
    expect((await send(INITIALIZE)).message.result).toBeDefined()
    expect(await health()).toEqual({ status: 'ok' })
  })

  test('fails each pending call, shows in health, and leaves a session that answers 404', async () => {
    const { send, server, health, session } = await scripted()
    const own = await session()
    const pending = [1, 2].map((id) => send(call(id, 'hold'), own))
    await until(() => expect(server.got('tools/call')).toHaveLength(2))
    const answers = await Promise.all([...pending, send(call(3, 'exit'), own)])
    expect(answers.map((it) => it.message)).toMatchObject(
      [1, 2, 3].map((id) => ({ id, error: { message: expect.stringContaining('exited (code 3)') } })),
    )
    expect(await health()).toEqual({ status: 'failing', error: 'exited (code 3)' })
    expect((await send(call(4, 'echo'), own)).status).toBe(404)

    const next = await session()
    expect(textOf(await send(call(1, 'last'), next))).toBe('bye')
    await until(async () => expect(await health()).toEqual({ status: 'failing', error: 'exited (code 0)' }))
    expect((await send(call(2, 'echo'), next)).status).toBe(404)
    expect(server.got('tools/call')).toHaveLength(4)
  })

  test('is started again for stateless calls, which are not replayed', async () => {
    const { send, server } = await scripted({ ERA: 'stateless' })
    expect((await send(...stateless(call(1, 'exit')))).message).toMatchObject({ id: 1, error: { code: -31502 } })
    expect(textOf(await send(...stateless(call(2, 'echo', { text: 'back' }))))).toBe('back')
    expect(server.got('tools/call')).toHaveLength(2)
  })

  test('at its start is not taken for a session-based server', async () => {
    const { BROKEN_WHILE, mend } = breaker()
    const { gateway, send } = await scripted({ BROKEN_WHILE, ERA: 'stateless' })
    expect((await send(...DISCOVER)).message.error).toEqual({
      code: -31502,
      message: 'Upstream mock exited (code 17).',
    })
    mend()
    gateway.clock.advance(10)
    expect((await send(...DISCOVER)).message.result.supportedVersions).toEqual(['2026-07-28'])
  })

  test.each([{}, { EARLY: 'exit' }])(
    'is one, and sends stateless clients to initialize, if it answers that (%j)',
    async (env) => {
      const { send, health } = await scripted(env)
      expect(await send(...DISCOVER)).toMatchObject({ status: 400, message: { id: 1, error: { code: -32600 } } })
      expect(await health()).toEqual({ status: 'ok' })
    },
  )

  test('includes one that cannot be started at all', async () => {
    const { send, health } = await scripted({}, { cwd: 'remit.yaml' })
    expect((await send(INITIALIZE)).message.error.message).toContain(
      'could not be started (ENOTDIR); check its command and cwd',
    )
    expect((await health()).status).toBe('failing')
  })
})

describe('agents that use the same ids', () => {
  const ids = [1, 0, '1']

  async function collide({ root, send }, of, frame) {
    const agents = [await root.delegate({ agent: 'a' }), await root.delegate({ agent: 'b' })]
    const sent = await Promise.all(
      agents.map(async (agent) => {
        const framed = await frame(agent)
        return Promise.all(
          ids.map(async (id) => {
            const text = `${agent.token.slice(-8)} ${JSON.stringify(id)}`
            const { messages } = await send(
              ...framed(call(id, 'hold', { text, of }, { _meta: { progressToken: id } })),
              agent,
            )
            return {
              messages,
              expected: [{ params: { progressToken: id, message: text } }, { id, result: { content: [{ text }] } }],
            }
          }),
        )
      }),
    )
    return sent.flat()
  }

  test('get their own replies and progress from a process each', async () => {
    const setup = await scripted()
    const inSession = (agent) => setup.session(agent).then((session) => (body) => [body, session])
    for (const { messages, expected } of await collide(setup, 3, inSession)) expect(messages).toMatchObject(expected)
  })

  test('get their own replies and progress from one shared process, and cancel only their own', async () => {
    const setup = await scripted({ ERA: 'stateless' })
    for (const { messages, expected } of await collide(setup, 6, () => stateless))
      expect(messages).toMatchObject(expected)
    expect(setup.server.got('server/discover').filter(({ id }) => id > 1e9)).toHaveLength(1)

    const abort = new AbortController()
    const gone = setup.send(...stateless(call(1, 'hold'), { signal: abort.signal })).catch(() => {})
    await until(() => expect(setup.server.got('tools/call')).toHaveLength(7))
    abort.abort()
    await gone
    const requestId = setup.server.got('tools/call').at(-1).id
    await until(() => expect(setup.server.got('notifications/cancelled')).toMatchObject([{ params: { requestId } }]))
  })
})

test("a server's question reaches the agent whose call caused it, or nobody", async () => {
  const { root, send, open, server, session } = await scripted()
  const [own, other] = [await session(), await root.delegate({ agent: 'other' })]
  const listening = await open(undefined, own, other)
  const asking = await open(call(1, 'ask'), own)
  await until(() => expect(asking.messages).toMatchObject([{ id: 'q-1' }]))
  expect(textOf(await send(call(2, 'ask'), own, other))).toContain('cannot tell which agent')
  await send({ id: 'q-1', result: { action: 'accept' } }, own)
  await asking.ended
  expect(asking.messages[1].result.content[0].text).toBe('{"action":"accept"}')
  expect(listening.messages).toEqual([])
  expect(server.got('tools/call')).toHaveLength(2)
})

test('what a server asks before the client has opened its stream waits for it', async () => {
  const { send, open, session } = await scripted({ ASKS_ROOTS: '1' }, { roots: true })
  const own = await session()
  await send({ method: 'notifications/progress' }, own)
  await new Promise((resolve) => setTimeout(resolve, 100))
  const stream = await open(undefined, own)
  await until(() => expect(stream.messages).toMatchObject([{ id: 'roots', method: 'roots/list' }]))
})

test('a change of tools counts even when no client is listening', async () => {
  const { send, session } = await scripted({}, {}, { grant: { access: 'read' } })
  const own = await session()
  await send(call(1, 'change'), own)
  await send({ id: 2, method: 'ping' }, own)
  expect(decisionOf((await send(call(3, 'echo'), own)).message).reasons[0].rule).toBe('access-exceeded')
})

test("a process sees none of the gateway's secrets, and its noise and line breaks harm nothing", async () => {
  vi.stubEnv('REMIT_ADMIN_TOKEN', 'must-not-leak')
  onTestFinished(() => vi.unstubAllEnvs())
  const { send, session } = await scripted({ OWN: 'given' }, {}, { settings: { limits: { max_response: '1MiB' } } })
  const own = await session()
  const env = JSON.parse(textOf(await send(call(1, 'env'), own)))
  expect(env.OWN).toBe('given')
  expect(Object.keys(env).filter((name) => /REMIT|NODE_ENV|VITEST/.test(name))).toEqual([])
  expect((await send(call(2, 'noisy'), own)).message.result.text).toBe('é—🙂')
  expect(
    textOf(await send(JSON.stringify({ jsonrpc: '2.0', ...call(3, 'echo', { text: 'a\nb' }) }, null, 2), own)),
  ).toBe('a\nb')
  expect((await send(call(4, 'echo'))).status).toBe(400)
  expect(
    (await send(call(4, 'echo'), { headers: { ...own.headers, 'mcp-protocol-version': '1999-01-01' } })).status,
  ).toBe(400)
  expect((await send(call(5, 'big', { bytes: 1_100_000 }), own)).message.error.message).toContain('limits.max_response')
})

test('processes are capped by name, an idle one makes way, and all stop with the gateway', async () => {
  const { gateway, send, open, server, session } = await scripted({}, { max_processes: 2 })
  const [listening, idle] = [await session(), await session()]
  await open(undefined, listening)
  expect(decisionOf((await send(INITIALIZE)).message).reasons).toMatchObject([
    { rule: 'limit-exceeded', message: expect.stringContaining('max_processes, 2') },
  ])
  gateway.clock.advance(61)
  await session()
  expect([(await send(call(1, 'echo'), idle)).status, (await send(call(1, 'echo'), listening)).status]).toEqual([
    404, 200,
  ])
  await gateway.close()
  expect([server.started().length, server.alive()]).toEqual([3, []])
})
