import fc from 'fast-check'
import { expect, test } from 'vitest'
import { shorten } from './shorten.ts'

test('a value fits its budget, is unchanged unless a cut is named, and keeps its keys while they fit', () => {
  const outcomes = { cut: 0, whole: 0 }
  const member = fc.oneof(
    fc.jsonValue({ maxDepth: 3 }),
    fc.nat(900).map((n) => 'é"🙂'.repeat(n)),
  )
  const property = fc.property(fc.dictionary(fc.string(), member, { maxKeys: 4 }), (given) => {
    const { value, cut } = shorten(given, 2048, '')
    outcomes[cut.length > 0 ? 'cut' : 'whole']++
    expect(Buffer.byteLength(JSON.stringify(value))).toBeLessThanOrEqual(2048)
    expect(Object.keys(value)).toEqual(Object.keys(given))
    expect(JSON.stringify(value) === JSON.stringify(given)).toBe(cut.length === 0)
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
  expect(Math.min(outcomes.cut, outcomes.whole)).toBeGreaterThan(50)
})

test('keys go last, and are counted', () => {
  const { value, cut } = shorten(Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [`k${i}`, i])), 1024, '/a')
  expect([value.k0, value['[cut]'], cut]).toEqual([0, expect.stringMatching(/^\[cut: 49\d\d more keys\]$/), ['/a']])
})
