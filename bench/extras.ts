import { direct, remit } from './contenders.ts'
import { compare, type Load, type Plan, printTable, ratio } from './measure.ts'
import { policyOf, startRun } from './workload.ts'

const RULE = `deny contains "Push to a branch instead." if {
	input.tool.name == "push_files"
	input.arguments.branch == "main"
}`

/** What the features that the main benchmark leaves off add to a call. */
export async function extras(plan: Plan): Promise<void> {
  const upstream = await direct()
  const cases: [name: string, settings: object, max_calls?: number][] = [
    ['as above', {}],
    ["with an operator's policy of one rule", { policy: policyOf(RULE) }],
    ['under a budget, which writes to SQLite', {}, 1e9],
    ["without the console's history", { history: { enabled: false } }],
  ]
  const loads: Load[] = []
  for (const [, settings, max_calls] of cases) {
    const tokens = (await startRun(1, { max_calls })).workers.map((it) => it.token)
    loads.push({ target: await remit({ url: upstream.url }, settings), tokens })
  }
  const samples = await compare(loads, plan)
  const rows = cases.map(([name], i) => [name, samples[i]?.cpu, ratio(samples[i]?.cpu, samples[0]?.cpu)])
  printTable('Extras', [['a call', 'CPU, µs', 'ratio'], ...rows])
  await Promise.all([upstream, ...loads.map((it) => it.target)].map((it) => it.stop()))
}
