import { direct, remit } from './contenders.ts'
import { compare, type Load, type Plan, printTable, ratio } from './measure.ts'
import { memoryOf } from './processes.ts'
import { callBody, LIST_BODY, startRun } from './workload.ts'

const PROSE = 'The export drops its last row when the file ends without a line break. '

/** How a call's cost changes with the catalogue and the size of the body. */
export async function growth(plan: Plan): Promise<void> {
  const [few, many] = [await direct(100), await direct(5000)]
  const [small, large] = [await remit({ url: few.url }), await remit({ url: many.url })]
  const tokens = (await startRun(100)).workers.map((it) => it.token)

  const list = { tokens, body: LIST_BODY, expected: 'issue_read', connections: 2 }
  const sized = (bytes: number): Load => ({
    target: large,
    tokens,
    connections: 1,
    body: callBody({ body: PROSE.repeat(bytes / PROSE.length) }),
  })
  const pairs: [string, Load, string, Load][] = [
    ['a call, 100 tools', { target: small, tokens }, '5,000 tools', { target: large, tokens }],
    ['a list of 100 tools', { target: small, ...list }, '5,000 tools (50 times)', { target: large, ...list }],
    ['a body of 1 MB', sized(1e6), '8 MB (8 times)', sized(8e6)],
  ]
  const rows = []
  for (const [before, first, after, second] of pairs) {
    const [a, b] = await compare([first, second], plan)
    rows.push([before, a?.cpu, after, b?.cpu, ratio(b?.cpu, a?.cpu), memoryOf(second.target.pids, 'VmHWM')])
  }
  printTable('Growth', [['from', 'CPU, µs', 'to', 'CPU, µs', 'ratio', 'peak memory, MB'], ...rows])
  await Promise.all([few, many, small, large].map((it) => it.stop()))
}
