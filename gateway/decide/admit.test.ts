import { expect, test, vi } from 'vitest'
import { openSnapshot } from '../../test/support/snapshot.ts'
import { describeTool } from '../upstream/tool-access.ts'

const main = (grant) => ({ agent: 'main', grant: { access: 'write', ...grant } })
const child = { agent: 'child', grant: { access: 'read' } }
const tool = (name, readOnlyHint = true) => ({
  kind: 'tool',
  method: 'tools/call',
  server: 'up',
  tool: describeTool('up', name, { readOnlyHint }),
  arguments: { value: { n: 1 }, json: '{"n":1}' },
})

async function setUp(settings) {
  const parts = await openSnapshot(settings)
  const ruleFor = async (principal, action = tool('read')) =>
    (await parts.now.admit(parts.callerOf(principal), action)).decision.reasons[0]?.rule ?? 'allow'
  return { ...parts, ruleFor }
}

test('a call is recorded when it is admitted, and its outcome when it is settled', async () => {
  const { now, records, principal, callerOf } = await setUp()
  const heard = []
  now.events.on('decided', ({ caller }) => heard.push(caller.runId)).on('settled', ({ server }) => heard.push(server))
  const caller = callerOf(principal([main({ access: 'read' })]))
  const call = await now.admit(caller, tool('read'))
  expect(records).toMatchObject([{ decision_id: call.decision.id, input: { server: 'up', arguments: { n: 1 } } }])
  expect(call.visible([tool('read'), tool('write', false)])).toEqual([true, false])
  call.settle({ outcome: 'ok' })
  expect(records[1]).toMatchObject({ outcome_of: call.decision.id, outcome: 'ok' })
  expect(heard).toEqual([caller.runId, 'up'])

  const refused = await now.admit(caller, tool('write', false))
  expect([refused.allowed, refused.visible([tool('read')])]).toEqual([false, [false]])
})

test('a call whose record cannot be written is refused, and takes no budget', async () => {
  const { disk, principal, ruleFor } = await setUp()
  const root = principal([main({ max_calls: 1 })])
  disk.full = true
  expect(await ruleFor(root)).toBe('log-unavailable')
  disk.full = false
  expect([await ruleFor(root), await ruleFor(root)]).toEqual(['allow', 'budget-spent'])
})

test('a call that waits for the worker is refused if its run is ended or narrowed meanwhile, but not for its own label', async () => {
  const flows = [{ after: ['private'], tools: ['up/*'], action: 'block' }]
  const { now, principal, callerOf, ruleFor } = await setUp({ flows })
  const value = { names: Array.from({ length: 10_000 }, (_, i) => `name${i}`) }
  const large = { ...tool('read'), arguments: { value, json: JSON.stringify(value) } }
  const args = [{ tools: ['*'], where: { '/names': { glob: 'name*' } } }]
  const meanwhile = async (run, change, action = large) => {
    const root = principal([main({ args })], run)
    expect(await ruleFor(root, large)).toBe('allow')
    const serve = now.policies.serveStock.bind(now.policies)
    // The change lands after the call has been judged, and before its verdict is back.
    vi.spyOn(now.policies, 'serveStock').mockImplementationOnce(async (...asked) => {
      const verdict = await serve(...asked)
      await change(callerOf(root).runId)
      return verdict
    })
    return ruleFor(root, action)
  }
  const narrowTo = (glob) => (id) =>
    now.runs.narrow(id, { args: [{ tools: ['*'], where: { '/names': { glob } } }] }, 'admin')
  expect(await meanwhile('ended', (id) => now.runs.endRun(id))).toBe('revoked')
  expect(await meanwhile('narrowed', narrowTo('name1*'))).toBe('argument-not-granted')
  expect(await meanwhile('still-within', narrowTo('n*'))).toBe('allow')
  expect(await meanwhile('labelled', () => {}, { ...large, brings: ['private'] })).toBe('allow')
  expect(await ruleFor(principal([main({ args })], 'labelled'), large)).toBe('flow-not-allowed')
})

test('each possible parent is charged, and the ancestor that they share only once', async () => {
  const { principal, ruleFor } = await setUp({ agents: { '*': {}, thrifty: { grant: { max_calls: 2 } } } })
  const root = main({ max_calls: 4 })
  const under = (type) => principal([root, { agent: type, type }, child])
  const either = { ...under('lavish'), rivals: [under('thrifty')] }
  const rules = await Promise.all([1, 2, 3, 4, 5].map(() => ruleFor(either)))
  expect(rules.toSorted()).toEqual(['allow', 'allow', 'budget-spent', 'budget-spent', 'budget-spent'])
  const alone = principal([root])
  expect([await ruleFor(alone), await ruleFor(alone), await ruleFor(alone)]).toEqual(['allow', 'allow', 'budget-spent'])
})

test('a possible caller in another run is charged too, and gets it back if the call is refused', async () => {
  const { principal, ruleFor } = await setUp()
  const either = {
    ...principal([main({ deny_tools: ['up/banned'] })]),
    rivals: [principal([main({ max_calls: 1 })], 'other')],
  }
  expect(await ruleFor(either, tool('banned'))).toBe('tool-not-granted')
  expect([await ruleFor(either), await ruleFor(either)]).toEqual(['allow', 'budget-spent'])
})
