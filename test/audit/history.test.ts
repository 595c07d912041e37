import { randomBytes } from 'node:crypto'
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import Database from 'libsql'
import { expect, test } from 'vitest'
import { ADMIN_TOKEN, startGateway, writeSetup } from '../support/gateway.ts'
import { tryTool } from '../support/mcp.ts'
import { reply, startMock } from '../support/mock-upstream.ts'
import { startValkey, VALKEY } from '../support/valkey.ts'

async function start(settings = {}, options = {}) {
  const mock = await startMock()
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url } }, ...settings }, options)
  const view = async (path) => (await gateway.admin('GET', `/console${path}`)).body
  const idOf = async (name) => (await view(`/runs?search=${name}`)).runs[0].id
  const page = async (name) => view(`/runs/${await idOf(name)}`)
  const timeline = async (name, query = '') => view(`/runs/${await idOf(name)}/timeline?${query}`)
  return { ...gateway, mock, view, page, timeline }
}

const actions = ({ entries }) => entries.map((it) => `${it.outcome} ${it.action}`)

test('a run, its agents and their calls survive a restart, in a file that only its owner reads', async () => {
  const first = await start()
  const run = await first.startRun({ run: 'bugs', instruction: 'Only look.', grant: { access: 'read' } })
  const reader = await run.delegate({ agent: 'reader', grant: { access: 'write', max_calls: 5 } })
  for (const tool of ['read', 'write']) await tryTool(first, reader, tool, { path: 'a', mail: 'pat@gmail.com' })
  await first.admin('POST', '/runs/bugs/narrowings', { grant: { max_calls: 9 } })
  await first.close()

  const second = await start({}, { setup: first })
  const { run: shown, agents } = await second.page('bugs')
  expect(shown).toMatchObject({ instruction: 'Only look.', status: 'active', allowed: 2, denied: 1 })
  expect(agents[1]).toMatchObject({ access: 'read', claimed: 'write', budget: { left: 4, max: 5 }, recent: 'ad' })
  const all = await second.timeline('bugs')
  expect(actions(all)).toEqual(['admin narrow', 'deny mock/write', 'allow mock/read', 'allow launch reader'])
  expect(JSON.stringify(all)).not.toContain('pat@')
  expect(actions(await second.timeline('bugs', `agent=${agents[1].key}&flagged=true`))).toEqual(['deny mock/write'])
  expect((await second.view(`/entries/${all.entries[1].n}`)).record).toEqual(first.decisions('tool')[1])
  expect(statSync(join(first.dir, '.remit/history.db')).mode & 0o777).toBe(0o600)
})

test('a run and an agent show although nothing of theirs was allowed', async () => {
  const gateway = await start()
  const run = await gateway.offlineRun({ run: 'refused', grant: { access: 'read' } })
  await tryTool(gateway, await run.delegate({ agent: 'writer' }), 'write')
  expect((await gateway.page('refused')).agents).toMatchObject([
    { path: ['main'], status: 'unadmitted' },
    { path: ['main', 'writer'], status: 'unadmitted', denied: 1 },
  ])
})

test('an answer that comes after its decision was stored is added to it', async () => {
  const gateway = await start()
  let answer
  gateway.mock.handle = ({ id, method } = {}, response) => {
    if (method === 'tools/call') answer = () => reply(response, { id, result: { content: [], isError: true } })
    return method === 'tools/call'
  }
  const call = tryTool(gateway, await gateway.offlineRun({ run: 'slow' }), 'read')
  await expect.poll(() => answer, { timeout: 30_000 }).toBeDefined()
  expect((await gateway.timeline('slow')).entries[0].ended).toBeUndefined()
  answer()
  await call
  expect((await gateway.timeline('slow')).entries[0].ended.outcome).toBe('tool-error')
})

test('the access that is shown is the access that the policy gives', async () => {
  const agents = { capped: { grant: { access: 'write' } }, lead: { self_grant: { access: 'read' } }, '*': {} }
  const gateway = await start({ agents })
  const access = fc.constantFrom('read', 'write', 'destructive')
  const grant = fc.option(fc.record({ access }), { nil: undefined })
  const link = fc.record({ type: fc.constantFrom('capped', 'lead', 'other'), grant, self_grant: grant })
  let runs = 0
  const property = fc.asyncProperty(access, fc.array(link, { maxLength: 3 }), grant, async (root, links, narrowing) => {
    const name = `case-${++runs}-`
    let agent = await gateway.startRun({ run: name, grant: { access: root } })
    if (narrowing) await agent.narrow(narrowing)
    for (const it of links) agent = await agent.delegate(it)
    const rules = []
    for (const tool of ['read', 'write', 'destroy']) rules.push(await tryTool(gateway, agent, tool))
    const shown = (await gateway.page(name)).agents.at(-1)
    expect(shown.access).toBe(['read', 'write', 'destructive'][rules.findLastIndex((it) => it !== 'access-exceeded')])
    expect(shown.unstated === 'ask').toBe(rules.includes('unstated-write'))
  })
  await fc.assert(property, { seed: 8, numRuns: 30 })
})

