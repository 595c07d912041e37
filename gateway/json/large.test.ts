import fc from 'fast-check'
import { expect, test } from 'vitest'
import { readLarge, textIn } from './large.ts'
import { findStructureFault } from './structure.ts'
import { textAt } from './text.ts'
import { tryParse } from './value.ts'

const read = (text, limits = {}) =>
  readLarge(
    text,
    { maxDepth: 100, maxValues: 1e6, outerDepth: 4, maxOuterKeys: 20_000, unique: true, ...limits },
    async () => {},
  )
const padding = JSON.stringify('x'.repeat(9000))

test('it accepts exactly what JSON.parse does, and reads the same', async () => {
  const outcomes = { valid: 0, invalid: 0 }
  const edit = fc.tuple(fc.nat(), fc.nat(1), fc.constantFrom('', ...'"\\,:{}[]0-e. \n\u0001u'))
  const property = fc.asyncProperty(fc.json({ stringUnit: 'grapheme' }), edit, async (json, [at, drop, add]) => {
    const i = at % (json.length + 1)
    const inner = json.slice(0, i) + add + json.slice(i + drop)
    const text = `{"a":{"list":[${padding},${inner}],"__proto__":${inner}},"b":${inner}}`
    const expected = tryParse(text)
    const document = { text, ...(await read(text)) }
    outcomes[expected === undefined ? 'invalid' : 'valid']++
    expect(JSON.stringify(document.value)).toBe(JSON.stringify(expected))
    if (expected === undefined) return
    expect(document.fault).toEqual(findStructureFault(text, 100))
    for (const path of [['b'], ['a', 'list'], ['a', 'none']]) expect(textIn(document, path)).toBe(textAt(text, path))
  })
  await fc.assert(property, { seed: 1, numRuns: 500 })
  expect(Math.min(outcomes.valid, outcomes.invalid)).toBeGreaterThan(100)
})

test('a string of many megabytes is read in steps, and checked to its end', async () => {
  const long = 'é\\n\\u00e9 words'.repeat(200_000)
  expect((await read(`{"${long}":"${long}"}`)).value).toEqual(JSON.parse(`{"${long}":"${long}"}`))
  expect(await read(`["${long}\\x"]`)).toEqual({})
  expect(await read(`["${long}`)).toEqual({})
})

test('each bound is named', async () => {
  expect((await read('[[[]]]', { maxDepth: 2 })).fault.kind).toBe('too-deep')
  expect((await read('[1,2,3]', { maxValues: 3 })).fault.kind).toBe('too-many-values')
  const keys = JSON.stringify(Object.fromEntries(Array.from({ length: 20_001 }, (_, i) => [i, 0])))
  expect((await read(keys)).fault.kind).toBe('too-many-keys')
})
