// `remit check` finds what would stop `remit serve`, so that a deployment can fail before it replaces anything.
import { existsSync, readdirSync, statSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { pinsSchema } from '../config/flow-schema.ts'
import { loadConfig, loadSections } from '../config/load.ts'
import { policySchema } from '../config/policy-schema.ts'
import type { Config } from '../config/schema.ts'
import { pathFrom } from '../config/values.ts'
import { durationSchema } from '../model/duration.ts'
import { RemitError } from '../model/errors.ts'
import { HttpClient } from '../outbound/client.ts'
import { readLock } from '../upstream/pins.ts'
import type { ConfigOptions } from './options.ts'
import { print, printError } from './output.ts'
import { usage } from './wording.ts'

interface CheckOptions extends ConfigOptions {
  allowMissing?: string[]
  offline?: boolean
  ready?: string
}

const HEALTH_BOUNDS = { maxBytes: 16 * 1024 * 1024, timeoutMs: 60_000 }

export async function check({ config: file, allowMissing = [], offline, ready }: CheckOptions): Promise<void> {
  if (ready !== undefined) {
    const seconds = durationSchema.safeParse(/^\d+$/.test(ready) ? Number(ready) : ready).data
    if (seconds === undefined) throw usage('--ready: expected a duration, such as 90s or 2m')
    await startAndStop(loadConfig(file), seconds)
    return print(`${file} starts a gateway that is ready.`)
  }
  const excuses = allowMissing.filter(isMissing).map((it) => (it.startsWith('/') ? `${it}/` : `variable ${it} is`))
  const skipped = new Set([
    ...(await unchecked(excuses, () => loadConfig(file))),
    ...(await unchecked(excuses, () => checkPins(file))),
    ...(await unchecked(excuses, () => checkPolicy(file, offline))),
  ])
  for (const line of skipped) printError(`Not checked: ${line}`)
  print(`Found nothing wrong with ${file}.`)
}

/** Kubernetes mounts an optional Secret that does not exist as a folder with nothing but its own dot files. */
function isMissing(name: string): boolean {
  if (!name.startsWith('/')) return !process.env[name]
  return !existsSync(name) || (statSync(name).isDirectory() && readdirSync(name).every((it) => it.startsWith('..')))
}

/** Runs a check, and returns its problems that have an excuse. It throws the others. */
async function unchecked(excuses: string[], work: () => unknown): Promise<string[]> {
  try {
    await work()
    return []
  } catch (error) {
    if (!(error instanceof RemitError)) throw error
    const lines = error.message.split('\n')
    const real = lines.filter((line) => !excuses.some((it) => `${line.replace(/[:;] /g, '/ ')}/`.includes(it)))
    if (real.length > 0) throw new RemitError(error.code, real.join('\n'))
    return lines
  }
}

function checkPins(file: string): void {
  const { pins } = loadSections(file, (folder) => ({ pins: pinsSchema(pathFrom(folder)).optional() }))
  if (pins) readLock(pins.file)
}

async function checkPolicy(file: string, offline = false): Promise<void> {
  const { policy } = loadSections(file, (folder) => ({ policy: policySchema(pathFrom(folder)).optional() }))
  if (!policy || (offline && policy.origin.kind === 'url')) return
  const { loadOnce } = await import('../policy/operator/source.ts')
  await loadOnce(policy)
}

async function startAndStop(config: Config, seconds: number): Promise<void> {
  const deadline = Date.now() + 1000 * seconds
  const { createGateway } = await import('../server.ts')
  // Readiness is asked on a listener of the check's own, which has no TLS and takes nobody's port.
  const tls = config.tls && { ...config.tls, listeners: config.tls.listeners.filter((it) => it !== 'health') }
  const gateway = await createGateway({ ...config, tls, health: { listen: { host: '127.0.0.1', port: 0 } } })
  const http = new HttpClient({ direct: true })
  try {
    for (;;) {
      const { status, body } = await http.request(`${gateway.healthUrl}/readyz`, HEALTH_BOUNDS)
      if (status === 200) return
      if (Date.now() > deadline)
        throw new RemitError('invalid-config', `The gateway was not ready within ${seconds} s: ${body}`)
      await sleep(250)
    }
  } finally {
    await http.close()
    await gateway.close()
  }
}
