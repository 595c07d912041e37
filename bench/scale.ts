import { request } from 'undici'
import { type Contender, direct, remit } from './contenders.ts'
import { compare, type Plan, printTable, ratio, warmUp } from './measure.ts'
import { memoryOf } from './processes.ts'
import { ANSWER, callBody, HEADERS, startRun } from './workload.ts'

const AGENTS_PER_RUN = 100
const AT_ONCE = 20

/** What a call costs, and what the gateway holds, when it has very many live agents. */
export async function scale(plan: Plan, agents: number): Promise<void> {
  const upstream = await direct()
  const [quiet, crowded] = [await remit({ url: upstream.url }), await remit({ url: upstream.url })]
  const few = await admit(quiet, AGENTS_PER_RUN)
  const crowd = await admit(crowded, agents)
  const cases = [
    { name: `${few.length} live agents`, target: quiet, tokens: few },
    { name: `${crowd.length} live agents, 100 calling`, target: crowded, tokens: crowd.slice(0, 100) },
    { name: `${crowd.length} live agents, 10,000 calling`, target: crowded, tokens: crowd.slice(0, 10_000) },
    { name: `${crowd.length} live agents, all calling`, target: crowded, tokens: crowd },
  ]
  await warmUp(cases.slice(0, 2))
  const samples = await compare(cases, plan)
  const rows = cases.map(({ name, target }, i) => [
    name,
    samples[i]?.cpu,
    ratio(samples[i]?.cpu, samples[0]?.cpu),
    memoryOf(target.pids, 'VmHWM'),
  ])
  printTable('Scale', [['a call', 'CPU, µs', 'ratio', 'peak memory, MB'], ...rows])
  await Promise.all([upstream, quiet, crowded].map((it) => it.stop()))
}

/** Each agent makes its first call here, since that one also writes to the store. Returns their tokens. */
async function admit(gateway: Contender, agents: number): Promise<string[]> {
  const tokens: string[] = []
  while (tokens.length < agents) {
    const run = (await startRun(AGENTS_PER_RUN)).workers.map((it) => it.token)
    for (let i = 0; i < run.length; i += AT_ONCE) {
      const answers = await Promise.all(run.slice(i, i + AT_ONCE).map((it) => firstCall(gateway, it)))
      const refusal = answers.find((it) => !it.includes(ANSWER))
      if (refusal) throw new Error(`An agent was not admitted: ${refusal}`)
    }
    tokens.push(...run)
    if (tokens.length % 10_000 === 0)
      console.log(`${tokens.length} agents: ${Math.round(memoryOf(gateway.pids, 'VmRSS'))} MB`)
  }
  return tokens
}

/** This does not use fetch, which would take more of the machine than the gateway does. */
async function firstCall({ url }: Contender, token: string): Promise<string> {
  const headers = { ...HEADERS, authorization: `Bearer ${token}` }
  return (await request(url, { method: 'POST', headers, body: callBody() })).body.text()
}
