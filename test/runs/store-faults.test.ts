import dns from 'node:dns'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { createSecureContext, createServer } from 'node:tls'
import { Redis } from 'iovalkey'
import Database from 'libsql'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { openValkey } from '../../gateway/store/valkey.ts'
import { certificate } from '../mcp/support.ts'
import { freePort } from '../support/cli.ts'
import { startGateway, testClock } from '../support/gateway.ts'
import { tryTool } from '../support/mcp.ts'
import { change, putRun } from '../support/store-suite.ts'
import { startValkey, VALKEY } from '../support/valkey.ts'
import { starter } from './support.ts'

const DAY = 86_400
const patiently = { timeout: 20_000 }

test('a start with the clock 32 days ahead erases nothing, even of a run that is used again meanwhile', async () => {
  const { gateway: first, mock } = await starter()()
  const runs = [await first.offlineRun({ run: 'a' }), await first.offlineRun({ run: 'b' })]
  for (const [i, name] of ['a', 'b'].entries()) {
    await tryTool(first, runs[i], 'read')
    await first.admin('POST', `/runs/${name}/revoke`, {})
  }
  await first.close()
  const clock = testClock()
  clock.advance(32 * DAY)
  const ahead = await startGateway({}, { setup: first, clock })
  expect(await tryTool(ahead, await ahead.offlineRun({ run: 'b' }), 'read')).toBe('allow')
  await ahead.close()

  const gateway = await startGateway({}, { setup: first })
  expect([await tryTool(gateway, runs[0], 'read'), await tryTool(gateway, runs[1], 'read')]).toEqual([
    'revoked',
    'revoked',
  ])
  expect(mock.got()).toHaveLength(3)
  expect((await gateway.admin('GET', '/console/runs')).body.runs.find((it) => it.run === 'a').allowed).toBe(1)
})

test("while another process holds SQLite's lock, a change waits and calls that only read are served", async () => {
  const { gateway } = await starter()()
  const [reader, other] = [await gateway.offlineRun(), await gateway.offlineRun({ run: 'other' })]
  for (const run of [reader, other]) await tryTool(gateway, run, 'read')
  const db = new Database(join(gateway.dir, '.remit/state.db'))
  onTestFinished(() => db.close())
  db.exec('BEGIN IMMEDIATE')
  const revoking = gateway.admin('POST', '/runs/other/revoke', {})
  await expect.poll(() => gateway.logText(), patiently).toContain('revoke')
  // This thread is the gateway's too, so the lock could never be released if the gateway blocked on it.
  expect(await tryTool(gateway, reader, 'read')).toBe('allow')
  db.exec('ROLLBACK')
  expect((await revoking).status).toBe(204)
  expect(await tryTool(gateway, other, 'read')).toBe('revoked')
})

test('the admin list comes in pages', async () => {
  const { gateway } = await starter()()
  for (const run of ['a', 'b', 'c']) {
    await tryTool(gateway, await gateway.offlineRun({ run }), 'read')
    gateway.clock.advance(1)
  }
  const { body } = await gateway.admin('GET', '/runs?limit=2')
  expect(body.runs).toMatchObject([{ run: 'c' }, { run: 'b' }])
  expect((await gateway.admin('GET', `/runs?after=${body.next}`)).body).toEqual({
    runs: [expect.objectContaining({ run: 'a' })],
  })
  for (const query of ['limit=0', 'limit=1001', 'after=x'])
    expect((await gateway.admin('GET', `/runs?${query}`)).status).toBe(400)
})

