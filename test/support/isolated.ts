// Runs a program that uses other people's packages beside a gateway, with an emptied environment and only loopback.
import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { expect } from 'vitest'
import { CLI } from './cli.ts'
import { handleOn } from './gateway.ts'

const BESIDE_GATEWAY = fileURLToPath(new URL('beside-gateway.mjs', import.meta.url))
const NAMESPACES = ['--map-root-user', '--net', '--pid', '--mount-proc', '--kill-child']

/** The gateway's address inside the namespace, where every port is free. */
export const ISOLATED_URL = 'http://127.0.0.1:8787'

/** Expects the command to succeed. Returns what it printed as `output`, beside the gateway's log. */
export async function runIsolated(setup, command, { env, cwd } = {}) {
  const inside = [process.execPath, BESIDE_GATEWAY, CLI, setup.configFile, ...command]
  const args = [...NAMESPACES, 'sh', '-c', 'ip link set lo up && "$@"', 'sh', ...inside]
  const emptied = { HOME: setup.dir, PATH: '/usr/bin:/bin:/usr/sbin:/sbin', ...env }
  const { error, stdout, stderr } = await new Promise((resolve) => {
    const options = { cwd, env: emptied, timeout: 400_000, killSignal: 'SIGKILL' }
    execFile('unshare', args, options, (error, stdout, stderr) => resolve({ error, stdout, stderr }))
  })
  expect(error ? (error.code ?? error.signal) : 0, stdout + stderr).toBe(0)
  return { ...handleOn(setup, {}), output: stdout }
}
