import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ByteBudget } from './memory.ts'

test('in any order of arrival every message gets through, and the bytes in flight stay bounded', async () => {
  const [LIMIT, LARGEST] = [20, 30]
  let waits = 0
  const message = fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.integer({ min: 1, max: LARGEST }))
  const property = fc.asyncProperty(
    fc.scheduler(),
    fc.array(message, { maxLength: 8, size: 'max' }),
    async (s, messages) => {
      const budget = new ByteBudget(LIMIT)
      const pass = async ([owner, size]) => {
        const hold = budget.hold(owner)
        for (let i = 0; i < size; i++) {
          const room = hold.add(1)
          waits += Number(room !== undefined)
          expect(budget.all.bytes).toBeLessThanOrEqual(2 * LIMIT + LARGEST + messages.length)
          await room
          if (i % 10 === 0) await s.schedule(Promise.resolve())
        }
        hold.finish()
        await s.schedule(Promise.resolve())
        hold.release()
      }
      await s.waitFor(Promise.all(messages.map(pass)))
      expect([budget.all.bytes, budget.owners.size, budget.waiting.size]).toEqual([0, 0, 0])
    },
  )
  await fc.assert(property, { seed: 1, numRuns: 100 })
  expect(waits).toBeGreaterThan(100)
})

test('one owner cannot keep another waiting with messages that it never finishes', () => {
  const budget = new ByteBudget(100)
  const stalled = Array.from({ length: 30 }, () => budget.hold('greedy'))
  for (const hold of stalled) for (let i = 0; i < 40 && !hold.add(1); i++);
  expect(budget.waiting.size).toBeGreaterThan(20)
  const other = budget.hold('other')
  for (let i = 0; i < 80; i++) expect(other.add(1)).toBeUndefined()
})
