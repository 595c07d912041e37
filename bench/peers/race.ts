// Runs inside the namespaces that index.ts makes. Calls go one at a time, as one agent's do: wrk can drive neither a hook
// nor Prismor's gateway, which its client reaches over stdio.
import { direct } from '../contenders.ts'
import { median, type Plan, printTable } from '../measure.ts'
import { contextForge, directCaller, prismorGateway, remitGateway } from './gateways.ts'
import { prismorHook, remitHook } from './hooks.ts'
import type { PeerSetup } from './index.ts'

export interface Caller {
  name: string
  /** Makes the benchmark's call, and says whether it went through. */
  call(): Promise<boolean>
  /** Makes a call that must not go through, and says whether it did. */
  forbiddenCall?(): Promise<boolean>
  /** Microseconds so far. */
  cpu(): number
  /** Peak resident megabytes of each process, in words where there are several. */
  memory(): number | string
  stop(): Promise<unknown>
}

/** Linux counts CPU time in steps of 10 ms, so a round of one slow call would say little. */
const FEWEST_CALLS = 5

async function round(caller: Caller, seconds: number): Promise<{ cpu: number; times: number[] }> {
  const times: number[] = []
  const before = caller.cpu()
  for (const end = performance.now() + seconds * 1000; performance.now() < end || times.length < FEWEST_CALLS; ) {
    const began = performance.now()
    if (!(await caller.call())) throw new Error(`${caller.name} refused the benchmark's call`)
    times.push(performance.now() - began)
  }
  return { cpu: (caller.cpu() - before) / 1000, times }
}

async function race(title: string, callers: Caller[], { seconds, rounds }: Plan): Promise<void> {
  const results = callers.map((caller) => ({ caller, cpu: 0, times: [] as number[] }))
  for (const caller of callers) await round(caller, seconds)
  for (let i = 0; i < rounds; i++) {
    for (const result of results) {
      const { cpu, times } = await round(result.caller, seconds)
      result.cpu += cpu
      result.times = result.times.concat(times)
    }
  }
  const rows = results.map(({ caller, cpu, times }) => {
    const sorted = times.toSorted((a, b) => a - b)
    const figures = [cpu / times.length, sorted[0], median(sorted), sorted[Math.floor(sorted.length * 0.9)]]
    return [caller.name, times.length, ...figures.map((it) => it?.toFixed(2)), caller.memory()]
  })
  printTable(title, [['', 'calls', 'CPU a call, ms', 'fastest, ms', 'p50, ms', 'p90, ms', 'peak memory, MB'], ...rows])
  // This comes last, since a peer may watch a session more closely once it has refused something in it.
  for (const caller of callers) {
    if (await caller.forbiddenCall?.()) throw new Error(`${caller.name} let a forbidden call through`)
  }
  await Promise.all(callers.map((it) => it.stop()))
}

const setup: PeerSetup = JSON.parse(process.argv[2] ?? '')

await race('A hook that decides `git log`', [prismorHook(setup.prismor), await remitHook()], setup.plan)

// The catalogue is small, which favours a peer that lists the tools again for a call.
const upstream = await direct(10)
const gateways = [
  directCaller(upstream),
  await prismorGateway(setup.prismor, upstream),
  await contextForge(setup.contextForge, upstream),
  await remitGateway(upstream),
]
await race('A gateway in front of an HTTP upstream', gateways, setup.plan)
