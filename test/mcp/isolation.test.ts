import { once } from 'node:events'
import { readdirSync, readFileSync, truncateSync } from 'node:fs'
import { request as httpRequest } from 'node:http'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { digestOf } from '../../gateway/json/digest.ts'
import { connect, decisionOf, post, tryTool } from '../support/mcp.ts'
import { event, openStream, reply } from '../support/mock-upstream.ts'
import { openSnapshot } from '../support/snapshot.ts'
import { call, until, withMock } from './support.ts'

const prose = (length) => 'word '.repeat(length / 5)

describe('a large call', () => {
  test('is forwarded whole, and its record keeps every key, what a rule read and a digest', async () => {
    const grant = { access: 'write', args: [{ tools: ['*'], where: { '/note': { glob: 'word*' } } }] }
    const settings = { decision_log: { file: 'decisions.jsonl', max_arguments: '8KiB' } }
    const { gateway, mock, root } = await withMock({ grant, settings })
    const args = {
      content: `${prose(500_000)}ann@acme-corp.io`,
      note: prose(5000),
      rows: Array(9000).fill({}),
      path: '/a',
    }
    expect(await tryTool(gateway, root, 'write', args)).toBe('allow')
    expect(mock.got()[0].message.params.arguments).toEqual(args)
    const [{ input, cut }] = gateway.decisions('tool')
    expect(input.arguments).toMatchObject({
      content: expect.stringMatching(/^word .*\[cut: \d+ more characters\]$/),
      note: args.note,
      path: '/a',
    })
    expect(input.findings).toEqual([{ class: 'email', pointer: '/content' }])
    expect(input.arguments_digest).toBe(`sha256:${digestOf(JSON.stringify(args))}`)
    expect(cut).toEqual(['/input/arguments/content', '/input/arguments/rows'])
    expect(gateway.logText().length).toBeLessThan(11_000)
  })

  test('is checked as a small one is', async () => {
    const { gateway, mock, root, send } = await withMock({
      grant: { access: 'write', args: [{ tools: ['*'], where: { '/a': { max: 1 } } }] },
    })
    const text = prose(100_000)
    expect(await tryTool(gateway, root, 'write', { text, a: [...Array(5000).fill(1), 2] })).toBe('argument-not-granted')
    const twice = JSON.stringify({ jsonrpc: '2.0', ...call(1, 'write', { text, a: 1 }) }).replace(
      '"a":1',
      '"a":1,"a":2',
    )
    expect(decisionOf((await send(twice)).message).reasons[0].rule).toBe('invalid-arguments')
    const wide = await send(call(1, 'write', Object.fromEntries(Array.from({ length: 20_001 }, (_, i) => [i, 0]))))
    expect([wide.status, wide.text]).toEqual([413, expect.stringContaining('over 20000 keys')])
    expect(mock.got()).toEqual([])
  })
})

test.each(['json', 'a stream'])(
  'a large result in %s arrives whole, and a large list is still filtered',
  async (form) => {
    const { send, on } = await withMock({ grant: { access: 'read' } })
    const answer = (result) => (message, response) =>
      form === 'json'
        ? reply(response, { id: message.id, result })
        : openStream(response).end(event({ id: message.id, result }))
    const result = { content: [{ type: 'text', text: 'a🙂'.repeat(300_000) }] }
    on('tools/call', answer(result))
    expect((await send(call(1, 'read'))).message.result).toEqual(result)
    const tool = (i) => ({ name: `t${i}`, description: prose(500), annotations: { readOnlyHint: i % 2 === 0 } })
    const tools = Array.from({ length: 600 }, (_, i) => tool(i))
    on('tools/list', answer({ tools }))
    expect((await send({ id: 2, method: 'tools/list' })).message.result.tools).toEqual(
      tools.filter((_, i) => i % 2 === 0),
    )
  },
)

