import { expect, test } from 'vitest'
import { actionInput, prepareChain, prepareData } from './stock-input.ts'

test('only the arguments that a grant names reach the stock module', () => {
  const grant = { access: 'read', args: [{ tools: ['github/*'], where: { '/repo': { one_of: ['cli'] } } }] }
  const value = { repo: 'cli', body: 'x'.repeat(1_000_000) }
  const tool = { server: 'github', name: 'issue_read', access: 'read' }
  const input = actionInput(
    { kind: 'tool', tool, arguments: { value, json: JSON.stringify(value) } },
    prepareChain([{ agent: 'main', exp: 1, grant }]),
    prepareData({ subagents: {} }),
    { now: 0, state: [], run: { ended: false, subagents: 0, narrowings: [] }, spent: {} },
  )
  expect(input.length).toBeLessThan(1000)
  expect(JSON.parse(input).arguments).toEqual({ '/repo': { values: ['cli'], paths: [], hosts: [] } })
})
