import { describe, expect, test } from 'vitest'
import { call, withMock } from '../mcp/support.ts'
import { folder, opa, rego } from '../policy/support.ts'
import { decisionOf } from '../support/mcp.ts'

const text = { type: 'string' }
const properties = { branch: text, cursor: text, count: { type: 'integer' }, env: { additionalProperties: true } }
const tools = [{ name: 'list', inputSchema: { type: 'object', properties }, annotations: { readOnlyHint: true } }]
const env = { no_proxy: 'a', NO_PROXY: 'a' }

async function calling(options) {
  const { send, mock } = await withMock({ tools, ...options })
  const reasonFor = async (args) => decisionOf((await send(call(1, 'list', args))).message)?.reasons[0]
  return { reasonFor, arrived: () => mock.got().map(({ message }) => message.params.arguments) }
}

describe.skipIf(!opa)("under the operator's Rego", () => {
  const rules = `
deny contains {"rule": "not-main", "message": "No."} if object.get(input.arguments, "branch", "main") == "main"

deny contains {"rule": "no-null", "message": "No."} if input.arguments.count == null`
  const settings = () => ({ policy: { dir: folder({ 'policy.rego': rego(rules) }), opa, timeout: '10s' } })

  test('null passes for an optional argument, and a rule about either form still binds', async () => {
    const { reasonFor, arrived } = await calling({ settings: settings() })
    const valid = { branch: 'dev', cursor: null, env }
    expect(await reasonFor(valid)).toBeUndefined()
    expect((await reasonFor({ branch: null })).rule).toBe('not-main')
    expect((await reasonFor({ branch: 'dev', count: null })).rule).toBe('no-null')
    for (const misread of [{ branch: ['main'] }, { branch: 'dev', Branch: 'main' }])
      expect((await reasonFor(misread)).message).toContain('upstreams.mock.check_arguments')
    expect(arrived()).toEqual([valid])
  })

  test('check_arguments: false refuses nothing', async () => {
    const { reasonFor } = await calling({ settings: settings(), upstream: { check_arguments: false } })
    expect(await reasonFor({ branch: 'dev', count: '5', env, ...env })).toBeUndefined()
  })
})

test("a grant's condition needs no help: it fails on another type or spelling, and takes null for absent", async () => {
  const where = { '/branch': { one_of: ['dev'] }, '/cursor': { glob: 'a*', optional: true } }
  const { reasonFor, arrived } = await calling({ grant: { access: 'read', args: [{ tools: ['mock/*'], where }] } })
  const valid = [
    { branch: 'dev', cursor: null },
    { branch: 'dev', count: '5' },
  ]
  for (const args of valid) expect(await reasonFor(args)).toBeUndefined()
  for (const args of [
    { branch: null },
    { branch: { a: 'dev' } },
    { branch: 'dev', Branch: 'main' },
    { branch: 'dev', Cursor: 'b' },
  ])
    expect((await reasonFor(args)).rule).toBe('argument-not-granted')
  expect(arrived()).toEqual(valid)
})
