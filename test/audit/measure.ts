// Measures metrics, history, the console's queries and reading a large log: `npm run bench -- log`.
// `--no-log` leaves out the 1 GB log. Times are CPU time, which other work on the machine changes least.

import { randomUUID } from 'node:crypto'
import { EventEmitter } from 'node:events'
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { DecisionLog } from '../../gateway/audit/decision-log.ts'
import { Sink } from '../../gateway/audit/sink.ts'
import { createGateway, loadConfig } from '../../gateway/index.ts'
import { History } from '../../gateway/observe/history/history.ts'
import { Meters } from '../../gateway/observe/metrics/meters.ts'
import { stderrLog } from '../../gateway/observe/stderr-log.ts'
import { generateKey, importSigningKey } from '../../gateway/token/keys.ts'
import { CLI, run } from '../support/cli.ts'
import { handleOn, writeSetup } from '../support/gateway.ts'
import { callerIn, DECISIONS, fillLargeRun } from '../system/console/large-run.ts'

const dir = mkdtempSync(join(tmpdir(), 'remit-measure-'))
const parts = { version: '0', clock: Date.now, log: stderrLog() }

async function cpuMs(work, times = 1) {
  const before = process.cpuUsage()
  for (let i = 0; i < times; i++) await work(i)
  const { user, system } = process.cpuUsage(before)
  return (user + system) / 1000 / times
}

async function measureViews() {
  const setup = writeSetup({}, { dir })
  const started = await createGateway(loadConfig(setup.configFile))
  const gateway = handleOn(setup, started)
  await fillLargeRun(gateway)
  const { id } = (await gateway.admin('GET', '/console/runs')).body.runs[0]
  for (const path of ['/runs', `/runs/${id}`, `/runs/${id}/timeline`, `/runs/${id}/timeline?flagged=true`]) {
    const ms = await cpuMs(() => gateway.admin('GET', `/console${path}`), 30)
    console.log(`${path.replace(id, '<id>')}: ${ms.toFixed(1)} ms, the client included`)
  }
  await started.close()
  return gateway.decisions('tool').map(({ level, timestamp, seq, prev_hash, labels, ...record }) => record)
}

function writeCall(log, record, events, caller) {
  const id = randomUUID()
  const [input, result] = [
    { ...record.input, server: 'files' },
    { ...record.result, id },
  ]
  const decided = { ...record, decision_id: id, trace_id: randomUUID().replaceAll('-', ''), input, result }
  log.write(decided, (line) => events?.emit('decided', { record: decided, line, caller }))
  const outcome = { outcome_of: id, outcome: 'ok', duration_ms: 12 }
  log.write(outcome)
  events?.emit('settled', { record: outcome, kind: 'tool', server: 'files' })
}

/** The best of five rounds, in microseconds. */
async function perCall(records, events) {
  const log = new DecisionLog({ ...parts, sink: { write() {} } })
  const callers = records.map(callerIn)
  const call = (i) => {
    writeCall(log, records[i % records.length], events, callers[i % records.length])
    return i % 32 === 0 && new Promise(setImmediate)
  }
  const rounds = []
  for (let round = 0; round < 5; round++) rounds.push(await cpuMs(call, DECISIONS / 5))
  return Math.min(...rounds) * 1000
}

async function measureCalls(records) {
  const bare = await perCall(records)
  const metered = new EventEmitter()
  new Meters(metered)
  console.log(`metrics: ${((await perCall(records, metered)) - bare).toFixed(1)} µs a call`)
  for (const agents of [20, records.length]) {
    const path = join(dir, `${agents}.db`)
    const events = new EventEmitter()
    const history = new History({ ...parts, path, events, maxBytes: 2 ** 28, retention: 3600, onDropped() {} })
    const micros = (await perCall(records.slice(0, agents), events)) - bare
    history.close()
    const bytes = Math.round(statSync(path).size / DECISIONS)
    console.log(`history, ${agents} agents in turn: ${micros.toFixed(1)} µs and ${bytes} bytes a call`)
  }
}

async function measureCommands(records) {
  const [file, keys] = [join(dir, 'large.jsonl'), join(dir, 'public.json')]
  const key = importSigningKey(generateKey())
  const sink = new Sink(file)
  const log = new DecisionLog({ ...parts, sink })
  while (sink.size() < 1e9) for (const record of records) writeCall(log, record)
  log.seal('exit', key)
  sink.close()
  writeFileSync(keys, JSON.stringify(key.publicJwk))
  const report = `process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))`
  for (const args of [
    ['verify', '--key', keys],
    ['show', '--outcome', 'deny'],
    ['show', '--tree'],
  ]) {
    const node = ['--import', `data:text/javascript,${report}`, CLI]
    const { code, stderr } = await run(process.execPath, [...node, 'log', ...args, file])
    const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split('\n').at(-1))
    const seconds = ((userCPUTime + systemCPUTime) / 1e6).toFixed(1)
    console.log(`log ${args.slice(0, 2).join(' ')}, 1 GB: exit ${code}, ${seconds} s, ${Math.round(maxRSS / 1000)} MB`)
  }
}

try {
  const records = await measureViews()
  await measureCalls(records)
  if (!process.argv.includes('--no-log')) await measureCommands(records)
} finally {
  rmSync(dir, { recursive: true, force: true })
}
