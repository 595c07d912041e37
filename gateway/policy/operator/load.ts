import { valueAt } from '../../json/value.ts'
import { turn } from '../../model/offload.ts'
import type { OperatorPolicy } from '../operator-policy.ts'
import { BoundedEngine } from './bounded-engine.ts'
import { BUILD_HINT, type Contents } from './bundle/contents.ts'
import { Lanes } from './lanes.ts'
import { refuse } from './refusal.ts'
import type { Bounds } from './settings.ts'
import { respellerFor } from './uri-spelling.ts'
import { resultVerdictOf, verdictOf } from './verdict.ts'

/** Plain `opa build` gives the packages alone. Remit's own build adds entrypoints that compute only what is asked. */
export const ENTRYPOINTS = {
  package: 'remit/policy',
  verdict: 'remit/entry/verdict',
  hidden: 'remit/entry/hidden',
  resultPackage: 'remit/result',
  result: 'remit/entry/result',
}

// This many items of a list share one time limit.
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

  const [verdictEntrypoint, hiddenEntrypoint] = wrapped
    ? [ENTRYPOINTS.verdict, ENTRYPOINTS.hidden]
    : [ENTRYPOINTS.package, ENTRYPOINTS.package]
  const ruleOf = (result: unknown, name: string): unknown => {
    const value = valueAt(result, name)
    return wrapped && Array.isArray(value) ? value[0] : value
  }
  // A module that has a rule holds its name, so one without the word has no such rule.
  const hides = wrapped ? entrypoints.includes(ENTRYPOINTS.hidden) : Buffer.from(contents.wasm).includes('hidden')

  const resultEntrypoint = wrapped ? ENTRYPOINTS.result : ENTRYPOINTS.resultPackage
  const judgesResults = entrypoints.includes(resultEntrypoint)
  const toVerdict = ([result]: unknown[]) => verdictOf((name) => ruleOf(result, name))
  const toResultVerdict = ([result]: unknown[]) => resultVerdictOf((name) => ruleOf(result, name))
  const isHidden = (result: unknown): boolean =>
    ruleOf(result, 'hidden') !== undefined && ruleOf(result, 'hidden') !== false
  const respell = respellerFor(contents) ?? ((input: string) => input)
  const lanes = new Lanes(engine)
  const inTurn = <T>(agent: string, entrypoint: string, input: string, read: (results: unknown[]) => T) => {
    const results = lanes.evaluate(agent, entrypoint, [respell(input)])
    return results instanceof Promise ? results.then(read) : read(results)
  }

  return {
    revision: contents.revision,
    hides,
    readsCalls: namesCalls(contents),
    evaluate: (input) => toVerdict(engine.evaluate(verdictEntrypoint, [respell(input)])),
    judgeResult: judgesResults
      ? (input) => toResultVerdict(engine.evaluate(resultEntrypoint, [respell(input)]))
      : undefined,
    hidden(inputs) {
      const all = [...inputs]
      if (!hides) return all.map(() => false)
      return batches(all.map(respell)).flatMap((batch) => engine.evaluate(hiddenEntrypoint, batch).map(isHidden))
    },
    serving: {
      evaluate: (agent, input) => inTurn(agent, verdictEntrypoint, input, toVerdict),
      judgeResult: judgesResults
        ? (agent, input) => inTurn(agent, resultEntrypoint, input, toResultVerdict)
        : undefined,
      async hidden(agent, inputs) {
        const hidden: boolean[] = []
        for (const batch of batches(inputs.map(respell))) {
          if (hidden.length > 0) await turn()
          hidden.push(...(await lanes.evaluate(agent, hiddenEntrypoint, batch)).map(isHidden))
        }
        return hidden
      },
    },
  }
}

/** Whether a string of the module, which stands between two NULs, or of its data is `calls` or a path through it. */
function namesCalls({ wasm, data }: Contents): boolean {
  return /[\0"](?:[$./]|input[./])?calls[\0"./[]/.test(Buffer.from(wasm).toString('latin1') + data)
}

function batches(inputs: string[]): string[][] {
  return Array.from({ length: Math.ceil(inputs.length / LIST_BATCH) }, (_, i) =>
    inputs.slice(i * LIST_BATCH, (i + 1) * LIST_BATCH),
  )
}
