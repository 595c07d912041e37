import { expect, test } from 'vitest'
import { decisionOf, post, tryTool } from '../support/mcp.ts'
import { CARD, onEachStore, SECRET, tally, times, tryLaunch } from './support.ts'

onEachStore((start) => {
  async function held(settings) {
    const { gateway, mock } = await start(settings)
    const run = await gateway.startRun({ instruction: 'Take care of the stale bugs' })
    const agent = await run.delegate({ agent: 'triage' })
    const ask = async (args = { n: 1 }, who = agent) =>
      decisionOf(
        (await post(gateway, 'mock', who, { id: 1, method: 'tools/call', params: { name: 'write', arguments: args } }))
          .message,
      )
    const answer = (id, body) => gateway.admin('POST', `/approvals/${id}`, body)
    return { gateway, mock, run, agent, ask, answer }
  }

  test('a vague task posts nothing until a person approves the exact call, and then posts once', async () => {
    const { gateway, mock, run, agent, ask, answer } = await held()
    const args = { issue: 7, body: `Closing. ${SECRET}` }
    const decisions = await times(3, () => ask(args))
    expect(decisions[0]).toMatchObject({ outcome: 'ask', reasons: [{ rule: 'unstated-write' }] })
    const { id } = decisions[0].approval
    expect((await gateway.admin('GET', '/approvals')).body.approvals).toMatchObject([
      {
        id,
        instruction: 'Take care of the stale bugs',
        agent: ['main', 'triage'],
        action: 'mock/write',
        arguments: { issue: 7, body: 'Closing. [masked:secret]' },
      },
    ])
    expect((await answer(id, { approve: true })).status).toBe(200)

    expect((await ask({ ...args, issue: 8 })).outcome).toBe('ask')
    expect((await ask(args, await run.delegate())).outcome).toBe('ask')
    expect((await ask(args, await (await gateway.startRun()).delegate({ agent: 'triage' }))).outcome).toBe('ask')
    expect(await tryTool(gateway, agent, 'destroy', args)).toBe('unstated-write')
    expect(mock.got()).toEqual([])

    const reordered = { body: args.body, issue: 7 }
    expect(tally(await times(10, () => tryTool(gateway, agent, 'write', reordered)))).toEqual({
      allow: 1,
      'unstated-write': 9,
    })
    expect(mock.got()).toHaveLength(1)
    expect(gateway.decisions('tool').find((it) => it.result.outcome === 'allow').result.approval.id).toBe(id)
    expect((await answer(id, { approve: true })).status).toBe(404)
  })

  test('an approval expires, answered or not', async () => {
    const { gateway, mock, ask, answer } = await held({ approvals: { ttl: '1m' } })
    const first = (await ask()).approval
    gateway.clock.advance(61)
    expect((await answer(first.id, { approve: true })).status).toBe(404)
    const second = (await ask()).approval
    await answer(second.id, { approve: true })
    gateway.clock.advance(61)
    expect((await ask()).outcome).toBe('ask')
    expect(mock.got()).toEqual([])
  })

  test('a denial by a person or by a rule beats an approval', async () => {
    const { mock, run, ask, answer } = await held()
    const { id } = (await ask()).approval
    await answer(id, { approve: false })
    expect((await ask()).reasons[0].rule).toBe('approval-denied')
    expect((await answer(id, { approve: true })).status).toBe(409)
    await answer((await ask({ n: 2 })).approval.id, { approve: true })
    await run.narrow({ access: 'read' })
    expect(await ask({ n: 2 })).toMatchObject({ outcome: 'deny', reasons: [{ rule: 'access-exceeded' }] })
    expect(mock.got()).toEqual([])
  })

  test("an approval for an agent covers its later calls, and not its siblings' or children's", async () => {
    const { gateway, run, agent, ask, answer } = await held()
    await answer((await ask()).approval.id, { approve: true, scope: 'agent' })
    expect(tally(await times(3, (n) => tryTool(gateway, agent, 'write', { n })))).toEqual({ allow: 3 })
    expect((await ask({ n: 1 }, await run.delegate())).outcome).toBe('ask')
    expect((await ask({ n: 1 }, await agent.delegate())).outcome).toBe('ask')
  })

  test('a denial for an agent beats an earlier approval for it, until the denial is withdrawn', async () => {
    const { gateway, mock, ask, answer } = await held()
    const [first, second] = [(await ask({ n: 1 })).approval.id, (await ask({ n: 2 })).approval.id]
    await answer(first, { approve: true, scope: 'agent' })
    await answer(second, { approve: false, scope: 'agent' })
    for (const n of [1, 2, 3]) expect((await ask({ n }))?.reasons[0].rule).toBe('approval-denied')
    expect(mock.got()).toEqual([])
    await gateway.admin('DELETE', `/approvals/${second}`)
    await ask({ n: 3 })
    expect(mock.got()).toHaveLength(1)
  })

  test("one agent cannot use up its run's approvals, and a revoked agent's are no longer shown", async () => {
    const { gateway, run, agent, ask } = await held()
    expect(tally(await times(101, (n) => tryTool(gateway, agent, 'write', { n })))).toEqual({
      'unstated-write': 100,
      'limit-exceeded': 1,
    })
    const { id } = (await ask({ n: 1 }, await run.delegate())).approval
    await gateway.admin('POST', `/runs/${run.run}/revoke`, { agent: ['main', 'triage'] })
    expect((await gateway.admin('GET', '/approvals')).body.approvals).toMatchObject([{ id }])
  })

  test('a hand-off can wait for an approval, which never shows the value', async () => {
    const { gateway, run, answer } = await held({ handoffs: { card: 'step_up' } })
    const launch = { type: 'support', context: { customer: { card: CARD } } }
    const { approval } = await run.delegate(launch).catch((error) => error)
    const listed = await gateway.admin('GET', '/approvals')
    expect(listed.body.approvals[0].reasons[0].message).toContain('a card number at /context/customer/card')
    expect(JSON.stringify(listed.body) + gateway.logText()).not.toContain(CARD)
    await answer(approval.id, { approve: true })
    expect([await tryLaunch(run, launch), await tryLaunch(run, launch)]).toEqual([2, 'pii-to-subagent'])
  })

  test("the admin routes take the admin token, and no agent's", async () => {
    const { gateway, run, ask } = await held()
    const { id } = (await ask()).approval
    for (const headers of [{}, { authorization: `Bearer ${run.token}` }]) {
      const response = await fetch(`${gateway.adminUrl}/admin/v1/approvals/${id}`, {
        method: 'POST',
        headers,
        body: '{"approve":true}',
      })
      expect(response.status).toBe(401)
    }
    expect((await ask()).outcome).toBe('ask')
  })
})
