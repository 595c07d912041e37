import { EventEmitter } from 'node:events'
import { mkdirSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { MAX_OPERATOR_RULES, Meters } from '../../gateway/observe/metrics/meters.ts'
import { openSqlite } from '../../gateway/store/sqlite.ts'
import { scratch, startGateway } from '../support/gateway.ts'
import { post, tryTool } from '../support/mcp.ts'
import { startMock } from '../support/mock-upstream.ts'
import { tool } from '../support/tools.ts'

function parse(text) {
  const samples = text.split('\n').filter((line) => line && !line.startsWith('#'))
  return Object.fromEntries(samples.map((it) => [it.slice(0, it.lastIndexOf(' ')), Number(it.split(' ').at(-1))]))
}

const scrape = async (url) => parse(await (await fetch(`${url}/metrics`)).text())
const eventually = (read) => expect.poll(read, { timeout: 30_000 })

test('counts decisions and times calls, on the admin and health listeners, with no token', async () => {
  const mock = await startMock()
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url } }, health: { listen: '127.0.0.1:0' } })
  const run = await gateway.startRun({ grant: { access: 'read' } })
  for (const tool of ['read', 'read', 'write', 'chosen-by-the-caller']) await tryTool(gateway, run, tool)
  await post(gateway, 'chosen-by-the-caller', run, { id: 1, method: 'tools/list' })

  for (const url of [gateway.adminUrl, gateway.healthUrl]) {
    const metrics = await scrape(url)
    expect(metrics).toMatchObject({
      'remit_decisions_total{kind="tool",outcome="allow",rule="none",enforced="true"}': 2,
      'remit_decisions_total{kind="tool",outcome="deny",rule="access-exceeded",enforced="true"}': 1,
      'remit_upstream_calls_total{upstream="mock",outcome="ok"}': 2,
      'remit_upstream_duration_seconds_count{upstream="mock"}': 2,
      remit_policy_duration_seconds_count: 4,
      remit_store_failures_total: 0,
    })
    expect(Object.keys(metrics).join()).not.toMatch(/chosen|user-17/)
  }
  expect((await fetch(`${gateway.url}/metrics`)).status).toBe(404)
})

test('live sub-agents fall as they end and expire, and are counted again after a restart', async () => {
  const first = await startGateway()
  const live = (gateway) => eventually(async () => (await scrape(gateway.adminUrl)).remit_subagents_live)
  await live(first).toBe(0)
  const run = await first.startRun()
  const ended = await run.delegate({})
  await run.delegate({ ttl: '1m' })
  await run.delegate({ ttl: '30m' })
  await live(first).toBe(3)
  await ended.end()
  await live(first).toBe(2)
  await first.close()

  const second = await startGateway({}, { setup: first })
  await live(second).toBe(2)
  second.clock.advance(120)
  await live(second).toBe(1)
})

test('a store that is down is counted, and does not fail the scrape', async () => {
  const store = await openSqlite({ path: ':memory:', maxBytes: 1e7, clock: Date.now })
  const mock = await startMock()
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url } } }, { store })
  await store.close()
  expect(await tryTool(gateway, await gateway.offlineRun(), 'read')).toBe('store-unavailable')
  const metrics = await scrape(gateway.adminUrl)
  expect(metrics.remit_store_failures_total).toBeGreaterThan(0)
  expect(metrics.remit_subagents_live).toBeNaN()
  expect(mock.got()).toEqual([])
})

test.runIf(process.platform === 'linux')('a log that cannot be written is counted', async () => {
  const mock = await startMock()
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url } }, decision_log: { file: '/dev/full' } })
  expect(await tryTool(gateway, await gateway.offlineRun(), 'read')).toBe('log-unavailable')
  expect((await scrape(gateway.adminUrl)).remit_log_failures_total).toBeGreaterThan(0)
  expect(mock.got()).toEqual([])
})

const OPA = tool('opa')

test.skipIf(!OPA)('policy reloads are counted, good and bad', async () => {
  const dir = scratch()
  const save = (rule) => {
    writeFileSync(join(dir, 'draft'), `package remit.policy\n\n${rule}\n`)
    renameSync(join(dir, 'draft'), join(dir, 'policies/policy.rego'))
  }
  mkdirSync(join(dir, 'policies'))
  save('default allow := true')
  const gateway = await startGateway({ policy: { dir: 'policies', opa: OPA, poll_interval: '50ms' } }, { dir })
  const metrics = () => eventually(() => scrape(gateway.adminUrl))
  save('default allow :=')
  await metrics().toMatchObject({ 'remit_policy_reloads_total{result="failed"}': 1, remit_policy_stale: 1 })
  save('default allow := false')
  await metrics().toMatchObject({ 'remit_policy_reloads_total{result="ok"}': 1, remit_policy_stale: 0 })
})

test('rules that a policy makes up share one series past the limit', async () => {
  const events = new EventEmitter()
  const meters = new Meters(events)
  for (let i = 0; i < MAX_OPERATOR_RULES + 50; i++) {
    const result = { outcome: 'deny', reasons: [{ rule: `made-up-${i}` }] }
    events.emit('decided', { record: { decision_id: String(i), input: { kind: 'tool' }, result, enforced: true } })
  }
  const metrics = parse(await meters.registry.metrics())
  expect(Object.keys(metrics).filter((it) => it.includes('made-up'))).toHaveLength(MAX_OPERATOR_RULES)
  expect(metrics['remit_decisions_total{kind="tool",outcome="deny",rule="other",enforced="true"}']).toBe(50)
})

test('W3C trace context reaches the upstream and the record', async () => {
  const mock = await startMock()
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url } } })
  const trace = '4bf92f3577b34da6a3ce929d0e0e4736'
  const headers = { traceparent: `00-${trace}-00f067aa0ba902b7-01`, tracestate: 'vendor=1' }
  const call = { id: 1, method: 'tools/call', params: { name: 'read' } }
  await post(gateway, 'mock', await gateway.offlineRun(), call, { headers })
  expect(mock.got()[0].headers).toMatchObject(headers)
  expect(gateway.decisions('tool')[0].trace_id).toBe(trace)
})
