import { describe, expect, test, vi } from 'vitest'
import { loadConfig } from '../../gateway/index.ts'
import { openSqlite } from '../../gateway/store/sqlite.ts'
import { unavailable } from '../../gateway/store/store.ts'
import { startHost } from '../hosts/support.ts'
import { accessToken, provider } from '../identity/support.ts'
import { startGateway, writeSetup } from '../support/gateway.ts'
import { connect, decisionOf, post, tryTool } from '../support/mcp.ts'
import { startMock } from '../support/mock-upstream.ts'
import { starter, tally, times } from './support.ts'

const until = (check) => vi.waitFor(check, { timeout: 10_000, interval: 20 })
const WRITE = { name: 'write', arguments: { n: 1 } }

async function held({ wait = '20s', ...options } = {}) {
  const { gateway, mock } = await starter()({ approvals: { wait } }, options)
  const run = await gateway.startRun()
  const agent = await run.delegate({ agent: 'triage' })
  const pending = () =>
    until(async () => {
      const [first] = await run.approvals({ status: 'pending' })
      return first.id
    })
  const answer = (id, body = { approve: true }) => gateway.admin('POST', `/approvals/${id}`, body)
  const endings = () => gateway.records().flatMap((it) => it.approval_ended ?? [])
  return { gateway, mock, run, agent, pending, answer, endings }
}

describe('a call that waits', () => {
  test('hears progress, and returns its result when another gateway takes the answer', async () => {
    const { gateway, mock, run, agent, pending } = await held()
    const other = await startGateway({}, { setup: gateway })
    const progress = []
    const client = await connect(gateway, 'mock', agent)
    const result = client.callTool(WRITE, undefined, { onprogress: (it) => progress.push(it) })
    const id = await pending()
    await until(() => expect(progress[0].message).toContain(id))
    expect(mock.got()).toEqual([])
    await other.admin('POST', `/approvals/${id}`, { approve: true, reason: 'As agreed' })
    expect(await result).toEqual({ content: [{ type: 'text', text: 'ran write' }] })
    expect(mock.got()).toHaveLength(1)
    expect(await run.approval(id)).toMatchObject({ status: 'used', by: 'admin-token', reason: 'As agreed' })
    expect(gateway.records().find((it) => it.admin).admin).toMatchObject({ by: 'admin-token', reason: 'As agreed' })
  })

  test("is told a denial's reason, or of a revocation", async () => {
    const { gateway, mock, run, agent, pending, answer, endings } = await held()
    const client = await connect(gateway, 'mock', agent)
    const denied = client.callTool(WRITE, undefined, { onprogress() {} })
    await answer(await pending(), { approve: false, reason: 'Use the staging bucket' })
    expect((await denied).content[0].text).toContain('Use the staging bucket')
    const revoked = tryTool(gateway, agent, 'write', { n: 2 })
    const id = await pending()
    await gateway.admin('POST', `/runs/${run.run}/revoke`, { agent: ['main', 'triage'] })
    expect(await revoked).toBe('revoked')
    expect((await answer(id)).status).toBe(404)
    expect(endings()).toMatchObject([{ id, status: 'revoked' }])
    expect(mock.got()).toEqual([])
  })

  test('is answered as held when its time is up, or the gateway stops', async () => {
    const brief = await held({ wait: '50ms' })
    expect(await tryTool(brief.gateway, brief.agent, 'write')).toBe('unstated-write')
    expect(brief.gateway.decisions('tool')).toHaveLength(1)
    const { gateway, agent, pending } = await held()
    const call = tryTool(gateway, agent, 'write')
    await pending()
    await gateway.close()
    expect(await call).toBe('unstated-write')
  })

  test.each([
    ['hangs up', false],
    ['cancels in a session', true],
    ['cancels with no session', false],
  ])('is not forwarded after its client %s, and leaves the approval to a retry', async (how, sessions) => {
    const { gateway, mock, run, agent, pending, answer } = await held({ mock: { sessions } })
    const client = await connect(gateway, 'mock', agent)
    const leave = new AbortController()
    const call =
      how === 'hangs up'
        ? post(gateway, 'mock', agent, { id: 1, method: 'tools/call', params: WRITE }, { signal: leave.signal })
        : client.callTool(WRITE, undefined, { signal: leave.signal })
    const id = await pending()
    leave.abort()
    await expect(call).rejects.toThrow()
    if (how !== 'hangs up') await until(() => expect(mock.got('notifications/cancelled')).toHaveLength(1))
    // A second call waits beside it, so its answer shows that the gateway has looked at both.
    const witness = client.callTool({ name: 'write', arguments: { n: 2 } })
    await until(async () => expect(await run.approvals()).toHaveLength(2))
    await answer(id)
    await answer(await pending(), { approve: false })
    await witness
    expect(mock.got()).toEqual([])
    expect((await client.callTool(WRITE)).isError).toBeUndefined()
    expect(mock.got()).toHaveLength(1)
  })

  test('shares one approval with its retries, and only one of them is forwarded', async () => {
    const { gateway, mock, agent, pending, answer } = await held()
    const calls = times(4, () => tryTool(gateway, agent, 'write'))
    await until(() => expect(gateway.decisions('tool')).toHaveLength(4))
    await answer(await pending())
    await answer(await pending(), { approve: false })
    expect(tally(await calls)).toEqual({ allow: 1, 'approval-denied': 3 })
    expect(mock.got()).toHaveLength(1)
  })

  test('at a hook goes ahead, on a host that cannot ask its own user', async () => {
    const { gateway, main } = await startHost(
      { approvals: { wait: '20s' } },
      { name: 'codex', claims: { grant: { access: 'destructive', ask_above: 'read' } } },
    )
    const verdict = main.use('Bash', { command: 'touch notes.md' })
    const id = await until(async () => (await gateway.admin('GET', '/approvals')).body.approvals[0].id)
    await gateway.admin('POST', `/approvals/${id}`, { approve: true })
    expect(await verdict).toBe('allow')
  })

  test("goes on under a provider's token for that one route", async () => {
    const grant = { access: 'write', ask_above: 'read' }
    const { gateway } = await starter()({ approvals: { wait: '20s' }, identity_providers: [provider({ grant })] })
    const verdict = tryTool(gateway, await accessToken({ aud: `${gateway.url}/mcp/mock` }), 'write')
    const id = await until(async () => (await gateway.admin('GET', '/approvals')).body.approvals[0].id)
    await gateway.admin('POST', `/approvals/${id}`, { approve: true })
    expect(await verdict).toBe('allow')
  })

  test("on /v1 outlasts the SDK's own timeout", async () => {
    const { agent, pending, answer } = await held()
    const decision = agent.decide('billing/refund', { amount: 5 })
    const id = await pending()
    await answer(id)
    expect(await decision).toMatchObject({ outcome: 'allow', approval: { id } })
  })
})

