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
})
