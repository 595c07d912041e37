// What an operator waits for when the store holds very many runs, and how fast expired ones are erased.
import { generateKeyPairSync } from 'node:crypto'
import { mkdtempSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Redis } from 'iovalkey'
import Database from 'libsql'
import { requireTool } from '../build/tools.ts'
import { createGateway, loadConfig } from '../gateway/index.ts'
import { runId } from '../gateway/runs/records.ts'
import { openSqlite } from '../gateway/store/sqlite.ts'
import { openValkey } from '../gateway/store/valkey.ts'
import { printTable } from './measure.ts'
import { freePort, start } from './processes.ts'
import { ISSUER, PUBLIC_KEY, SCRATCH } from './workload.ts'

/** A minute of 200 new runs a second. */
const EXPIRING = 12_000
const RUN = '{"narrowings":[],"exp":9000000000}'
const log = { info() {}, warn() {}, error() {} }
const clock = Date.now

export async function runs(counts: { sqlite: number; valkey: number }): Promise<void> {
  if (counts.sqlite > 0) await onSqlite(counts.sqlite)
  if (counts.valkey > 0) await onValkey(counts.valkey)
}

async function onSqlite(count: number): Promise<void> {
  const dir = mkdtempSync(join(SCRATCH, 'runs-'))
  const path = join(dir, 'state.db')
  await (await openSqlite({ path, maxBytes: 2 ** 30, clock })).close()
  const db = new Database(path)
  db.exec(`PRAGMA synchronous = OFF; PRAGMA cache_size = -400000; BEGIN;
    CREATE TEMP TABLE made AS WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < ${count + EXPIRING - 1})
      SELECT i, 'run:' || lower(hex(randomblob(16))) AS space FROM n ORDER BY space;
    INSERT INTO spaces SELECT space, 9000000000000 - (i >= ${count}) FROM made;
    INSERT INTO fields SELECT space, name, iif(name = 'run', '${RUN}', json_object('issuer', '${ISSUER}',
      'user', 'user-' || (i % 1000), 'run', 'run-' || i, 'startedAt', 1700000000000 + i))
      FROM made CROSS JOIN (SELECT 'about' AS name UNION ALL SELECT 'run'); COMMIT`)
  const expiring = db.prepare('SELECT count(*) AS n FROM spaces WHERE keep_until = 1')
  await measure(`SQLite, ${Math.round(statSync(path).size / 1e6)} MB`, count, dir, {}, async () => {
    db.exec('PRAGMA busy_timeout = 10000; UPDATE spaces SET keep_until = 1 WHERE keep_until = 8999999999999')
    return async () => (expiring.get() as { n: number }).n
  })
  db.close()
}

async function onValkey(count: number): Promise<void> {
  const [dir, port] = [mkdtempSync(join(SCRATCH, 'runs-')), await freePort()]
  const flags = ['--bind', '127.0.0.1', '--port', String(port), '--dir', dir, '--save', '']
  const server = await start(port, requireTool('valkey-server'), flags)
  const url = `redis://127.0.0.1:${port}`
  const [store, client] = [await openValkey({ url, clock, log }), new Redis(url)]
  await store.findRuns?.({ limit: 1 })
  const put = (i: number, keepUntil: number): Promise<boolean> => {
    const about = { issuer: ISSUER, user: `user-${i % 1000}`, run: `run-${i}`, startedAt: 1_700_000_000_000 + i }
    const set = new Map(Object.entries({ run: RUN, about: JSON.stringify(about) }))
    return store.commit(`run:${runId(about)}`, { expect: new Map(), set, add: [], keepUntil, essential: true })
  }
  const putAll = async (from: number, to: number, keepUntil: number): Promise<void> => {
    for (let i = from; i < to; i += 100) await Promise.all(Array.from({ length: 100 }, (_, j) => put(i + j, keepUntil)))
  }
  await putAll(0, count, 9e12)
  // The index is complete, so the scan that repairs it is put off, as it would be after one of its own.
  await client.hset('remit:{index}:scans', 'next', 9e12)
  const memory = /used_memory_human:(\S+)/.exec(await client.info('memory'))?.[1]
  await measure(`Valkey, ${memory}`, count, dir, { url }, async () => {
    await putAll(count, count + EXPIRING, 0)
    return async () => (await client.zcard('remit:{index}:entries')) - count
  })
  await store.close()
  client.disconnect()
  await server.stop()
}

/** `expire` makes runs expire, and returns a function that counts those of them that are not erased yet. */
async function measure(
  name: string,
  count: number,
  dir: string,
  store: object,
  expire: () => Promise<() => Promise<number>>,
): Promise<void> {
  const save = (file: string, value: object): void => writeFileSync(join(dir, file), JSON.stringify(value))
  save('jwks.json', { keys: [PUBLIC_KEY.export({ format: 'jwk' })] })
  save('gateway.jwk', generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' }))
  save('remit.yaml', {
    listen: '127.0.0.1:0',
    admin: { listen: '127.0.0.1:0' },
    issuers: [{ issuer: ISSUER, jwks_file: 'jwks.json' }],
    upstreams: {},
    state_dir: '.',
    signing_keys: ['gateway.jwk'],
    decision_log: { file: 'decisions.jsonl' },
    store,
  })
  const gateway = await createGateway(loadConfig(join(dir, 'remit.yaml')), { log })
  const headers = { authorization: `Bearer ${gateway.adminToken}`, 'content-type': 'application/json' }
  const median = async (path: (i: number) => string, body?: string): Promise<number[]> => {
    const samples: { wall: number; cpu: number }[] = []
    for (let i = 0; i < 9; i++) {
      const [began, cpu] = [performance.now(), cpuMs()]
      const response = await fetch(gateway.adminUrl + path(i), { method: body ? 'POST' : 'GET', headers, body })
      const text = await response.text()
      if (!response.ok) throw new Error(`${path(i)}: ${text}`)
      samples.push({ wall: performance.now() - began, cpu: cpuMs() - cpu })
    }
    return (['wall', 'cpu'] as const).map((key) => Number(samples.map((it) => it[key]).sort((a, b) => a - b)[4]))
  }
  const middle = `${1_700_000_000_000 + count / 2}-${'0'.repeat(32)}`
  printTable(`${count} runs in ${name}`, [
    ['', 'ms', 'CPU ms'],
    ['revoke by name', ...(await median((i) => `/admin/v1/runs/run-${Math.floor((count * i) / 9)}/revoke`, '{}'))],
    ['a page of 100, from the middle', ...(await median(() => `/admin/v1/runs?limit=100&after=${middle}`))],
    ["the console's list", ...(await median(() => '/admin/v1/console/runs'))],
    ['metrics', ...(await median(() => '/metrics'))],
  ])
  const left = await expire()
  const [began, cpu] = [performance.now(), cpuMs()]
  while ((await left()) > 0) await sleep(500)
  const seconds = ((performance.now() - began) / 1000).toFixed(1)
  console.log(`\n${EXPIRING} expired runs were erased within ${seconds} s, for ${Math.round(cpuMs() - cpu)} ms of CPU.`)
  await gateway.close()
}

function cpuMs(): number {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}
