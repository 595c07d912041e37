import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { findProgram } from '../../../build/tools.ts'
import { CLI, serve } from '../../support/cli.ts'
import { scratch, writeSetup } from '../../support/gateway.ts'
import { tryTool } from '../../support/mcp.ts'
import { startMock } from '../../support/mock-upstream.ts'

const BWRAP = findProgram('bwrap')

// The gateway gets a small file system of its own. This starts it there, and fills it at each SIGUSR2.
const launcher = (disk) => `
if (!process.env.ON_SMALL_DISK) {
  const flags = ['--die-with-parent', '--dev-bind', '/', '/', '--size', '12000000', '--tmpfs', ${JSON.stringify(disk)}]
  const env = { ...process.env, ON_SMALL_DISK: '1' }
  require('node:child_process').spawn(${JSON.stringify(BWRAP)}, [...flags, ...process.argv], { env, stdio: 'inherit' })
} else {
  process.on('SIGUSR2', () => {
    try {
      for (;;) require('node:fs').appendFileSync(${JSON.stringify(join(disk, 'filler'))}, Buffer.alloc(4096))
    } catch {
      console.error('filled')
    }
  })
  console.error('pid', String(process.pid))
  require(${JSON.stringify(CLI)})
}`

test.skipIf(!BWRAP)(
  'on a disk with no room, health and refusals say so, and runs can be stopped again and again',
  async () => {
    const [mock, disk] = [await startMock(), scratch()]
    const setup = writeSetup({ upstreams: { mock: { url: mock.url } }, state_dir: disk })
    const cli = join(setup.dir, 'launcher.cjs')
    writeFileSync(cli, launcher(disk))
    const gateway = await serve(setup, { cli })
    const pid = Number(gateway.stderr.find((it) => it.startsWith('pid ')).slice(4))
    const fill = async () => {
      gateway.stderr.length = 0
      process.kill(pid, 'SIGUSR2')
      await expect.poll(() => gateway.stderr, { timeout: 30_000 }).toContain('filled')
    }
    const runs = []
    for (let i = 0; i < 10; i++) {
      runs.push(await gateway.offlineRun({ run: `run-${i}` }))
      expect(await tryTool(gateway, runs[i], 'read')).toBe('allow')
    }
    await fill()
    const { body } = await gateway.health()
    expect(body).toMatchObject({
      status: 'degraded',
      store: { status: 'full', error: expect.stringContaining('disk') },
    })
    expect(await tryTool(gateway, await gateway.offlineRun(), 'read')).toBe('store-unavailable')
    expect(gateway.decisions().at(-1).result.reasons[0].message).toContain('store is full')
    for (const [i, run] of runs.entries()) {
      expect((await gateway.admin('POST', `/runs/run-${i}/revoke`, {})).status).toBe(204)
      expect(await tryTool(gateway, run, 'read')).toBe('revoked')
      await fill()
    }
    expect(mock.got()).toHaveLength(10)
  },
)
