// Starts the programs under test on loopback, and reads their cost from Linux's /proc.
import { type SpawnOptions, spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { type AddressInfo, connect, createServer } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'

const MICROSECONDS_PER_TICK = 10_000
const START_LIMIT_MS = 300_000

export interface Running {
  pid: number
  stop(): Promise<void>
}

const running = new Set<number>()

process.on('exit', () => {
  for (const pid of running) signalGroup(pid, 'SIGKILL')
})
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))

/** Resolves once the program accepts connections on `port`. */
export async function start(
  port: number,
  program: string,
  args: string[],
  options: SpawnOptions = {},
): Promise<Running> {
  const child = spawn(program, args, { stdio: 'ignore', ...options, detached: true })
  await once(child, 'spawn')
  const pid = child.pid ?? 0
  const exited = once(child, 'exit')
  running.add(pid)
  for (const deadline = Date.now() + START_LIMIT_MS; !(await accepts(port)); await sleep(5)) {
    if (child.exitCode !== null || Date.now() > deadline) throw new Error(`${program} ${args.join(' ')} did not start`)
  }
  const stop = async (): Promise<void> => {
    signalGroup(pid, 'SIGTERM')
    await Promise.race([exited, sleep(3000, undefined, { ref: false })])
    signalGroup(pid, 'SIGKILL')
    running.delete(pid)
  }
  return { pid, stop }
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  await new Promise((resolve) => server.close(resolve))
  return port
}

/** User and system time of all their threads, in microseconds. */
export function cpuOf(pids: number[]): number {
  const ticks = pids.flatMap((pid) => statOf(pid).slice(11, 13))
  return ticks.reduce((sum, it) => sum + Number(it), 0) * MICROSECONDS_PER_TICK
}

/** The same, for the children of this process that have ended, and for theirs. */
export function cpuOfEndedChildren(): number {
  const [user, system] = statOf(process.pid).slice(13, 15)
  return (Number(user) + Number(system)) * MICROSECONDS_PER_TICK
}

/** Resident megabytes: now, at their peak, or without the pages of files. */
export function memoryOf(pids: number[], field: 'VmRSS' | 'VmHWM' | 'RssAnon'): number {
  const pattern = new RegExp(`${field}:\\s+(\\d+)`)
  return (
    pids.reduce((sum, pid) => sum + Number(pattern.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]), 0) / 1024
  )
}

export function childrenOf(parent: number): number[] {
  const pids = readdirSync('/proc').map(Number).filter(Boolean)
  return pids.filter((pid) => Number(statOf(pid)[1]) === parent)
}

/** The fields after the program's name. */
function statOf(pid: number): string[] {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'utf8')
      .replace(/^.*\) /s, '')
      .split(' ')
  } catch {
    return []
  }
}

function accepts(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1')
  return once(socket, 'connect').then(
    () => Boolean(socket.destroy()),
    () => false,
  )
}

function signalGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-pid, signal)
  } catch {
    // It has gone already.
  }
}
