// Runs a command under bubblewrap (bwrap(1)). If no sandbox can be made, the command does not run.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'
import type { Writable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { CONFINE_VARIABLE, type ConfineOrder } from '../../model/confinement.ts'
import { mountsFor } from './mounts.ts'
import { makePlaceholders } from './placeholders.ts'
import { socketFilter } from './socket-filter.ts'

export const SEALED: ConfineOrder = { limits: [{ sealed: true }] }

export interface Sandbox {
  /** Writes that may not last are discarded. Otherwise they fail. */
  overlays: boolean
  /** A sealed command gets a loopback of its own. Otherwise it can open no socket at all. */
  ownNetwork: boolean
}

/** Each holds a command as firmly as the first. Codex's own sandbox allows no new network, and older kernels no overlay. */
const SANDBOXES: Sandbox[] = [true, false].flatMap((overlays) =>
  [true, false].map((ownNetwork) => ({ overlays, ownNetwork })),
)
const ISOLATION = ['--unshare-pid', '--unshare-ipc', '--new-session', '--die-with-parent', '--cap-drop', 'ALL']

/** The most convenient sandbox that works here. Throws bubblewrap's complaint if none does. */
export async function findSandbox(bwrap: string, order: ConfineOrder): Promise<Sandbox> {
  let complaint = ''
  for (const sandbox of SANDBOXES) {
    const { code, stderr } = await run(bwrap, sandbox, order, ['/bin/sh', '-c', ':'], true)
    if (code === 0) return sandbox
    complaint = stderr.trim()
  }
  throw new Error(complaint || 'bubblewrap failed')
}

/** Returns the command's exit code. */
export async function runConfined(bwrap: string, order: ConfineOrder, command: string[]): Promise<number> {
  return (await run(bwrap, await findSandbox(bwrap, order), order, command, false)).code
}

async function run(bwrap: string, sandbox: Sandbox, order: ConfineOrder, command: string[], quiet: boolean) {
  const sealed = order.limits.some((limit) => limit.sealed)
  const mounts = mountsFor(order, sandbox.overlays)
  const network = sealed ? ['--seccomp', '3', ...(sandbox.ownNetwork ? ['--unshare-net'] : [])] : []
  const filter = sealed ? socketFilter(sandbox.ownNetwork) : undefined
  const removePlaceholders = makePlaceholders(mounts)
  try {
    const all = [
      ...ISOLATION,
      ...network,
      ...mounts.args,
      '--unsetenv',
      CONFINE_VARIABLE,
      '--chdir',
      process.cwd(),
      '--',
      ...command,
    ]
    const streams = quiet ? (['ignore', 'ignore', 'pipe'] as const) : (['inherit', 'inherit', 'inherit'] as const)
    const child = spawn(bwrap, all, { stdio: [...streams, filter ? 'pipe' : 'ignore'] })
    const pipe = child.stdio[3] as Writable | null
    // `end` would call shutdown(2), which Codex's sandbox refuses. If bubblewrap ends unread, its exit code says why.
    pipe?.on('error', () => {}).write(filter, () => pipe.destroy())
    const stop = (): boolean => child.kill('SIGKILL')
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, stop)
    const [[code, signal], stderr] = await Promise.all([once(child, 'exit'), child.stderr ? text(child.stderr) : ''])
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.off(signal, stop)
    return { code: (code as number | null) ?? 128 + constants.signals[signal as NodeJS.Signals], stderr }
  } finally {
    removePlaceholders()
  }
}
