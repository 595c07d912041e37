import { isDeepStrictEqual } from 'node:util'
import type { Config } from '../config/schema.ts'
import { type JsonObject, valueAt } from '../json/value.ts'

/** The keys that name a listener, a file or a store, which are opened once. */
export const STARTUP_KEYS = [
  'listen',
  'admin.listen',
  'health',
  'tls',
  'limits.max_headers',
  'state_dir',
  'store',
  'fleet',
  'signing_keys',
  'credentials.state_dir',
  'run_retention',
  'history.enabled',
  'history.max_size',
  'decision_log.file',
  'decision_log.seal_interval',
  'decision_log.max_size',
  'decision_log.max_files',
]

/** The wanted configuration with the running one's value for each startup key, and the keys for which those differ. */
export function keepStartupKeys(wanted: Config, running: Config): { config: Config; kept: string[] } {
  const config = { ...wanted }
  const kept = STARTUP_KEYS.filter((key) => !isDeepStrictEqual(comparable(wanted, key), comparable(running, key)))
  // The default of `allowed_hosts` follows from `listen`, so it must not move while the listener stays.
  const hosts = wanted.listen.host === running.listen.host ? [] : ['allowed_hosts']
  for (const key of [...STARTUP_KEYS, ...hosts]) copy(running, config, key.split('.'))
  return { config, kept }
}

function comparable(config: Config, key: string): unknown {
  return key === 'signing_keys' ? config.signing_keys?.map((it) => it.publicJwk) : valueAt(config, ...key.split('.'))
}

function copy(from: JsonObject, to: JsonObject, [key = '', ...rest]: string[]): void {
  if (rest.length > 0) {
    if (!from[key] && !to[key]) return
    to[key] = { ...(to[key] as JsonObject) }
    copy((from[key] ?? {}) as JsonObject, to[key] as JsonObject, rest)
  } else if (key in from) to[key] = from[key]
  else delete to[key]
}
