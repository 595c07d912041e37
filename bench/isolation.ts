// What one heavy caller does to a light one, and to the gateway's memory, with the heap of the chart's 512Mi.
import { once } from 'node:events'
import { type IncomingMessage, request } from 'node:http'
import { finished } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Agent } from 'remit-gateway/orchestrator'
import { direct, heavyUpstream, remit } from './contenders.ts'
import { answerOf, printTable, ratio } from './measure.ts'
import { cpuOf, memoryOf } from './processes.ts'
import { ANSWER, callBody, HEADERS, policyOf, startRun } from './workload.ts'

type Gateway = Awaited<ReturnType<typeof remit>>

interface Heavy {
  name: string
  /** How many are sent at once. */
  count: number
  /** `scale` is 1, or a tenth of that. */
  bodies(scale: number): string[]
  grant?: (scale: number) => object
  /** The route, if it is not the upstream's. */
  path?: string
  /** An operator's rule. */
  rule?: string
}

const HEAP = ['--max-old-space-size=256', '--max-semi-space-size=16']
/** Each takes two file descriptors, and some machines allow a process only 20,000. */
const IDLE_STREAMS = 9900

const call = (args: string): string =>
  `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"tool_1","arguments":${args}}}`
const fill = (unit: string, bytes: number): string => unit.repeat(bytes / unit.length)
const keys = (count: number): string => `{${Array.from({ length: count }, (_, i) => `"${i.toString(36)}":0`)}}`
const nested = `${'['.repeat(120)}${']'.repeat(120)},`
const patterns = (count: number): string[] => Array.from({ length: count }, (_, i) => `up/*delete_${i}*`)

const BODIES = {
  'empty objects': (scale) => call(`{"a":[${fill('{},', 8e6 * scale)}{}]}`),
  '400,000 objects': (scale) => call(`{"a":[${fill('{},', 1.2e6 * scale)}{}]}`),
  '750,000 keys': (scale) => call(`{"a":${keys(750_000 * scale)}}`),
  '250,000 keys': (scale) => call(`{"a":{"b":{"c":${keys(250_000 * scale)}}}}`),
  'nested 120 deep': (scale) => call(`{"a":[${fill(nested, 8e6 * scale)}0]}`),
  emails: (scale) => call(`{"a":"${fill('ann.lee@acme-corp.io ', 8e6 * scale)}"}`),
  prose: (scale) => call(`{"a":"${fill('The export drops its last row. ', 8e6 * scale)}"}`),
} satisfies Record<string, (scale: number) => string>
const RESULTS = ['text:N', 'wide:N', 'values:N', 'text:N:stream'].map(
  (kind) => (scale: number) => call(`{"answer":"${kind.replace('N', String(33e6 * scale))}"}`),
)

const HEAVIES: Heavy[] = [
  ...Object.entries(BODIES).map(([name, body]) => ({
    name: `body: ${name}`,
    count: 2,
    bodies: (it: number) => [body(it)],
  })),
  { name: 'results of 33 MB', count: 20, bodies: (scale) => RESULTS.map((body) => body(scale)) },
  {
    name: 'a list of 1,000 tools under 200 patterns',
    count: 2,
    bodies: () => ['{"jsonrpc":"2.0","id":1,"method":"tools/list"}'],
    grant: (scale) => ({ deny_tools: patterns(200 * scale) }),
  },
  {
    name: '15,000 values under 200 patterns',
    count: 2,
    bodies: (scale) => [call(`{"a":[${fill('"x",', 60_000 * scale)}"x"]}`)],
    grant: () => ({ args: [{ tools: ['*'], where: { '/a': { glob: patterns(200) } } }] }),
  },
  {
    name: '50,000 different values under one pattern',
    count: 2,
    bodies: (scale) => [call(JSON.stringify({ a: Array.from({ length: 50_000 * scale }, (_, i) => `x${i}`) }))],
    grant: () => ({ args: [{ tools: ['*'], where: { '/a': { glob: 'x*' } } }] }),
  },
  {
    name: 'calls to a slow Rego rule',
    count: 20,
    bodies: (scale) => [call(`{"size":${100 * scale}}`)],
    rule: `deny contains "Found." if {
      some a in numbers.range(1, input.arguments.size)
      some b in numbers.range(1, 1000)
      a + b == 0
    }`,
  },
  {
    name: 'shell commands of 128 KB',
    count: 4,
    bodies: (scale) =>
      ['<<a ', '$((1+'].map((it) =>
        JSON.stringify({ tool: 'host/Bash', arguments: { command: fill(it, 128e3 * scale) } }),
      ),
    path: '/v1/decide',
  },
  {
    name: 'all of the bodies and results',
    count: 50,
    bodies: (scale) => [...Object.values(BODIES), ...RESULTS].map((it) => it(scale)),
  },
]

