import { describe, expect, test } from 'vitest'
import { opa, openFolder, rego } from './support.ts'

const RESULT = `package remit.result

deny contains "No drafts." if input.result.draft

label contains input.result.label
`

describe.skipIf(!opa)('an operator policy', () => {
  test('may judge results alone, and a label that is none is a failure', async () => {
    const { source, verdict } = await openFolder({ 'result.rego': RESULT })
    const judge = (result) => source.current().judgeResult(JSON.stringify({ result }))
    expect(verdict().deny).toEqual([])
    expect(judge({ label: 'private' })).toEqual({ deny: [], labels: ['private'] })
    expect(judge({ draft: true }).deny).toEqual([{ rule: 'sensitive-result', message: 'No drafts.', source: 'policy' }])
    expect(() => judge({ label: 'two words' })).toThrow('expected a label')
    expect(source.current().readsCalls).toBe(false)
  })

  test('is asked about results only if it has the package, and has calls counted only if it reads them', async () => {
    const { source } = await openFolder({ 'policy.rego': rego('deny contains "No." if input.calls["a/b"] > 1') })
    expect(source.current()).toMatchObject({ judgeResult: undefined, readsCalls: true })
  })

  test.each([
    ['object.get(input, data.path, 0) > 1', { path: ['calls', 'a/b'] }, true],
    ['object.get(input, split("calls.a/b", "."), 0) > 1', {}, true],
    ['object.get(input, ["arguments", "n"], 0) > data.most', { most: 1, note: 'Too many calls.' }, false],
  ])('has calls counted if its data or a path names them: %s', async (condition, data, counted) => {
    const files = { 'policy.rego': rego(`deny contains "No." if ${condition}`), 'data.json': JSON.stringify(data) }
    expect((await openFolder(files)).source.current().readsCalls).toBe(counted)
  })
})