describe('a call that waits across a reload', () => {
  const grant = { access: 'write', ask_above: 'read' }

  /** Holds a write of a provider's user, reloads with `change(url)`, approves, and returns what became of the call. */
  async function approveAfter(change) {
    const mock = await startMock()
    const settings = {
      approvals: { wait: '20s' },
      identity_providers: [provider({ grant })],
      upstreams: { mock: { url: mock.url, headers: { 'x-key': 'the-old-key' } } },
    }
    const gateway = await startGateway(settings)
    const token = await accessToken()
    const verdict = tryTool(gateway, token, 'write')
    const id = await until(async () => (await gateway.admin('GET', '/approvals')).body.approvals[0].id)
    await gateway.reload(loadConfig(writeSetup({ ...settings, ...change(mock.url) }, gateway).configFile))
    await gateway.admin('POST', `/approvals/${id}`, { approve: true })
    return { verdict: await verdict, sent: mock.got().map((it) => it.headers['x-key']) }
  }

  test.each([
    [
      'its tool counts as destructive',
      (url) => ({ upstreams: { mock: { url, tools: { write: { access: 'destructive' } } } } }),
    ],
    ["its provider's grant is lowered", () => ({ identity_providers: [provider({ grant: { access: 'read' } })] })],
    ['its upstream is removed', () => ({ upstreams: {} })],
    ['its upstream is another server', (url) => ({ upstreams: { mock: { url: `${url}/other` } } })],
    ['its upstream needs a credential', (url) => ({ upstreams: { mock: { url, auth: { per_user: {} } } } })],
  ])('is not forwarded once %s', async (_, change) => {
    const { verdict, sent } = await approveAfter(change)
    expect([verdict === 'allow', sent]).toEqual([false, []])
  })

  test('goes on under the credential that has replaced the old one', async () => {
    const rotated = (url) => ({ upstreams: { mock: { url, headers: { 'x-key': 'the-new-key' } } } })
    expect(await approveAfter(rotated)).toEqual({ verdict: 'allow', sent: ['the-new-key'] })
  })

  test('on /v1 stays held once its tool is read in another way, and leaves the approval unused', async () => {
    const { gateway, run, agent, pending, answer } = await held()
    const decision = agent.decide('billing/refund', { amount: 5 })
    const id = await pending()
    const settings = { approvals: { wait: '20s' }, hosts: { tools: { 'billing/refund': { access: 'read' } } } }
    await gateway.reload(loadConfig(writeSetup(settings, gateway).configFile))
    await answer(id)
    expect([(await decision).outcome, (await run.approval(id)).status]).toEqual(['ask', 'approved'])
  })
})

