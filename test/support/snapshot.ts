import { EventEmitter } from 'node:events'
import { onTestFinished } from 'vitest'
import { DecisionLog } from '../../gateway/audit/decision-log.ts'
import { Caller } from '../../gateway/caller/caller.ts'
import { loadConfig } from '../../gateway/config/load.ts'
import { Runtime } from '../../gateway/runtime/runtime.ts'
import { openSqlite } from '../../gateway/store/sqlite.ts'
import { generateKey, importSigningKey } from '../../gateway/token/keys.ts'
import { ISSUER, testClock, writeSetup } from './gateway.ts'

/** A gateway's real deciding parts, with no listener. Setting `disk.full` makes the decision log fail. */
export async function openSnapshot(settings = {}) {
  const [clock, records, disk] = [testClock(), [], { full: false }]
  const log = { info() {}, warn() {}, error() {} }
  const write = (line) => {
    if (disk.full) throw new Error('no space left on device')
    records.push(JSON.parse(line))
  }
  const store = await openSqlite({ path: ':memory:', maxBytes: 2 ** 26, clock })
  const runtime = await Runtime.open(loadConfig(writeSetup(settings).configFile), {
    store,
    decisionLog: new DecisionLog({ sink: { write }, version: '0', clock, log }),
    events: new EventEmitter(),
    signingKeys: [importSigningKey(generateKey())],
    clock,
    log,
  })
  onTestFinished(() => runtime.close().then(() => store.close()))
  const now = runtime.current()
  const exp = Math.floor(clock() / 1000) + 3600
  const principal = (links, run = 'r') => {
    return { issuer: ISSUER, user: 'u', run, chain: links.map((it) => ({ exp, ...it })), host: false, expiresAt: exp }
  }
  return { now, records, disk, principal, callerOf: (it) => new Caller(it, now.masker) }
}
