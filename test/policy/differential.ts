import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { BoundedEngine } from '../../gateway/policy/operator/bounded-engine.ts'
import { unpack } from '../../gateway/policy/operator/bundle/archive.ts'
import { contentsOf } from '../../gateway/policy/operator/bundle/contents.ts'
import { compareTerms, parseTerm } from '../../gateway/policy/operator/term.ts'
import { bounds, folder, runOpa } from './support.ts'

// Operands arrive as input, as an agent's do. JSON has no sets, so {"set": […]} stands for one.
// OPA caches a function's result for equal operands, such as 2 and 2.0, so each call is given its place too.
const PRELUDE = `package p
operand(x, _) := {m | some m in x.set} if { is_array(x.set) } else := x
operands(row, place) := [operand(x, [place, i]) | some i, x in row]
`

/**
 * Evaluates each Rego expression over `a`, for each of its rows of operands (JSON texts), with `opa eval` and in a
 * bundle from plain `opa build`. A row is `refused` if the gateway fails it as not supported.
 */
export async function compare(cases, data = {}) {
  const rules = cases.map(
    ({ expression }, i) => `f${i}(a, _) := sprintf("%v", [[r | r := ${expression}]])
one${i} := f${i}(operands(input, 0), 0)
all["${i}"] := [f${i}(operands(row, [${i}, at]), at) | some at, row in input[${i}]]`,
  )
  const inputs = cases.map(({ rows }) => rows.map((row) => `[${row}]`))
  const dir = folder({
    'src/p.rego': PRELUDE + rules.join('\n'),
    'src/data.json': JSON.stringify(data),
    'input.json': `[${inputs.map((rows) => `[${rows}]`)}]`,
  })
  const expected = JSON.parse(runOpa(dir, 'eval', '-d', 'src', '-i', 'input.json', '-f', 'raw', 'data.p.all'))
  runOpa(dir, 'build', '-t', 'wasm', ...cases.flatMap((_, i) => ['-e', `p/one${i}`]), '-b', 'src')
  const engine = await BoundedEngine.load(contentsOf(await unpack(readFileSync(join(dir, 'bundle.tar.gz')))), bounds)

  const report = { differences: [], compared: 0, refused: 0 }
  for (const [i, { expression }] of cases.entries()) {
    for (const [at, input] of inputs[i].entries()) {
      const want = expected[i][at]
      let got
      try {
        ;[got] = engine.evaluate(`p/one${i}`, [input])
      } catch (error) {
        got = error.message
      }
      report.compared++
      if (got?.endsWith('is not supported')) report.refused++
      else if (!same(want, got)) report.differences.push(`${expression} of ${input}: opa ${want}, gateway ${got}`)
    }
  }
  return report
}

/** One number has many spellings, and `to_number("+1")` prints as `+1` in OPA. */
function same(want, got) {
  if (want === got) return true
  return /^\[[\d.e+_-]+\]$/i.test(want) && /^\[[\d.e+-]+\]$/i.test(got)
    ? compareTerms(parseTerm(want.replaceAll('_', '')), parseTerm(got)) === 0
    : false
}