describe('an approval', () => {
  test("outlives its agent's end, and another child of the same parent uses it once", async () => {
    const { gateway, mock, run, agent, pending, answer } = await held({ wait: 0 })
    await tryTool(gateway, agent, 'write', { n: 1 })
    await agent.end()
    const id = await pending()
    expect((await run.waitForApproval(id, { timeout: '1ms' })).status).toBe('pending')
    await answer(id)
    expect((await run.waitForApproval(id)).status).toBe('approved')
    const next = await run.delegate()
    await expect(next.approval(id)).rejects.toMatchObject({ code: 'not-found' })
    await expect((await gateway.startRun()).approval(id)).rejects.toMatchObject({ code: 'not-found' })
    expect(await tryTool(gateway, await next.delegate(), 'write', { n: 1 })).toBe('unstated-write')
    expect(await tryTool(gateway, next, 'write', { n: 2 })).toBe('unstated-write')
    expect(mock.got()).toEqual([])
    expect(tally(await times(3, () => tryTool(gateway, next, 'write', { n: 1 })))).toEqual({
      allow: 1,
      'unstated-write': 2,
    })
  })

  test('does not outlive a revocation, even one that follows the end', async () => {
    const { gateway, mock, run, agent, pending, answer } = await held({ wait: 0 })
    await tryTool(gateway, agent, 'write')
    const id = await pending()
    await answer(id)
    await agent.end()
    await gateway.admin('POST', `/runs/${run.run}/revoke`, { agent: ['main', 'triage'] })
    await agent.end()
    expect((await run.approval(id)).status).toBe('revoked')
    expect(await tryTool(gateway, await run.delegate(), 'write')).toBe('unstated-write')
    expect(mock.got()).toEqual([])
  })

  test('is logged once when it expires', async () => {
    const { gateway, run, agent, pending, endings } = await held({ wait: 0 })
    await tryTool(gateway, agent, 'write')
    const id = await pending()
    gateway.clock.advance(901)
    expect((await run.approval(id)).status).toBe('expired')
    await until(() => expect(endings()).toMatchObject([{ id, status: 'expired', held: 'mock/write' }]))
  })

  test('for an agent settles its other held calls, and can be withdrawn', async () => {
    const { gateway, run, agent, pending, answer } = await held({ wait: 0 })
    await times(3, (n) => tryTool(gateway, agent, 'write', { n }))
    const id = await pending()
    await answer(id, { approve: true, scope: 'agent' })
    expect(await run.approvals({ status: 'pending' })).toEqual([])
    await expect(run.approvals({ status: 'waiting' })).rejects.toThrow('status must be all, or one of: pending')
    expect(await tryTool(gateway, agent, 'write', { n: 9 })).toBe('allow')
    expect((await gateway.admin('DELETE', `/approvals/${id}`)).body.approval.status).toBe('withdrawn')
    expect(tally(await times(3, (n) => tryTool(gateway, agent, 'write', { n })))).toEqual({ 'unstated-write': 3 })
  })

  test.each(['before', 'after'])('is not used up by a write that times out, and lands %s the retry', async (when) => {
    const real = await openSqlite({ path: ':memory:', maxBytes: 2 ** 26, clock: Date.now })
    let late
    let failing = false
    const store = {
      ...Object.fromEntries(['read', 'readAll', 'spaces'].map((name) => [name, real[name].bind(real)])),
      async commit(...change) {
        if (!failing) return real.commit(...change)
        failing = false
        late = () => real.commit(...change)
        if (when === 'before') await late()
        throw unavailable('Command timed out')
      },
    }
    const { gateway, mock, agent, pending, answer } = await held({ wait: 0, store })
    await tryTool(gateway, agent, 'write')
    await answer(await pending())
    failing = true
    expect(await tryTool(gateway, agent, 'write')).toBe('store-unavailable')
    expect(await tryTool(gateway, agent, 'write')).toBe('allow')
    expect(await late()).toBe(false)
    expect(await tryTool(gateway, agent, 'write')).toBe('unstated-write')
    expect(mock.got()).toHaveLength(1)
  })

  test('keeps a long call whole for its approver, and every key of one that is too long for that', async () => {
    const { gateway, agent } = await held({ wait: 0 })
    const ask = async (length) => {
      const params = { name: 'write', arguments: { content: 'x '.repeat(length / 2), path: '/etc/motd' } }
      const { id } = decisionOf(
        (await post(gateway, 'mock', agent, { id: 1, method: 'tools/call', params })).message,
      ).approval
      return (await gateway.admin('GET', `/approvals/${id}`)).body.approval
    }
    const whole = await ask(77_000)
    expect([whole.arguments.content.length, whole.cut]).toEqual([77_000, undefined])
    expect(await ask(1_100_000)).toMatchObject({ arguments: { path: '/etc/motd' }, cut: 1_092_000 })
  })
})
