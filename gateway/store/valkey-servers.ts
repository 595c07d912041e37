import { Cluster, Command, type Redis } from 'iovalkey'
import { codeOf, messageOf, StoreFullError } from '../model/errors.ts'
import type { Logger } from '../model/runtime.ts'
import { SCHEMA_VERSION, unavailable, wrongSchema } from './store.ts'
import { COMMAND_TIMEOUT_MS, createClient, type ValkeyAddress } from './valkey-client.ts'
import { misconfigured, Primary } from './valkey-primary.ts'

export interface ServerOptions extends ValkeyAddress {
  /** A change is refused unless this many replicas confirm it. */
  minReplicas?: number
  log: Logger
}

export type Client = Redis | Cluster
type Script = (...args: (string | number)[]) => Promise<unknown>

export const PREFIX = 'remit:'
const START_WAIT_MS = 3000
const RETRY_PAUSE_MS = 200
/** The client's ways of saying that it has no connection. None of them says why. */
const NOT_CONNECTED = /enableOfflineQueue|Connection is closed|maxRetriesPerRequest/

// A change that reaches Valkey after its call has been refused would use up a budget or an approval for nothing.
const IN_TIME = `
local time = redis.call('TIME')
if time[1] * 1000 + time[2] / 1000 > tonumber(ARGV[#ARGV]) then return redis.error_reply('the change came too late') end`

/** Sends each command to a fit primary, whether there is one server, Sentinel or a cluster. All faults are `store-unavailable`. */
export class ValkeyServers {
  readonly #client: Client
  readonly #options: ServerOptions
  readonly #primaries = new WeakMap<Redis, Primary>()
  readonly #warned = new Set<string>()
  #schema: Promise<void> | undefined
  #lastError: string | undefined
  #refreshedAt = 0
  #closed = false

