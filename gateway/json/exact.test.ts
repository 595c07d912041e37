import fc from 'fast-check'
import { expect, test } from 'vitest'
import { exactValue, parseExact, stringifyExact } from './exact.ts'

const number = fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,24})?([eE][+-]?\d{1,3})?$/)
const string = fc.string({ unit: fc.constantFrom(...'"\\:,[1.0e-$') }).map((it) => JSON.stringify(it))
const { text } = fc.letrec((tie) => ({
  text: fc.oneof(
    { maxDepth: 3 },
    number,
    string,
    fc.constantFrom('null', 'true', '-0', '1e999', '1.0', '0.0000001', '9007199254740993'),
    fc.array(tie('text'), { maxLength: 4 }).map((all) => `[${all}]`),
    fc
      .array(tie('text'), { maxLength: 3 })
      .map((all) => `{${all.map((it, i) => `"${['a', '__proto__', 'toJSON'][i]}":${it}`)}}`),
  ),
}))

test('any document is printed with the digits that it was read with', () => {
  const property = fc.property(text, (json) => {
    expect(stringifyExact(parseExact(json))).toBe(json)
    expect(stringifyExact(parseExact(stringifyExact(parseExact(json), 2)))).toBe(json)
  })
  fc.assert(property, { seed: 7, numRuns: 500 })
})

test('ordinary arguments are not parsed again', () => {
  const json = '{"n":12,"price":1.5,"note":"a: 1.0"}'
  const value = JSON.parse(json)
  expect(exactValue({ value, json })).toBe(value)
})

test('a printer that knows nothing of exact numbers does not round them', () => {
  expect(JSON.stringify(parseExact('[1e999]'))).toBe('["1e999"]')
})