export async function isolation(): Promise<void> {
  const [light, heavy] = [await direct(), await heavyUpstream()]
  const upstreams = { github: { url: light.url }, up: { url: heavy.url, max_requests: 20_000 } }
  const start = (heap: string[], policy?: object): Promise<Gateway> => remit({}, { upstreams, policy }, heap)
  const rows = []
  for (const kind of HEAVIES.filter(({ name }) => name.includes(process.env.BENCH_ONLY ?? ''))) {
    const gateway = await start(HEAP, kind.rule === undefined ? undefined : policyOf(kind.rule))
    await beside(gateway, kind, 0.1)
    const [tenth, whole] = [await beside(gateway, kind, 0.1), await beside(gateway, kind, 1)]
    const peak = memoryOf(gateway.pids, 'VmHWM')
    rows.push([kind.name, kind.count, whole.refused, whole.wait, peak, ratio(whole.cpu, tenth.cpu)])
    await gateway.stop()
  }
  const head = ['one caller sends', 'at once', 'refused', "a light call's longest wait, ms", 'peak memory, MB']
  printTable('Isolation', [[...head, 'CPU, against a tenth of the size'], ...rows])
  // That many streams, each of an agent of its own, need a larger heap.
  if ('idle streams'.includes(process.env.BENCH_ONLY ?? ''))
    await idleStreams(await start(['--max-old-space-size=768']))
  await Promise.all([light.stop(), heavy.stop()])
}

/** Fails if the light caller loses a call. */
async function beside(
  gateway: Gateway,
  kind: Heavy,
  scale: number,
): Promise<{ wait: number; refused: number; cpu: number }> {
  const { root, workers } = await startRun(1)
  const token = workers[0]?.token ?? ''
  const agents = await Promise.all([1, 2, 3, 4].map(() => root.delegate({ grant: kind.grant?.(scale) })))
  const bodies = kind.bodies(scale).map((it) => Buffer.from(it))
  await answerOf(gateway, token, callBody())
  const before = cpuOf(gateway.pids)
  const sending = Promise.all(
    Array.from({ length: kind.count }, async (_, i) => {
      const response = await send(gateway, agents[i % agents.length] as Agent, bodies[i % bodies.length], kind.path)
      await finished(response.resume())
      return response.statusCode
    }),
  )
  let wait = 0
  let statuses: unknown[] | undefined
  while (!statuses) {
    const started = performance.now()
    if (!(await answerOf(gateway, token, callBody())).includes(ANSWER)) throw new Error(`${kind.name}: a call was lost`)
    wait = Math.max(wait, performance.now() - started)
    statuses = await Promise.race([sending, sleep(20, undefined)])
  }
  return { wait, refused: statuses.filter((it) => it !== 200).length, cpu: cpuOf(gateway.pids) - before }
}

async function idleStreams(gateway: Gateway): Promise<void> {
  const { workers } = await startRun(IDLE_STREAMS)
  const streams: IncomingMessage[] = []
  for (let i = 0; i < workers.length; i += 50)
    streams.push(...(await Promise.all(workers.slice(i, i + 50).map((agent) => send(gateway, agent)))))
  if (streams.some((it) => it.resume().statusCode !== 200)) throw new Error('A stream was refused')
  // V8 compacts the heap once, some time after the work stops.
  await sleep(45_000)
  const before = cpuOf(gateway.pids)
  await sleep(56_000)
  const share = (cpuOf(gateway.pids) - before) / 56e6
  if (streams.some((it) => it.closed)) throw new Error('A stream was closed')
  printTable('Idle streams', [
    ['streams', 'share of a core, %', 'memory, MB'],
    [IDLE_STREAMS, (100 * share).toFixed(1), memoryOf(gateway.pids, 'VmRSS')],
  ])
  for (const stream of streams) stream.destroy()
  await gateway.stop()
}

async function send({ origin }: Gateway, { token }: Agent, body?: Buffer, path = '/mcp/up'): Promise<IncomingMessage> {
  const headers = { ...HEADERS, authorization: `Bearer ${token}` }
  const [response] = await once(
    request(origin + path, { method: body ? 'POST' : 'GET', headers })
      .on('error', () => {})
      .end(body),
    'response',
  )
  return response
}