describe.skipIf(!VALKEY)('Valkey', () => {
  const warnings = []
  const log = { info() {}, warn: (_, message) => warnings.push(message), error() {} }
  const open = async (url, more) => {
    const store = await openValkey({ url, clock: Date.now, log, ...more })
    onTestFinished(() => store.close())
    return store
  }
  const clientOf = (url) => {
    const client = new Redis(url)
    onTestFinished(() => client.disconnect())
    return client
  }
  const works = async (store) => {
    const id = await putRun(store, { run: 'r', user: 'u', startedAt: 1 })
    expect(await store.findRuns({ name: 'r', limit: 2 })).toEqual([{ id, startedAt: 1 }])
    expect(await store.whyFull()).toBeUndefined()
  }

  test('is refused once it becomes a replica or starts to evict, and serves again afterwards', async () => {
    const valkey = await startValkey()
    const { gateway, mock } = await starter()(valkey.settings)
    const [run, client] = [await gateway.offlineRun(), clientOf(valkey.url)]
    expect(await tryTool(gateway, run, 'read')).toBe('allow')
    await client.replicaof('127.0.0.1', await freePort())
    expect([await tryTool(gateway, run, 'write'), (await gateway.health()).status]).toEqual(['store-unavailable', 503])
    expect(mock.got()).toHaveLength(1)
    await client.replicaof('NO', 'ONE')
    await expect.poll(() => tryTool(gateway, run, 'read'), patiently).toBe('allow')
    await client.config('SET', 'maxmemory-policy', 'allkeys-lru')
    await expect.poll(async () => (await gateway.health()).body.store.error, patiently).toContain('noeviction')
    expect(await tryTool(gateway, run, 'read')).toBe('store-unavailable')
  })

  test('is used in the database that the URL names, or not at all', async () => {
    const { url } = await startValkey()
    await expect(open(`${url}/99`)).rejects.toMatchObject({
      code: 'invalid-config',
      message: expect.stringContaining('99'),
    })
    await works(await open(`${url.replace('redis', 'valkey')}/3`))
    expect(await clientOf(url).dbsize()).toBe(0)
  })

  test('works under -@dangerous, and names the command that it misses', async () => {
    const { url } = await startValkey()
    await clientOf(url).acl('SETUSER', 'remit', 'on', '>secret', '~remit:*', '+@all', '-@dangerous')
    await works(await open(url.replace('//', '//remit:secret@')))
    expect(warnings).toContainEqual(expect.stringContaining('+info'))
  })

  test('is reached by a name that has only an IPv6 address', async () => {
    const { port } = new URL((await startValkey()).url)
    // This form of the loopback address works on a machine that has no IPv6 interface.
    const only = { address: '::ffff:127.0.0.1', family: 6 }
    const lookup = vi.spyOn(dns, 'lookup').mockImplementation((_, { family, all }, done) => {
      if (family === 4) done(new Error('ENOTFOUND'))
      else process.nextTick(done, null, all ? [only] : only.address, 6)
    })
    onTestFinished(() => lookup.mockRestore())
    await works(await open(`redis://valkey.invalid:${port}`))
  })

  test('says that the password is wrong', async () => {
    const { url } = await startValkey('--requirepass', 'right')
    const store = await open(url.replace('//', '//:wrong@'))
    await expect(store.read('run:x', ['a'])).rejects.toThrow('WRONGPASS')
  })

  test('is reached behind a proxy that routes by server name', async () => {
    const [{ url }, files] = [await startValkey(), certificate('DNS:localhost')]
    const context = createSecureContext({ cert: readFileSync(files.cert_file), key: readFileSync(files.key_file) })
    const proxy = createServer({ SNICallback: (_, done) => done(null, context) }, (socket) => {
      const server = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {})
      socket
        .on('error', () => {})
        .pipe(server)
        .pipe(socket)
    })
    await once(proxy.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => void proxy.close())
    await works(await open(`valkeys://localhost:${proxy.address().port}`, { caFile: files.ca_file }))
  })

  test('does not apply a change whose call it has already refused', async () => {
    const valkey = await startValkey()
    const store = await open(valkey.url)
    const spend = () => store.commit('run:x', change({ add: [{ field: 'n', by: 1 }] }))
    await store.whyFull()
    valkey.signal('SIGSTOP')
    await expect(spend()).rejects.toMatchObject({ code: 'store-unavailable' })
    await sleep(300)
    valkey.signal('SIGCONT')
    await expect.poll(() => store.read('run:x', ['n']), patiently).toEqual([undefined])
  })

  test('with too few replicas refuses a change, and applies a revocation but reports that it is not safe', async () => {
    const store = await open((await startValkey()).url, { minReplicas: 1 })
    const set = (field, essential) => store.commit('run:x', change({ set: new Map([[field, '1']]), essential }))
    await expect(set('spent', false)).rejects.toThrow('store.min_replicas is 1')
    await expect(set('ended', true)).rejects.toThrow('store.min_replicas is 1')
    expect(await store.read('run:x', ['spent', 'ended'])).toEqual([undefined, '1'])
  })
})
