import { EventEmitter } from 'node:events'
import { DecisionLog } from '../audit/decision-log.ts'
import type { Caller } from '../caller/caller.ts'
import type { Config } from '../config/schema.ts'
import { existingSigningKeys } from '../config/state-dir.ts'
import { Runtime } from '../runtime/runtime.ts'
import type { Snapshot } from '../runtime/snapshot.ts'
import { openSqlite } from '../store/sqlite.ts'
import { generateKey, importSigningKey } from '../token/keys.ts'
import { VERSION } from '../version.ts'
import { TERMINAL_LOG } from './wording.ts'

/**
 * Lends `work` a snapshot with an empty store and no decision log. So it sees no revocation, narrowing or count of a
 * running gateway, and changes none.
 */
export async function withOfflineSnapshot<T>(config: Config, work: (now: Snapshot) => Promise<T>): Promise<T> {
  const [clock, log] = [Date.now, TERMINAL_LOG]
  const store = await openSqlite({ path: ':memory:', maxBytes: config.store.max_size, clock })
  const decisionLog = new DecisionLog({ sink: { write() {} }, version: VERSION, clock, log })
  const [first = importSigningKey(generateKey()), ...older] = existingSigningKeys(config)
  const runtime = await Runtime.open(config, {
    store,
    decisionLog,
    events: new EventEmitter(),
    signingKeys: [first, ...older],
    clock,
    log,
  })
  const now = runtime.current()
  const endLoan = now.credentials && (await (await import('./credentials/lend.ts')).lendCredentials(now))
  try {
    return await work(now)
  } finally {
    await endLoan?.()
    await Promise.all([runtime.close(), store.close()])
  }
}

/** The empty store has not admitted the agent of a token that the gateway signed, and would take it for ended. */
export async function offlineCaller(now: Snapshot, token: string): Promise<Caller> {
  const caller = await now.authenticate(token)
  return caller.as({ ...caller.principal, signedByGateway: false })
}
