import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ROOT } from '../../build/tools.ts'
import { StockPolicy } from '../../gateway/policy/stock.ts'
import { actionInput, prepareChain, prepareData } from '../../gateway/policy/stock-input.ts'
import { run } from '../support/cli.ts'
import { scratch } from '../support/gateway.ts'
import { tool } from '../support/tools.ts'
import { grant, limits, situation, step, unfold } from './arbitraries.ts'

const opa = tool('opa')
const STOCK = join(ROOT, 'policies-rego/stock')
const configs = fc.sample(limits, { seed: 4, numRuns: 12 })
const policies = configs.map((it) => new StockPolicy(it))
const anyPolicy = fc.nat(policies.length - 1).map((i) => policies[i])

function verdict(policy, given) {
  const { chain, facts } = unfold(given)
  return policy.evaluate(given.action, prepareChain(chain), facts)
}

test('adding a link never turns a denial by a grant into an allow', () => {
  const outcomes = { allowed: 0, denied: 0 }
  const property = fc.property(anyPolicy, situation, step, (policy, given, added) => {
    const before = verdict(policy, given)
    const after = verdict(policy, { ...given, steps: [...given.steps, added] })
    // A self_grant binds its agent alone, by design. Every other denial must survive, from the same source.
    const inherited = (it) => !it.source.endsWith('self_grant')
    const key = ({ rule, source }) => `${rule} ${source}`
    const consented = (it) => it.rule !== 'unstated-write'
    expect(after.deny.map(key)).toEqual(
      expect.arrayContaining(before.deny.filter(inherited).filter(consented).map(key)),
    )
    for (const list of ['deny', 'ask'])
      if (!before[list].every(consented)) expect(after[list].every(consented)).toBe(false)
    outcomes[before.deny.length > 0 ? 'denied' : 'allowed']++
  })
  fc.assert(property, { seed: 5, numRuns: 4000 })
  expect(Math.min(outcomes.allowed, outcomes.denied)).toBeGreaterThan(400)
})

test('a narrowing never allows more', () => {
  const property = fc.property(anyPolicy, situation, grant, (policy, given, added) => {
    const before = verdict(policy, given)
    const after = verdict(policy, { ...given, narrowings: [...given.narrowings, { id: 'n2', grant: added }] })
    expect(after.deny).toEqual(expect.arrayContaining(before.deny))
    expect(after.ask).toEqual(expect.arrayContaining(before.ask))
  })
  fc.assert(property, { seed: 6, numRuns: 1000 })
})

test('a list hides an item exactly when no arguments could get a call to it through', () => {
  const HIDING = ['access-exceeded', 'tool-not-granted', 'resource-not-granted', 'unstated-write']
  const property = fc.property(anyPolicy, situation, (policy, given) => {
    const { chain, facts } = unfold(given)
    const denied = verdict(policy, given).deny.map((it) => it.rule)
    const hidden = policy.hidden([given.action], prepareChain(chain), facts).map((it) => it.rule)
    expect(new Set(hidden)).toEqual(new Set(denied.filter((rule) => HIDING.includes(rule))))
  })
  fc.assert(property, { seed: 7, numRuns: 1500 })
})

test.skipIf(!opa)('WASM agrees with opa eval', async () => {
  const dir = scratch()
  const rules = new Set()
  const canonical = (entry) => JSON.stringify(Object.entries(entry).sort())
  const ordered = (it) =>
    Object.fromEntries(Object.entries(it).map(([name, list]) => [name, list.map(canonical).sort()]))
  for (const [seed, config] of configs.entries()) {
    const data = prepareData(config)
    const cases = fc.sample(situation, { seed, numRuns: 120 }).map((given) => {
      const { chain, facts } = unfold(given)
      return { json: actionInput(given.action, prepareChain(chain), data, facts), wasm: verdict(policies[seed], given) }
    })
    writeFileSync(join(dir, 'data.json'), data.json)
    const query = '[v | some c in input; v := data.remit.stock.verdict with input as c]'
    const args = [
      'eval',
      '--format',
      'raw',
      '--ignore',
      '*_test.rego',
      '-d',
      STOCK,
      '-d',
      'data.json',
      '--stdin-input',
      query,
    ]
    const expected = JSON.parse((await run(opa, args, { cwd: dir, input: `[${cases.map((it) => it.json)}]` })).stdout)
    expect(expected).toHaveLength(cases.length)
    for (const [i, { wasm, json }] of cases.entries()) {
      expect(ordered(wasm), `${data.json} ${json}`).toEqual(ordered(expected[i]))
      for (const { rule } of wasm.deny) rules.add(rule)
    }
  }
  expect(rules.size).toBeGreaterThanOrEqual(12)
})

test.skipIf(!opa)('the Rego tests pass', async () => {
  expect(await run(opa, ['test', '--fail-on-empty', STOCK])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('PASS'),
  })
})
