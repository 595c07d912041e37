// Makes the client for one server, for a primary that Sentinel watches, or for a cluster.
import { readFileSync } from 'node:fs'
import { isIP } from 'node:net'
import { Cluster, Redis, type RedisOptions } from 'iovalkey'

export interface ValkeyAddress {
  /** The server, or with `sentinel` or `cluster` the first to ask. Its user and password are those of the data nodes. */
  url: string
  caFile?: string
  /** More sentinels or cluster nodes to ask, each as `host:port`. */
  nodes?: string[]
  sentinel?: { name: string; username?: string; password?: string }
  cluster?: boolean
}

/** A call is refused within this time when Valkey stops answering. */
export const COMMAND_TIMEOUT_MS = 1000
const CONNECT_TIMEOUT_MS = 2000
const MAX_RECONNECT_DELAY_MS = 500

const retryStrategy = (attempt: number): number => Math.min(attempt * 150, MAX_RECONNECT_DELAY_MS)

export function createClient({ url: given, caFile, nodes = [], sentinel, cluster }: ValkeyAddress): Redis | Cluster {
  const url = new URL(given.replace(/^valkey/, 'redis'))
  const host = hostOf(url)
  // Node sends no server name unless it is given one, and RFC 6066, section 3, allows no address there.
  const tls =
    caFile || url.protocol === 'rediss:'
      ? { ca: caFile && readFileSync(caFile), servername: isIP(host) ? undefined : host }
      : undefined
  const common = {
    tls,
    // The client's default is IPv4 alone.
    family: 0,
    connectTimeout: CONNECT_TIMEOUT_MS,
    commandTimeout: COMMAND_TIMEOUT_MS,
    // A connection that has gone silent is dropped, so that service can resume on a new one.
    socketTimeout: 3 * COMMAND_TIMEOUT_MS,
    // The client's own check needs INFO, which an ACL may withhold. `Primary` checks more, without it.
    enableReadyCheck: false,
    // A command that is queued or sent again would be applied after its call had been refused.
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
  } satisfies RedisOptions
  const single = { ...common, lazyConnect: true, enableOfflineQueue: false, retryStrategy }
  if (!sentinel && !cluster) return new Redis(url.href, single)

  const account = { username: decodeURIComponent(url.username), password: decodeURIComponent(url.password) }
  const seeds = [url, ...nodes.map((it) => new URL(`redis://${it}`))].map((it) => ({
    host: hostOf(it),
    port: Number(it.port || (sentinel ? 26379 : 6379)),
  }))
  if (sentinel) {
    return new Redis({
      ...single,
      ...account,
      db: Number(url.pathname.slice(1)),
      sentinels: seeds,
      name: sentinel.name,
      sentinelUsername: sentinel.username,
      sentinelPassword: sentinel.password,
      sentinelTLS: tls,
      enableTLSForSentinelMode: tls !== undefined,
      sentinelCommandTimeout: COMMAND_TIMEOUT_MS,
      sentinelRetryStrategy: retryStrategy,
      sentinelReconnectStrategy: retryStrategy,
      // It leaves a primary as soon as a sentinel announces another, even if the old one still answers.
      failoverDetector: true,
    })
  }
  return new Cluster(seeds, {
    redisOptions: { ...common, ...account },
    lazyConnect: true,
    enableOfflineQueue: false,
    // Zero turns off sending a command again.
    retryDelayOnFailover: 0,
    retryDelayOnClusterDown: 0,
    clusterRetryStrategy: retryStrategy,
    slotsRefreshInterval: 5000,
    // Each connection resolves the name itself, and so tries every address that it has.
    dnsLookup: (name, done) => done(null, name),
  })
}

function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, '') || 'localhost'
}
