import { setTimeout as sleep } from 'node:timers/promises'
import {
  bareRelay,
  type Contender,
  direct,
  inSession,
  nginx,
  npmProxy,
  opaSidecar,
  released,
  remit,
  stdioUpstream,
} from './contenders.ts'
import { compare, median, type Plan, printTable, proveItChecks, ratio } from './measure.ts'
import { memoryOf } from './processes.ts'
import { startRun } from './workload.ts'

export async function http(plan: Plan): Promise<void> {
  const upstream = await direct()
  const targets = [
    upstream,
    await nginx(upstream),
    await bareRelay(upstream),
    await opaSidecar(upstream),
    await opaSidecar(upstream, 'small'),
    await released({ url: upstream.url }),
    await remit({ url: upstream.url }),
  ]
  const [, , bare, sidecar, small, earlier, own] = await race('An HTTP upstream', targets, await workerToken(), plan)
  console.log(
    `\nRemit takes ${ratio(own, sidecar)} times the OPA sidecar's CPU, ${ratio(own, small)} times what it takes with a small policy, ${ratio(own, bare)} times the bare relay's, and ${ratio(own, earlier)} times release 0.1.0's.`,
  )
}

export async function stdio(plan: Plan): Promise<void> {
  const token = await workerToken()
  const started = [await npmProxy('mcp-proxy'), await npmProxy('supergateway'), await remit(stdioUpstream())]
  await race('A stdio upstream', await Promise.all(started.map((it) => inSession(it, token))), token, plan)
}

export async function startUp(): Promise<void> {
  const upstream = await direct()
  const gateways: Awaited<ReturnType<typeof remit>>[] = []
  for (let i = 0; i < 5; i++) {
    for (const start of [released, remit]) {
      gateways.push(await start({ url: upstream.url }))
      await sleep(1000)
    }
  }
  // V8 gives back what loading took only after it has been quiet for a while.
  await sleep(30_000)
  const rows = [...new Set(gateways.map((it) => it.name))].map((name) => {
    const own = gateways.filter((it) => it.name === name)
    const memory = (field: 'VmRSS' | 'RssAnon'): number => median(own.map((it) => memoryOf(it.pids, field)))
    return [name, median(own.map((it) => it.startMs)), memory('VmRSS'), memory('RssAnon')]
  })
  await Promise.all([upstream, ...gateways].map((it) => it.stop()))
  printTable('Start', [['', 'ready after, ms', 'idle memory, MB', 'of that, not shared'], ...rows])
}

/** Prints the table, stops the contenders, and returns the CPU of each. */
async function race(title: string, targets: Contender[], token: string, plan: Plan): Promise<number[]> {
  for (const target of targets) if (target.checks) await proveItChecks(target, token)
  const busy = await compare(
    targets.map((target) => ({ target, tokens: [token] })),
    plan,
  )
  const alone = await compare(
    targets.map((target) => ({ target, tokens: [token], connections: 1 })),
    { ...plan, seconds: 1 },
  )
  const base = targets[0]?.name === 'direct' ? alone[0] : undefined
  const rows = targets.map(({ name, pids }, i) => {
    const latency = (['p50', 'p99'] as const).map((key) => Number(alone[i]?.[key]) - (base?.[key] ?? 0))
    return pids.length > 0
      ? [name, busy[i]?.cpu, busy[i]?.rate, ...latency, memoryOf(pids, 'VmHWM')]
      : [name, '', busy[i]?.rate, '', '', '']
  })
  const added = base ? 'added ' : ''
  printTable(title, [
    ['', 'CPU a call, µs', 'calls a second', `${added}p50, µs`, `${added}p99, µs`, 'peak memory, MB'],
    ...rows,
  ])
  await Promise.all(targets.map((it) => it.stop()))
  return busy.map((it) => it.cpu)
}

async function workerToken(): Promise<string> {
  return (await startRun(1)).workers[0]?.token ?? ''
}
