import { valueAt } from '../../json/value.ts'
import type { OperatorPolicy } from '../operator-policy.ts'
import { BoundedEngine } from './bounded-engine.ts'
import { BUILD_HINT, type Contents } from './bundle/contents.ts'
import { refuse } from './refusal.ts'
import type { Bounds } from './settings.ts'
import { resultVerdictOf, verdictOf } from './verdict.ts'

/** Plain `opa build` gives the packages alone. Remit's own build adds entrypoints that compute only what is asked. */
export const ENTRYPOINTS = {
  package: 'remit/policy',
  verdict: 'remit/entry/verdict',
  hidden: 'remit/entry/hidden',
  resultPackage: 'remit/result',
  result: 'remit/entry/result',
}

// Setting a time limit costs more than an evaluation does, so this many items of a list share one.
const LIST_BATCH = 250

/** `placeOf` says where a built-in is called, when the sources are at hand. */
export async function loadPolicy(
  contents: Contents,
  bounds: Bounds,
  placeOf: (builtin: string) => string = () => '',
): Promise<OperatorPolicy> {
  const engine = await BoundedEngine.load(contents, bounds)
  const missing = engine.missingBuiltins.sort().map((name) => `${placeOf(name)}the built-in ${name} is not available`)
  if (missing.length > 0) {
    refuse(`It calls what the gateway cannot run; docs/policies.md lists the built-ins.\n${missing.join('\n')}`)
  }
  const { entrypoints } = engine
  const wrapped = entrypoints.includes(ENTRYPOINTS.verdict)
  if (!wrapped && !entrypoints.includes(ENTRYPOINTS.package)) {
    refuse(`Its entrypoints are ${entrypoints.join(', ')}, and not ${ENTRYPOINTS.package}. ${BUILD_HINT}`)
  }

  const evaluate = (entrypoint: string, inputs: string[]): unknown[] =>
    engine.evaluate(wrapped ? entrypoint : ENTRYPOINTS.package, inputs)
  const ruleOf = (result: unknown, name: string): unknown => {
    const value = valueAt(result, name)
    return wrapped && Array.isArray(value) ? value[0] : value
  }
  // A module that has a rule holds its name, so one without the word has no such rule.
  const hides = wrapped ? entrypoints.includes(ENTRYPOINTS.hidden) : Buffer.from(contents.wasm).includes('hidden')

  const resultEntrypoint = wrapped ? ENTRYPOINTS.result : ENTRYPOINTS.resultPackage
  const judgeResult: OperatorPolicy['judgeResult'] = (input) => {
    const [result] = engine.evaluate(resultEntrypoint, [input])
    return resultVerdictOf((name) => ruleOf(result, name))
  }

  return {
    judgeResult: entrypoints.includes(resultEntrypoint) ? judgeResult : undefined,
    revision: contents.revision,
    hides,
    // A module holds each of its strings between two NULs.
    readsCalls: Buffer.from(contents.wasm).includes('\0calls\0'),
    evaluate(input) {
      const [result] = evaluate(ENTRYPOINTS.verdict, [input])
      return verdictOf((name) => ruleOf(result, name))
    },
    hidden(inputs) {
      const all = [...inputs]
      if (!hides) return all.map(() => false)
      const results: unknown[] = []
      for (let at = 0; at < all.length; at += LIST_BATCH) {
        results.push(...evaluate(ENTRYPOINTS.hidden, all.slice(at, at + LIST_BATCH)))
      }
      return results.map((result) => ruleOf(result, 'hidden')).map((value) => value !== undefined && value !== false)
    },
  }
}