describe('an agent that has been ended', () => {
  async function ended() {
    const setup = await withMock({ sessions: true })
    const agent = await setup.root.delegate({ agent: 'gone' })
    await setup.gateway.api(setup.root.token, 'DELETE', '/delegations/gone')
    return { ...setup, agent }
  }

  test('can connect and read why it is refused, and the upstream hears nothing of it', async () => {
    const { gateway, mock, agent } = await ended()
    const before = mock.seen.length
    const client = await connect(gateway, 'mock', agent)
    expect(decisionOf(await client.callTool({ name: 'read' })).reasons[0].rule).toBe('revoked')
    expect(mock.seen).toHaveLength(before)
  })

  test('has no large body read or recorded', async () => {
    const { gateway, mock, send, agent } = await ended()
    const { status, message } = await send(call(1, 'write', { text: prose(2_000_000) }), {}, agent)
    expect([status, decisionOf(message).reasons[0].rule, mock.got()]).toEqual([403, 'revoked', []])
    expect(gateway.logText().length).toBeLessThan(5000)
  })
})

test("an agent's unfinished uploads are counted, and hold up nobody else", async () => {
  const { gateway, root, mock } = await withMock({ settings: { limits: { max_requests_per_agent: 100 } } })
  const other = await root.delegate({ agent: 'other' })
  const headers = { authorization: `Bearer ${root.token}`, 'content-type': 'application/json', 'content-length': 1000 }
  const uploads = Array.from({ length: 101 }, () => httpRequest(`${gateway.url}/mcp/mock`, { method: 'POST', headers }))
  for (const upload of uploads) upload.on('error', () => {}).write('{')
  const [refusal] = await Promise.any(uploads.map((upload) => once(upload, 'response')))
  expect(refusal.statusCode).toBe(429)
  expect(await tryTool(gateway, other, 'read')).toBe('allow')
  expect(mock.got()).toHaveLength(1)
  for (const upload of uploads) upload.destroy()
})

describe('the decision log', () => {
  test('takes only a few of a flood of requests with no token, and says how many it left out', async () => {
    const { gateway, root } = await withMock()
    for (let i = 0; i < 40; i++) expect((await post(gateway, 'mock', undefined, call(1, 'read'))).status).toBe(401)
    await tryTool(gateway, root, 'read')
    expect(gateway.decisions().map((it) => it.omitted)).toEqual([...Array(10).fill(undefined), 30])
    expect(await (await fetch(`${gateway.adminUrl}/metrics`)).text()).toMatch(/rule="invalid-token".* 40\n/)
  })

  test('does not keep a run from being ended while it fails, and records that once it can', async () => {
    const { now, disk, records, principal, callerOf } = await openSnapshot()
    disk.full = true
    const caller = callerOf(principal([{ agent: 'main', grant: { access: 'read' } }]))
    expect((await now.admit(caller, { kind: 'control', control: { end: [] } })).allowed).toBe(true)
    await now.recorder.admin({ action: 'revoke' })
    await expect(now.recorder.admin({ action: 'lift' })).rejects.toThrow('cannot be written')
    disk.full = false
    expect(now.decisionLog.check()).toBeUndefined()
    expect(records.slice(0, 2)).toMatchObject([
      { seq: 1, input: { control: { end: [] } } },
      { seq: 2, admin: { action: 'revoke' } },
    ])
  })

  test('is noticed when it shrinks', async () => {
    const { gateway, root } = await withMock()
    await tryTool(gateway, root, 'read')
    const size = gateway.logText().length
    truncateSync(join(gateway.dir, 'decisions.jsonl'))
    await until(() => expect(gateway.records()).toMatchObject([{ shrank_by: size }]))
    expect((await gateway.health()).body).toMatchObject({
      status: 'degraded',
      decision_log: { warning: expect.any(String) },
    })
  })

  test('loses its oldest file, and not its newest, after the clock steps back', async () => {
    const settings = { decision_log: { file: 'decisions.jsonl', max_size: '4KiB', max_files: 1 } }
    const { gateway, root } = await withMock({ settings })
    for (const mark of ['older', 'newer']) {
      await tryTool(gateway, root, 'read', { mark, text: prose(5000) })
      gateway.reopenLog()
      gateway.clock.advance(-10)
    }
    const rotated = readdirSync(gateway.dir).filter((name) => name.startsWith('decisions.jsonl.'))
    expect(rotated.map((name) => readFileSync(join(gateway.dir, name), 'utf8').includes('newer'))).toEqual([true])
  })
})