test('the oldest entries go when it is full, and all go after run_retention', async () => {
  const gateway = await start({ history: { max_size: '1MiB' }, run_retention: '1h' })
  const run = await gateway.offlineRun({ run: 'long', ttl: '1m' })
  await tryTool(gateway, run, 'read')
  const [oldest] = (await gateway.timeline('long')).entries
  for (let i = 0; i < 60; i++) await tryTool(gateway, run, 'read', { noise: randomBytes(25_000).toString('hex') })
  await gateway.timeline('long')
  await tryTool(gateway, run, 'write', { huge: 'word '.repeat(100_000), path: 'kept' })
  const [newest] = (await gateway.timeline('long')).entries
  expect((await gateway.view(`/entries/${oldest.n}`)).error.code).toBe('not-found')
  const { record } = await gateway.view(`/entries/${newest.n}`)
  expect(record).toMatchObject({ shortened: true, input: { arguments: { path: 'kept' } } })
  await gateway.close()

  gateway.clock.advance(2 * 3600)
  const later = await start({}, { setup: gateway, clock: gateway.clock })
  expect((await later.view('/runs')).runs).toEqual([])
})

test.each([
  ['is of a later version', (path) => new Database(path).exec('PRAGMA user_version = 99'), 'schema version 99'],
  ['is no database', (path) => writeFileSync(path, 'words '.repeat(1000)), 'not a database'],
])('a file that %s is left alone, and history is kept in memory', async (_, make, why) => {
  const setup = writeSetup({ upstreams: { mock: { url: (await startMock()).url } } })
  const path = join(setup.dir, '.remit/history.db')
  mkdirSync(join(setup.dir, '.remit'))
  make(path)
  const before = readFileSync(path)
  const gateway = await start({}, { setup })
  expect(await tryTool(gateway, await gateway.offlineRun({ run: 'one' }), 'read')).toBe('allow')
  expect(actions(await gateway.timeline('one'))).toEqual(['allow mock/read'])
  expect((await gateway.view('/runs')).notices).toEqual([expect.stringContaining(why)])
  expect(readFileSync(path)).toEqual(before)
})

test('history that fails refuses no call, and says so', async () => {
  const gateway = await start()
  new Database(join(gateway.dir, '.remit/history.db')).exec('DROP TABLE blocks')
  const run = await gateway.offlineRun({ run: 'one' })
  await tryTool(gateway, run, 'read')
  const notices = async () => (await gateway.view('/runs')).notices
  await expect.poll(notices, { timeout: 5000 }).toEqual([expect.stringContaining('History is failing')])
  expect(await tryTool(gateway, run, 'read')).toBe('allow')
  expect((await gateway.page('one')).agents).toHaveLength(1)
  expect(await (await fetch(`${gateway.adminUrl}/metrics`)).text()).toContain('remit_history_dropped_total 2')
})

test('with history off, runs and agents still show', async () => {
  const gateway = await start({ history: { enabled: false } })
  await (await gateway.startRun({ run: 'one' })).delegate({})
  expect((await gateway.page('one')).agents).toHaveLength(2)
  expect((await gateway.timeline('one')).entries).toEqual([])
})

test.skipIf(!VALKEY)('on Valkey each gateway shows every agent and approval, and its own calls', async () => {
  const { settings } = await startValkey()
  const one = await start(settings)
  const two = await start(settings, { privateKey: one.privateKey })
  const agent = await (await one.startRun({ run: 'shared' })).delegate({ agent: 'writer' })
  await tryTool(one, agent, 'write')
  expect(await two.page('shared')).toMatchObject({
    agents: [{}, { status: 'active' }],
    held: [{ action: 'mock/write' }],
  })
  await tryTool(two, agent, 'read')
  expect(actions(await one.timeline('shared'))).toEqual(['ask mock/write', 'allow launch writer'])
  expect(actions(await two.timeline('shared'))).toEqual(['allow mock/read'])
})

test("the console's data needs the token, its own origin and a sound query", async () => {
  const gateway = await start()
  const status = async (path, headers) => (await fetch(gateway.adminUrl + path, { headers })).status
  const signedIn = { authorization: `Bearer ${ADMIN_TOKEN}` }
  const [base, id] = ['/admin/v1/console', '0'.repeat(32)]
  for (const path of ['/runs', `/runs/${id}`, `/runs/${id}/timeline`, '/entries/1']) {
    expect(await status(base + path)).toBe(401)
  }
  expect(await status(`${base}/runs`, { ...signedIn, origin: 'https://other.example' })).toBe(403)
  expect(await status(`${base}/runs`, { ...signedIn, 'sec-fetch-site': 'same-site' })).toBe(403)
  expect(await status(`${base}/runs?search=%00%22%25`, { ...signedIn, origin: gateway.adminUrl })).toBe(200)
  expect(await status(`${base}/runs/${id}/timeline?before=soon`, signedIn)).toBe(400)
  expect(await status(`${base}/runs/${id}`, signedIn)).toBe(404)
  expect(await status('/console/..%2froutes.js')).toBe(404)
  const { headers } = await fetch(gateway.adminUrl)
  expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self' 'sha256-/)
})
