// What every store must do. `open` gives a store that no other test of this suite has written the same spaces to.
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { RunDirectory } from '../../gateway/runs/directory.ts'
import { runId } from '../../gateway/runs/records.ts'

export const change = (parts) => ({
  expect: new Map(),
  set: new Map(),
  add: [],
  keepUntil: Date.now() + 600_000,
  ...parts,
})

/** Writes a run as its first call does, and returns its id. */
export async function putRun(store, about, parts) {
  const id = runId({ issuer: 'i', ...about })
  const set = new Map([
    ['about', JSON.stringify({ issuer: 'i', ...about })],
    ['run', '{"narrowings":[],"exp":9000000000}'],
  ])
  await store.commit(`run:${id}`, change({ expect: new Map([['run', undefined]]), set, ...parts }))
  return id
}

export function storeSuite(open) {
  const start = async () => {
    const store = await open()
    onTestFinished(() => store.close())
    return store
  }

  test('behaves as a map that changes whole or not at all', async () => {
    const store = await start()
    const field = fc.constantFrom('a', 'b', 'agent:["é \\u0000"]', '__proto__', '1')
    const value = fc.option(fc.constantFrom('', '0', '007', '1e3', '{"x":"🙂\\n"}', 'null'), { nil: undefined })
    const entries = fc.array(fc.tuple(field, value), { maxLength: 2 }).map((it) => new Map(it))
    const add = fc.array(
      fc.record({ field: fc.constant('n'), by: fc.constantFrom(1, -1), max: fc.constantFrom(undefined, 0, 2) }),
      { maxLength: 1 },
    )
    let spaces = 0
    const property = fc.asyncProperty(fc.array(fc.record({ expect: entries, set: entries, add })), async (changes) => {
      const [space, model] = [`map:${spaces++}`, new Map()]
      for (const it of changes) {
        const sum = ({ by }) => Number(model.get('n') ?? 0) + by
        const holds =
          [...it.expect].every(([key, old]) => model.get(key) === old) &&
          it.add.every((n) => sum(n) <= (n.max ?? Infinity))
        expect(await store.commit(space, change(it))).toBe(holds)
        for (const [key, next] of holds ? [...it.set, ...it.add.map((n) => ['n', String(sum(n))])] : [])
          model.set(key, next)
        expect(await store.read(space, ['none', ...model.keys()])).toEqual([undefined, ...model.values()])
      }
    })
    await fc.assert(property, { seed: 1, numRuns: 60 })
  })

  test('keeps a space until the latest time that it was given, then drops it whole', async () => {
    const store = await start()
    const set = new Map([['a', '1']])
    await store.commit('kept:long', change({ set }))
    for (const space of ['kept:long', 'kept:short'])
      await store.commit(space, change({ set, keepUntil: Date.now() + 20 }))
    await store.commit('approval:x', change({ set }))
    expect(await store.spaces('approval:')).toEqual(['approval:x'])
    await expect.poll(() => store.spaces('kept:'), { timeout: 10_000 }).toEqual(['kept:long'])
    await store.commit('kept:short', change({ set: new Map([['b', '2']]) }))
    expect([await store.readAll('kept:long'), await store.readAll('kept:short')]).toEqual([set, new Map([['b', '2']])])
  })

  test('pages and finds runs, as a scan of them all would', async () => {
    const store = await start()
    const names = ['nightly', 'night', 'é "a" \u0000 \ud800', '17', '{a}*']
    const runs = Array.from({ length: 25 }, (_, i) => ({
      run: names[i % 5] + (i < 10 ? '' : i),
      user: `u${i % 2}`,
      startedAt: 1000 + (i >> 2),
    }))
    const ids = []
    for (const run of runs) ids.push(await putRun(store, run))
    // A first call that lost the race must not list its run twice.
    await putRun(store, { ...runs[0], startedAt: 5000 })
    await putRun(store, { run: 'gone', user: 'u0', startedAt: 1 }, { keepUntil: Date.now() + 1 })
    const newest = ids
      .map((id, i) => ({ id, ...runs[i] }))
      .sort((a, b) => b.startedAt - a.startedAt || (a.id < b.id ? 1 : -1))
    const { read, readAll, commit, spaces, close } = store
    const plain = Object.fromEntries([read, readAll, commit, spaces, close].map((it) => [it.name, it.bind(store)]))
    for (const directory of [store, plain].map((it) => new RunDirectory(it, {}, Date.now))) {
      await expect.poll(() => directory.named('gone')).toEqual([])
      for (const user of [undefined, 'u1']) {
        const listed = []
        let after
        do {
          const page = await directory.list({ limit: 3, after, user })
          expect(page.runs.length).toBeLessThan(4)
          listed.push(...page.runs.map(({ id }) => id))
          after = page.next
        } while (after)
        expect(listed).toEqual(newest.filter((it) => !user || it.user === user).map(({ id }) => id))
      }
      for (const [i, { run, user }] of runs.entries()) {
        expect(await directory.named(run, user)).toMatchObject([{ id: ids[i] }])
        expect(await directory.find(i < 10 ? ids[i].slice(0, 8) : run)).toMatchObject({ id: ids[i] })
      }
      await expect(directory.find('nightly')).rejects.toMatchObject({ code: 'conflict' })
      await expect(directory.find('nigh')).rejects.toMatchObject({ code: 'not-found' })
    }
  })
}