  constructor(options: ServerOptions) {
    this.#options = options
    this.#client = createClient(options)
    const report = (error: unknown): void => {
      const message = messageOf((error as { lastNodeError?: Error }).lastNodeError ?? error).replace(
        / Retrying.*?ms\./,
        '',
      )
      // The client also says this each time that it has merely been through its list. A real fault comes with a cause.
      if (message === 'All sentinels are unreachable.') return
      if (message !== this.#lastError) options.log.error({ error: message }, 'cannot reach Valkey')
      this.#lastError = message
    }
    this.#client.on('error', report)
    this.#client.on('sentinelError', (error: Error) => {
      if (error.message.endsWith('invalid reply: null')) report('the sentinels know no primary by store.sentinel.name')
    })
    // The client gives up for good if a sentinel announces a new primary while it is asking for one.
    this.#client.on('end', () => {
      setTimeout(() => this.#closed || this.#client.connect().catch(() => {}), RETRY_PAUSE_MS).unref()
    })
    this.#client.on('ready', () => {
      this.#schema = undefined
    })
  }

  /** Rejects only if the servers are set up wrongly. */
  async start(): Promise<void> {
    // The client asks the sentinels for as long as it takes, and the gateway must not wait for that.
    await new Promise((resolve) => {
      this.#client.connect().then(resolve, resolve)
      setTimeout(resolve, START_WAIT_MS).unref()
    })
    if (this.#lastError?.includes('cluster support disabled'))
      throw misconfigured('store.cluster is set, and the server at store.url is not part of a cluster.')
    await this.onEach(async () => {}).catch((error: Error) => {
      if (codeOf(error.cause) === 'invalid-config') throw error.cause
    })
  }

  /** Declares a script that writes. With a shebang, a full Valkey refuses it up front, and not between two writes. */
  define(name: string, numberOfKeys: number, lua: string): void {
    this.#client.defineCommand(name, { numberOfKeys, lua: `#!lua${IN_TIME}${lua}` })
    this.#client.defineCommand(`${name}Essential`, { numberOfKeys, lua: `#!lua flags=allow-oom${lua}` })
  }

  read<T>(key: string, command: (client: Client) => Promise<T>): Promise<T> {
    return this.#guard(async () => {
      const primary = await this.#primaryOf(key)
      await primary.fitness()
      await this.#checkSchema()
      // In a cluster, a replica redirects reads by itself.
      const [result] = await Promise.all([command(this.#client), this.#options.cluster || primary.stillPrimary()])
      return result
    })
  }

  /** Runs a script, whose first argument is a key. If it returns 1 it has written, and a replica is waited for. */
  write(script: string, args: [key: string, ...rest: (string | number)[]], essential = false): Promise<boolean> {
    return this.#guard(async () => {
      const { minReplicas = 0 } = this.#options
      const { replicas, clockOffset } = await (await this.#primaryOf(args[0])).fitness()
      await this.#checkSchema()
      if (!essential && replicas === 0 && minReplicas > 0) throw tooFewReplicas(0, minReplicas)
      const deadline = Math.ceil(performance.now() + clockOffset + COMMAND_TIMEOUT_MS)
      const run = Reflect.get(this.#client, essential ? `${script}Essential` : script) as Script
      if ((await run.call(this.#client, ...args, deadline)) !== 1) return false
      // A failover picks the replica that has the most, so one is enough.
      const wanted = Math.max(minReplicas, Math.min(replicas, 1))
      // The primary is looked up again, since the script may have been redirected.
      const confirmed = wanted > 0 ? await (await this.#primaryOf(args[0])).confirmedBy(wanted) : 0
      if (confirmed < minReplicas) throw tooFewReplicas(confirmed, minReplicas)
      if (confirmed < wanted) this.#warn('no replica confirmed a change in time, so a failover could have lost it')
      return true
    })
  }

  /** Runs `work` on every primary. */
  onEach<T>(work: (node: Redis) => Promise<T>): Promise<T[]> {
    return this.#guard(async () => {
      const client = this.#client
      const primaries =
        client instanceof Cluster ? await this.#shards(client) : [await this.#primaryOf(`${PREFIX}schema`)]
      await Promise.all(primaries.map((it) => it.fitness()))
      await this.#checkSchema()
      return Promise.all(primaries.map(({ node }) => work(node)))
    })
  }

  close(): void {
    this.#closed = true
    this.#client.disconnect()
  }

  async #shards(cluster: Cluster): Promise<Primary[]> {
    const addresses = new Set(cluster.slots.map(([address]) => address))
    const nodes = [...addresses].map((address) => nodeAt(cluster, address))
    if (nodes.length === 0 || nodes.includes(undefined)) throw new Error('a shard of the cluster has no primary')
    return Promise.all((nodes as Redis[]).map((node) => this.#connected(node)))
  }

  async #primaryOf(key: string): Promise<Primary> {
    const client = this.#client
    if (!(client instanceof Cluster)) return this.#connected(client)
    const slot = new Command('exists', [key]).getSlot() ?? 0
    // The client forgets a node whose connection has closed, until a command needs it.
    if (!nodeAt(client, client.slots[slot]?.[0])) await client.exists(key)
    const node = nodeAt(client, client.slots[slot]?.[0])
    if (!node) throw new Error(`slot ${slot} of the cluster has no primary`)
    return this.#connected(node)
  }

  async #connected(node: Redis): Promise<Primary> {
    const known = this.#primaries.get(node)
    if (known?.isCurrent) return known
    // A cluster's node connects at its first command. Any other client fails here if it is not connected.
    await node.hello()
    const { sentinel, cluster, minReplicas } = this.#options
    if (!this.#primaries.get(node)?.isCurrent)
      this.#primaries.set(node, new Primary(node, Boolean(sentinel || cluster || minReplicas), (it) => this.#warn(it)))
    return this.#primaries.get(node) as Primary
  }

  /** Checked once for each connection, since a failover may lead to a server with other data. */
  #checkSchema(): Promise<void> {
    this.#schema ??= (async () => {
      if (!this.#options.cluster) {
        const info = await this.#client.cluster('INFO').catch(() => '')
        if (Number(/^cluster_size:(\d+)/m.exec(info)?.[1]) > 1)
          throw misconfigured('store.url names one node of a cluster. Set store.cluster: true.')
      }
      const version = await this.#client.get(`${PREFIX}schema`)
      if (version === null) await this.#client.set(`${PREFIX}schema`, SCHEMA_VERSION, 'NX')
      else if (Number(version) !== SCHEMA_VERSION) throw wrongSchema('Valkey', version)
      // A connection is ready before its password is checked, so only an answer shows that it works.
      if (this.#lastError) this.#options.log.info({}, 'Valkey is back')
      this.#lastError = undefined
    })().catch((error: unknown) => {
      this.#schema = undefined
      throw error
    })
    return this.#schema
  }

  async #guard<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work()
    } catch (error) {
      const message = messageOf(error)
      if (message.startsWith('OOM')) throw new StoreFullError(VALKEY_IS_FULL, error)
      const client = this.#client
      if (!(client instanceof Cluster)) {
        if (message.startsWith('READONLY')) client.disconnect(true)
      } else if (client.status === 'ready' && performance.now() - this.#refreshedAt > RETRY_PAUSE_MS) {
        // A dead primary redirects nobody, so the others are asked who has its slots now.
        this.#refreshedAt = performance.now()
        client.refreshSlotsCache()
      }
      throw unavailable(NOT_CONNECTED.test(message) ? (this.#lastError ?? 'the connection was lost') : error)
    }
  }

  #warn(message: string): void {
    if (!this.#warned.has(message)) this.#options.log.warn({}, message)
    this.#warned.add(message)
  }
}

export const VALKEY_IS_FULL = 'Valkey has reached maxmemory. Raise that, or shorten run_retention.'

function nodeAt(cluster: Cluster, address: string | undefined): Redis | undefined {
  return cluster.nodes('master').find(({ options }) => `${options.host}:${options.port}` === address)
}

function tooFewReplicas(confirmed: number, wanted: number): Error {
  return new Error(`${confirmed} replicas confirm changes, and store.min_replicas is ${wanted}`)
}
