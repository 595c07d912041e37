import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import { loadConfig } from '../../../gateway/index.ts'
import { silenceLimitMs } from '../../../gateway/upstream/transport.ts'
import { CLIENTS, connectWith, converse } from '../../quirks/clients.ts'
import { scratch, startGateway, writeSetup } from '../../support/gateway.ts'

const SERVER = fileURLToPath(new URL('../../quirks/locking-server.mjs', import.meta.url))

test('a stdio server that holds a lock and opens slowly never meets a second copy of itself', async () => {
  // Only a server that stays silent past the probe's patience is started again, and then after the first has gone.
  const cases = [
    { client: '1.x', env: { OPENS_IN: '5000' }, starts: 1 },
    { client: '2.x, stateless first', env: { OPENS_IN: '5000' }, starts: 1 },
    { client: '2.x, stateless first', env: { OPENS_IN: '5000', ERA: 'stateless' }, starts: 1 },
    { client: '2.x, stateless first', env: { ERA: 'mute' }, starts: 2 },
  ].map((it) => ({ ...it, cwd: scratch() }))
  const upstreams = cases.map(({ env, cwd }, i) => [`s${i}`, { command: process.execPath, args: [SERVER], env, cwd }])
  const gateway = await startGateway({ upstreams: Object.fromEntries(upstreams) })
  const agent = await gateway.offlineRun()
  const seen = await Promise.all(
    cases.map(async ({ client, cwd }, i) => {
      const { results } = await converse(await connectWith(CLIENTS[client], `${gateway.url}/mcp/s${i}`, agent.fetch))
      return [results[1].content[0].text, readFileSync(join(cwd, 'starts'), 'utf8').length]
    }),
  )
  expect(seen).toEqual(cases.map(({ starts }) => ['done', starts]))
  expect((await gateway.health()).body.status).toBe('ok')
})

test('a start and a list get the whole of a timeout that is set', () => {
  const upstreams = {
    set: { command: 'x', timeout: '10m' },
    short: { command: 'x', timeout: '5s' },
    unset: { command: 'x' },
  }
  const limits = Object.values(loadConfig(writeSetup({ upstreams }).configFile).upstreams).map((settings) =>
    ['initialize', 'tools/list'].map((method) => silenceLimitMs(settings, method, false) / 1000),
  )
  expect(limits).toEqual([
    [600, 600],
    [60, 5],
    [1800, 60],
  ])
})
