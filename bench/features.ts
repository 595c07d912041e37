import { createServer } from 'node:http'
import { type Contender, direct, remit } from './contenders.ts'
import { type Load, median, type Plan, printTable, ratio, sample, warmUp } from './measure.ts'
import { freePort, memoryOf } from './processes.ts'
import { startRun } from './workload.ts'

/** Two kilobytes in which there is nothing to redact, as in most results. */
const RESULT_BYTES = 2000

/** What labels, result screening, per-user credentials and traces each add to a call. */
export async function features(plan: Plan): Promise<void> {
  const [upstream, collector] = [await direct(100, RESULT_BYTES), await traceCollector()]
  const { url } = upstream
  const flows = [{ after: ['private'], tools: ['github/tool_1'] }]
  const results = { secret: 'redact', card: 'block', email: 'observe' }
  const tracing = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url }
  const nowhere = `http://127.0.0.1:${await freePort()}`
  const uploading = { decision_log: { file: 'decisions.jsonl', upload: { url: `${nowhere}/logs` } } }
  const cases: [name: string, gateway: Contender & { origin: string }][] = [
    ['with none', await remit({ url })],
    ['with a label and a flow', await remit({ url, labels: ['private'] }, { flows })],
    ['with results screened for three classes', await remit({ url }, { results })],
    ["with the user's own credential", await remit({ url, auth: { per_user: {} } })],
    ['with every call traced', await remit({ url }, {}, [], tracing)],
    ['traced, with the receiver down', await remit({ url }, {}, [], { OTEL_EXPORTER_OTLP_ENDPOINT: nowhere })],
    ["with the log's collector down", await remit({ url }, uploading)],
  ]
  const loads: Load[] = []
  for (const [name, target] of cases) {
    const { root, workers } = await startRun(1, { gateway: target.origin })
    if (name.includes('credential')) await root.setCredential('github', { token: 'a-credential-of-user-17' })
    loads.push({ target, tokens: workers.map((it) => it.token) })
  }
  await warmUp(loads)
  // The differences are small, so all are loaded at once: whatever else the machine does then falls on each alike.
  const rounds: number[][] = []
  while (rounds.length < plan.rounds) {
    rounds.push(await Promise.all(loads.map(async (load) => (await sample(load, plan.seconds)).cpu)))
  }
  const costs = loads.map((_, i) => median(rounds.map((it) => it[i] ?? Number.NaN)))
  if (collector.batches() === 0) throw new Error('No trace was exported')
  const base = costs[0] ?? Number.NaN
  const rows = cases.map(([name, { pids }], i) => [name, costs[i], ratio(costs[i], base), memoryOf(pids, 'VmHWM')])
  printTable('Features', [['a call', 'CPU, µs', 'ratio', 'peak memory, MB'], ...rows])
  await Promise.all([upstream, ...loads.map((it) => it.target)].map((it) => it.stop()))
  collector.close()
}

/** It takes OTLP over HTTP, and keeps nothing. */
async function traceCollector(): Promise<{ url: string; batches(): number; close(): void }> {
  let batches = 0
  const port = await freePort()
  const server = createServer((request, response) => {
    batches++
    request.resume().on('end', () => response.end())
  }).listen(port, '127.0.0.1')
  return { url: `http://127.0.0.1:${port}`, batches: () => batches, close: () => server.close() }
}
