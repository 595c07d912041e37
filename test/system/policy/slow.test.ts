import { describe, expect, test } from 'vitest'
import { folder, opa, rego } from '../../policy/support.ts'
import { starter, times } from '../../runs/support.ts'
import { decisionOf, post, tryTool } from '../../support/mcp.ts'

const start = (rules, timeout = '10s') =>
  starter()({ policy: { dir: folder({ 'policy.rego': rego(rules) }), opa, timeout } })

const SLOW = `deny contains {"rule": "found", "message": "Found."} if {
  r := numbers.range(1, input.arguments.size)
  count([1 | some a in r; some b in r; some c in r; a == b; b == c; c == input.arguments.find]) > 0
}`

describe.skipIf(!opa)('a slow policy', () => {
  test('decides rightly, while quick calls pass it and agents take turns', async () => {
    const { gateway, mock } = await start(SLOW)
    const run = await gateway.startRun()
    const [heavy, other] = [await run.delegate(), await run.delegate()]
    const order = []
    const call = async (name, agent, args) => order.push(`${name} ${await tryTool(gateway, agent, 'read', args)}`)
    const many = times(8, () => call('heavy', heavy, { size: 130, find: 1 }))
    await expect.poll(() => order.length, { timeout: 30_000, interval: 5 }).toBeGreaterThan(0)
    await Promise.all([call('quick', other, {}), call('other', other, { size: 130, find: 0 }), many])
    expect(order.filter((it) => it === 'heavy found')).toHaveLength(8)
    expect(order.indexOf('quick allow')).toBeLessThan(order.indexOf('other allow'))
    expect(order.at(-1)).toBe('heavy found')
    expect(mock.got()).toHaveLength(2)
  })

  test('is stopped at its timeout, and a call that waited for it is still bound by a later narrowing', async () => {
    const { gateway, mock } = await start(SLOW, '1s')
    const run = await gateway.startRun()
    const endless = tryTool(gateway, run, 'read', { size: 3000, find: 0 })
    const waiting = tryTool(gateway, run, 'write', { size: 80, find: 0 })
    await tryTool(gateway, run, 'read')
    await run.narrow({ access: 'read' })
    expect([await endless, await waiting]).toEqual(['policy-error', 'access-exceeded'])
    expect(mock.got()).toHaveLength(1)
  })
})

test.skipIf(!opa).each(['file:///privé/', 'file:///priv%C3%A9/'])('a rule on %s binds both names', async (prefix) => {
  const { gateway, mock } = await start(`deny contains "No." if startswith(input.resource.uri, "${prefix}")`)
  const run = await gateway.startRun()
  const read = async (uri) =>
    decisionOf((await post(gateway, 'mock', run, { id: 1, method: 'resources/read', params: { uri } })).message)
      ?.outcome
  for (const uri of ['file:///privé/a', 'file:///priv%c3%a9/a', 'file:///prive\u0301/a'])
    expect(await read(uri), uri).toBe('deny')
  expect(mock.got('resources/read')).toEqual([])
  expect(await read('file:///prive/a')).toBeUndefined()
})
