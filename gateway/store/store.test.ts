import { join } from 'node:path'
import fc from 'fast-check'
import { Redis } from 'iovalkey'
import Database from 'libsql'
import { describe, expect, onTestFinished, test } from 'vitest'
import { scratch } from '../../test/support/gateway.ts'
import { change, storeSuite } from '../../test/support/store-suite.ts'
import { startValkey, VALKEY } from '../../test/support/valkey.ts'
import { openSqlite } from './sqlite.ts'
import { openValkey } from './valkey.ts'

const log = { info() {}, warn() {}, error() {} }
const sqlite = (path = join(scratch(), 'state.db')) => openSqlite({ path, maxBytes: 2 ** 26, clock: Date.now })
const valkey = async (url) => openValkey({ url: url ?? (await startValkey()).url, clock: Date.now, log })

describe('SQLite', () => storeSuite(sqlite))
describe.skipIf(!VALKEY)('Valkey', () => storeSuite(valkey))

test.for([
  ['SQLite', () => openSqlite({ path: join(scratch(), 'state.db'), maxBytes: 2 ** 16, clock: Date.now })],
  ['Valkey', VALKEY && (async () => valkey((await startValkey('--maxmemory', '3mb')).url))],
])('a full %s takes only essential changes', async ([, open], { skip }) => {
  const store = await (open ?? skip)()
  onTestFinished(() => store.close())
  const grow = (i, essential) =>
    store.commit(`run:${i}`, change({ set: new Map([['a', 'x'.repeat(50_000)]]), essential }))
  const fill = async () => {
    for (let i = 0; i < 200; i++) await grow(i, false)
  }
  expect(await store.whyFull()).toBeUndefined()
  await expect(fill()).rejects.toMatchObject({ code: 'store-unavailable', message: expect.stringContaining('is full') })
  expect(await grow('ended', true)).toBe(true)
  await expect(grow('new', false)).rejects.toMatchObject({ code: 'store-unavailable' })
  expect(await store.whyFull()).toMatch(/store.max_size|maxmemory/)
})

test('a SQLite file of a later schema is refused', async () => {
  const path = join(scratch(), 'state.db')
  await (await sqlite(path)).close()
  const db = new Database(path)
  expect(db.prepare('PRAGMA user_version').get().user_version).toBe(1)
  db.exec('PRAGMA user_version = 2')
  await expect(sqlite(path)).rejects.toThrow('has schema version 2')
})

test.skipIf(!VALKEY)('a Valkey of a later schema is refused', async () => {
  const { url } = await startValkey()
  await (await valkey(url)).close()
  const client = new Redis(url)
  expect(await client.incr('remit:schema')).toBe(2)
  client.disconnect()
  await expect(valkey(url)).rejects.toThrow('has schema version 2')
})

test('gateways that share a SQLite file each read what the other has just written', async () => {
  const path = join(scratch(), 'state.db')
  const stores = [await sqlite(path), await sqlite(path)]
  onTestFinished(() => Promise.all(stores.map((it) => it.close())))
  const [who, field] = [fc.constantFrom(...stores.keys()), fc.constantFrom('a', 'b', 'c')]
  const step = fc.record({ writer: who, reader: who, field, value: fc.option(fc.string(), { nil: undefined }) })
  const model = new Map()
  for (const [i, { writer, reader, field, value }] of fc.sample(step, { seed: 1, numRuns: 300 }).entries()) {
    // A read that is already waiting must not make a later one stale.
    const earlier = stores[reader].read('run:x', ['a'])
    await stores[writer].commit('run:x', change({ set: new Map([[field, value]]) }))
    model.set(field, value)
    const fields = ['a', 'b', 'c'].slice(i % 3)
    expect(await stores[reader].read('run:x', fields)).toEqual(fields.map((it) => model.get(it)))
    await earlier
  }
})

test('what SQLite has read before is not served once its space has expired', async () => {
  let now = 1000
  const store = await openSqlite({ path: join(scratch(), 'state.db'), maxBytes: 2 ** 26, clock: () => now })
  onTestFinished(() => store.close())
  await store.commit('run:x', change({ set: new Map([['a', '1']]), keepUntil: 2000 }))
  expect(await store.read('run:x', ['a', 'b'])).toEqual(['1', undefined])
  now = 2000
  expect(await store.read('run:x', ['a', 'b'])).toEqual([undefined, undefined])
  await store.commit('run:x', change({ set: new Map([['b', '2']]), keepUntil: 3000 }))
  expect(await store.read('run:x', ['a', 'b'])).toEqual([undefined, '2'])
})
