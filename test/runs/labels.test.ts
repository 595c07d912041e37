import { expect, test } from 'vitest'
import { startGateway } from '../support/gateway.ts'
import { decisionOf, post, tryTool } from '../support/mcp.ts'
import { startMock } from '../support/mock-upstream.ts'
import { onEachStore, tryLaunch } from './support.ts'

const WRITER = { grant: { access: 'write' } }

onEachStore((_, storeSettings) => {
  async function start(flow = {}, settings = {}) {
    const [mock, crm] = await Promise.all([startMock(), startMock()])
    const gateway = await startGateway({
      upstreams: {
        mock: { url: mock.url, tools: { 'rea*': { labels: ['untrusted'] } } },
        crm: { url: crm.url, labels: ['private'] },
      },
      flows: [{ after: ['private'], tools: ['mock/write'], ...flow }],
      ...(await storeSettings()),
      ...settings,
    })
    return {
      gateway,
      mock,
      run: await gateway.startRun({ run: 'r' }),
      read: (agent) => tryTool(gateway, agent, 'read', {}, 'crm'),
      send: (...agents) => Promise.all(agents.map((agent) => tryTool(gateway, agent, 'write'))),
    }
  }
  const [ALLOW, STOP] = ['allow', 'flow-not-allowed']

  test('a label reaches the reader, its ancestors and later launches, and no running sibling', async () => {
    const { gateway, mock, run, read, send } = await start()
    const lead = await run.delegate({ agent: 'lead', ...WRITER })
    const [reader, sibling] = [await lead.delegate({ agent: 'reader', ...WRITER }), await lead.delegate(WRITER)]
    await read(reader)
    const later = await run.delegate(WRITER)
    expect(await send(reader, lead, run, later)).toEqual([STOP, STOP, STOP, STOP])
    expect(mock.got()).toEqual([])
    expect(await send(sibling, await sibling.delegate(WRITER))).toEqual([ALLOW, ALLOW])

    const brought = gateway.decisions('tool')[0].decision_id
    const { message } = await post(gateway, 'mock', run, { id: 1, method: 'tools/call', params: { name: 'write' } })
    expect(decisionOf(message).reasons[0].message).toContain(
      `"reader" brought private with crm/read (decision ${brought})`,
    )
    expect(gateway.decisions('tool').at(-1).input.labels).toEqual(['private'])
  })

  test('a flow needs all its labels, which resources and prompts bring too, and a refused call does not', async () => {
    const { gateway, run, send } = await start({ after: ['private', 'untrusted'] })
    const agents = await Promise.all(
      [WRITER, WRITER, { grant: { access: 'write', deny_tools: ['crm/*'] } }].map((it) => run.delegate(it)),
    )
    for (const agent of agents) await tryTool(gateway, agent, 'read')
    expect(await send(...agents)).toEqual([ALLOW, ALLOW, ALLOW])
    await post(gateway, 'crm', agents[0], { id: 1, method: 'resources/read', params: { uri: 'crm://a' } })
    await post(gateway, 'crm', agents[1], { id: 1, method: 'prompts/get', params: { name: 'a' } })
    expect(await tryTool(gateway, agents[2], 'read', {}, 'crm')).toBe('tool-not-granted')
    expect(await send(...agents)).toEqual([STOP, STOP, ALLOW])
  })

  test('quarantine keeps labels from the root, is for the root alone to ask, and cannot be dropped', async () => {
    const { run, read, send } = await start()
    const box = await run.delegate({ agent: 'box', quarantine: true, ...WRITER })
    await read(await (await box.renew()).delegate(WRITER))
    expect(await send(box, run)).toEqual([STOP, ALLOW])
    expect(await tryLaunch(box, { quarantine: true })).toBe('delegation-not-granted')
    expect(await tryLaunch(run, { agent: 'box', ...WRITER })).toBe('agent-conflict')
  })

  test("a renewal carries the parent's labels only if it hands something over", async () => {
    const { run, read, send } = await start()
    const child = await run.delegate({ agent: 'child', ...WRITER })
    await read(run)
    expect(await send(await child.renew())).toEqual([ALLOW])
    await run.delegate({ agent: 'child', context: 'what I read', ...WRITER })
    expect(await send(child)).toEqual([STOP])
  })

  test('a flow can ask or warn instead', async () => {
    const asking = await start({ action: 'ask' })
    await asking.read(asking.run)
    expect([await asking.send(asking.run), asking.mock.got()]).toEqual([[STOP], []])
    const [{ id }] = (await asking.gateway.admin('GET', '/approvals')).body.approvals
    await asking.gateway.admin('POST', `/approvals/${id}`, { approve: true })
    expect(await asking.send(asking.run)).toEqual([ALLOW])

    const warning = await start({ action: 'warn' })
    await warning.read(warning.run)
    expect(await warning.send(warning.run)).toEqual([ALLOW])
    expect(warning.gateway.decisions('tool').at(-1).result.warnings[0].rule).toBe(STOP)
  })
})
