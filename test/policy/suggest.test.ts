import { join } from 'node:path'
import { expect, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { startHost } from '../hosts/support.ts'
import { starter, tryLaunch } from '../runs/support.ts'
import { remit } from '../support/cli.ts'
import { post, tryTool } from '../support/mcp.ts'
import { folder, policyCommand } from './support.ts'

const WRITER = { grant: { access: 'write' } }
const logOf = (gateway) => join(gateway.dir, 'decisions.jsonl')

async function replay(gateway, config) {
  const file = join(folder({ 'remit.yaml': typeof config === 'string' ? config : stringify(config) }), 'remit.yaml')
  return JSON.parse((await policyCommand('eval', '--log', logOf(gateway), '--config', file, '--json')).output)
}

const changes = ({ decisions }) => decisions.map((it) => `${it.agent} ${it.action} ${it.would_be}`)

/** A lead that reads and launches a writer, a sub-agent with no type, and one with a strange type that does nothing. */
async function work(gateway) {
  const run = await gateway.startRun()
  const lead = await run.delegate({ agent: 'lead', type: 'Plan', ...WRITER })
  const writer = await lead.delegate({ agent: 'writer', type: 'Edit', ...WRITER })
  await run.delegate({ type: 'a: "b"\n#' })
  const read = await post(gateway, 'mock', lead, {
    id: 1,
    method: 'resources/read',
    params: { uri: 'file:///${HOME}' },
  })
  const outcomes = [
    read.message.result && 'allow',
    await tryTool(gateway, lead, 'read'),
    await tryTool(gateway, writer, 'write'),
    await tryTool(gateway, await (await gateway.offlineRun()).delegate(), 'read'),
  ]
  expect(outcomes).toEqual(Array(4).fill('allow'))
  expect(await tryTool(gateway, writer, 'destroy')).toBe('access-exceeded')
  return { run, lead, writer }
}

test('suggested entries allow all that was done, replayed or served, and nothing else', async () => {
  const first = await starter()()
  await work(first.gateway)
  const { output } = await policyCommand('suggest', '--log', logOf(first.gateway))
  expect(parse(output).agents.Edit).toEqual({ grant: { access: 'write', tools: ['mock/write'], delegate: false } })
  expect(await replay(first.gateway, output)).toMatchObject({ replayed: 8, changed: 0 })

  const { gateway, mock } = await starter()({}, { yaml: output })
  const { run, lead, writer } = await work(gateway)
  const before = mock.got().length
  expect([await tryTool(gateway, writer, 'read'), await tryTool(gateway, lead, 'write')]).toEqual([
    'tool-not-granted',
    'access-exceeded',
  ])
  expect(await tryLaunch(writer, { type: 'Edit' })).toBe('delegation-not-granted')
  expect(mock.got()).toHaveLength(before)

  await tryTool(first.gateway, await (await first.gateway.startRun()).delegate({ agent: 'late', type: 'Edit' }), 'read')
  expect(changes(await replay(first.gateway, output))).toEqual(['late mock/read deny'])
  expect(await tryTool(gateway, run, 'destroy')).toBe('allow')
})

test('a flow is counted on a log that was written before any label existed', async () => {
  const { gateway } = await starter()()
  const run = await gateway.startRun()
  const [reader, sibling] = [
    await run.delegate({ agent: 'reader', ...WRITER }),
    await run.delegate({ agent: 'sibling', ...WRITER }),
  ]
  await tryTool(gateway, reader, 'write')
  await tryTool(gateway, reader, 'read')
  for (const agent of [reader, sibling, await run.delegate({ agent: 'later', ...WRITER })])
    await tryTool(gateway, agent, 'write')
  const upstreams = { mock: { url: '${NOT_SET}', tools: { read: { labels: ['private'] } } } }
  const report = await replay(gateway, { upstreams, flows: [{ after: ['private'], tools: ['mock/write'] }] })
  expect(changes(report)).toEqual(['reader mock/write deny', 'later mock/write deny'])
  expect(report.refusals).toEqual({ 'flow-not-allowed': 2 })

  upstreams.mock.tools.write = { effects: ['publish'] }
  const byEffect = await replay(gateway, { upstreams, flows: [{ after: ['private'], effects: ['publish'] }] })
  expect(changes(byEffect)).toEqual(changes(report))
})

test('a suggestion marks each item that allows more than was used, and loads whatever the types were', async () => {
  const { gateway } = await starter()()
  const agent = await (await gateway.startRun()).delegate({ type: '__proto__' })
  for (const uri of ['file:///*', 'file:///a'])
    await post(gateway, 'mock', agent, { id: 1, method: 'resources/read', params: { uri } })
  const { stdout, stderr } = await remit(['policy', 'suggest', '--log', logOf(gateway)])
  expect(stdout.match(/^ +- .*#.*/gm)).toEqual([expect.stringContaining('"mock/file:///*" # A * fits any text')])
  expect(stdout).toContain('Any other type gets the entry "*"')
  expect(stderr).toContain('Review these: mock/file:///*\n')
  expect((await replay(gateway, stdout)).changed).toBe(0)
})

test("a host's log is replayed with each agent's labels from its launch, and its suggestion refuses nothing", async () => {
  const host = await startHost()
  await host.main.launch('L1', 'Explore')
  await host.main.use('Read', { file_path: '/a' })
  await host.main.launch('L2', 'Plan')
  for (const agent of [host.agent('early', 'Explore', 'L1'), host.agent('late', 'Plan', 'L2')]) {
    await agent.use('TodoWrite')
    await agent.use('WebFetch', { url: 'https://example.org' })
  }
  const config = {
    hosts: { tools: { Read: { labels: ['private'] } } },
    flows: [{ after: ['private'], tools: ['host/Web*'] }],
  }
  expect(changes(await replay(host.gateway, config))).toEqual(['late host/WebFetch deny'])
  const { output } = await policyCommand('suggest', '--log', logOf(host.gateway))
  expect(parse(output).agents.Plan.grant.tools).toEqual(['host/WebFetch'])
  expect((await replay(host.gateway, output)).changed).toBe(0)
})
