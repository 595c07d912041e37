// Every built-in that a policy may call must answer as `opa eval` does, or fail the evaluation and so deny.
import { describe, expect, test } from 'vitest'
import { compare } from './differential.ts'
import { callsFor, LANGUAGE } from './differential-cases.ts'
import { opa } from './support.ts'

// For a longer search: REMIT_SEED=2 REMIT_SAMPLES=3000 npx vitest run test/policy/differential.test.ts
const seed = Number(process.env.REMIT_SEED ?? 1)
const samples = Number(process.env.REMIT_SAMPLES ?? 60)

describe.skipIf(!opa)('against `opa eval`', () => {
  test('every accepted built-in agrees, on awkward strings and numbers', async () => {
    const { differences, compared, refused } = await compare(callsFor(seed, samples))
    expect(differences).toEqual([])
    expect(refused / compared).toBeLessThan(0.01)
  })

  test('deny rules that the WASM runtime alone would miss fire', async () => {
    const cases = [
      ['glob.match("*DROP TABLE*", null, a[0])', 'DROP TABLE t;\n'],
      ['glob.match("app/(admin)/**", ["/"], a[0])', 'app/(admin)/page.tsx'],
      ['glob.match("src/**/*.{ts,js}", ["/"], a[0])', 'src/é/$id.ts'],
      ['glob.match("src/**/x", ["/"], a[0])', 'src/x'],
      ['net.cidr_contains("10.0.0.0/8", a[0])', '::ffff:10.0.0.1'],
      ['regex.match("(?<n>a)", a[0])', 'a'],
      ['concat("", {"c", a[0], "a"})', 'b'],
      ['to_number(a[0]) == 1', '+1'],
    ].map(([expression, operand]) => ({ expression, rows: [[JSON.stringify(operand)]] }))
    expect(await compare(cases)).toMatchObject({ differences: [], refused: 0 })
  })

  test('references into data, and the order of loops, agree', async () => {
    expect(await compare(LANGUAGE.cases, LANGUAGE.data)).toMatchObject({ differences: [], refused: 0 })
  })
})
