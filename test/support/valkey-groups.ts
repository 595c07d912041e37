// Real Valkey servers on loopback, as a cluster or under Sentinel. Tests and benchmarks share this.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { Command, Redis } from 'iovalkey'

/** How long a primary must be silent before a failover starts. */
const DETECTION_MS = 2000
const SLOTS = 16_384

/** Three shards, each a primary and a replica. */
export function startCluster(program) {
  return startGroup(program, async (start) => {
    const servers = []
    for (let i = 0; i < 6; i++) {
      const bus = await freePort()
      const lines = ['cluster-enabled yes', `cluster-port ${bus}`, `cluster-node-timeout ${DETECTION_MS}`]
      servers.push({ ...(await start([...DATA, ...lines, 'cluster-require-full-coverage no'])), bus })
    }
    const [primaries, replicas] = [servers.slice(0, 3), servers.slice(3)]
    const edge = (i) => Math.floor((i * SLOTS) / 3)
    for (const [i, { client }] of primaries.entries()) {
      await client.call('CLUSTER', 'SET-CONFIG-EPOCH', i + 1)
      await client.call('CLUSTER', 'ADDSLOTSRANGE', edge(i), edge(i + 1) - 1)
    }
    for (const [i, { client }] of servers.entries())
      for (const { port, bus } of servers.slice(0, i)) await client.call('CLUSTER', 'MEET', '127.0.0.1', port, bus)
    for (const [i, { client }] of replicas.entries())
      await until(async () => client.call('CLUSTER', 'REPLICATE', await primaries[i].client.call('CLUSTER', 'MYID')))
    for (const { client } of replicas) await until(async () => /master_link_status:up/.test(await client.info()))
    for (const { client } of servers) {
      await until(async () => (await client.call('CLUSTER', 'NODES')).match(/slave/g)?.length === 3)
      await until(async () => /state:ok.*slots_ok:16384/s.test(await client.call('CLUSTER', 'INFO')))
    }
    return {
      store: { url: `valkey://127.0.0.1:${servers[0].port}`, cluster: true, nodes: servers.slice(1).map(addressOf) },
      primaryOf: (key) => primaries.findLast((_, i) => edge(i) <= new Command('get', [key]).getSlot()),
    }
  })
}

/** A primary, two replicas and three sentinels. The sentinels have a password of their own. */
export function startSentinel(program) {
  return startGroup(program, async (start) => {
    const data = [...DATA, 'requirepass for-data', 'masterauth for-data']
    const primary = await start(data, 'for-data')
    for (let i = 0; i < 2; i++) await start([...data, `replicaof 127.0.0.1 ${primary.port}`], 'for-data')
    await until(async () => (await primary.client.info()).match(/state=online/g)?.length === 2)
    const watch = [
      'requirepass for-sentinels',
      `sentinel monitor remit 127.0.0.1 ${primary.port} 2`,
      'sentinel auth-pass remit for-data',
      `sentinel down-after-milliseconds remit ${DETECTION_MS}`,
      'sentinel failover-timeout remit 5000',
    ]
    const sentinels = []
    for (let i = 0; i < 3; i++) sentinels.push(await start(watch, 'for-sentinels', '--sentinel'))
    for (const { client } of sentinels)
      for (const kind of ['SENTINELS', 'REPLICAS'])
        await until(async () => (await client.call('SENTINEL', kind, 'remit')).length === 2)
    const [first, ...others] = sentinels.map(addressOf)
    const sentinel = { name: 'remit', password: 'for-sentinels' }
    return { store: { url: `valkey://:for-data@${first}`, sentinel, nodes: others }, primaryOf: () => primary }
  })
}

const DATA = ['save ""', 'appendonly yes', 'appendfsync no', 'repl-diskless-sync-delay 0']
const addressOf = ({ port }) => `127.0.0.1:${port}`

async function startGroup(program, arrange) {
  const root = mkdtempSync(join(tmpdir(), 'remit-valkey-'))
  const servers = []
  const start = async (lines, password, ...flags) => {
    const [dir, port] = [mkdtempSync(join(root, 'server-')), await freePort()]
    writeFileSync(join(dir, 'conf'), ['bind 127.0.0.1', `port ${port}`, `dir ${dir}`, ...lines, ''].join('\n'))
    const child = spawn(program, [join(dir, 'conf'), ...flags], { stdio: ['ignore', 'pipe', 'inherit'] })
    const client = new Redis({ host: '127.0.0.1', port, password, lazyConnect: true })
    const kill = async () => {
      client.disconnect()
      if (child.kill('SIGKILL')) await once(child, 'exit')
    }
    servers.push({ port, client, kill })
    await new Promise((resolve, reject) => {
      createInterface(child.stdout).on('line', (line) => /Ready to accept|\+monitor/.test(line) && resolve())
      child.once('exit', (code) => reject(new Error(`valkey-server exited with ${code}`)))
    })
    return { port, client, kill }
  }
  const stop = async () => {
    await Promise.all(servers.map(({ kill }) => kill()))
    rmSync(root, { recursive: true, force: true, maxRetries: 3 })
  }
  try {
    return { ...(await arrange(start)), stop }
  } catch (error) {
    await stop()
    throw error
  }
}

async function until(holds) {
  for (let i = 0; i < 600; i++) {
    if (await holds().catch(() => false)) return
    await sleep(100)
  }
  throw new Error(`Valkey never reached this state: ${holds}`)
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}
