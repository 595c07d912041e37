import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { runId } from '../../../gateway/runs/records.ts'
import { openValkey } from '../../../gateway/store/valkey.ts'
import { generateKey } from '../../../gateway/token/keys.ts'
import { times } from '../../runs/support.ts'
import { ISSUER, scratch, startGateway } from '../../support/gateway.ts'
import { tryTool } from '../../support/mcp.ts'
import { startMock } from '../../support/mock-upstream.ts'
import { storeSuite } from '../../support/store-suite.ts'
import { VALKEY } from '../../support/valkey.ts'
import { startCluster, startSentinel } from '../../support/valkey-groups.ts'

/** How many runs act before the kill. `npm run bench -- failover` asks for more, and prints the figures. */
const RUNS = Number(process.env.REMIT_FAILOVER_RUNS ?? 24)
const BUDGET = 3
const log = { info() {}, warn() {}, error() {} }

describe.skipIf(!VALKEY).each([
  ['a cluster', startCluster],
  ['Sentinel', startSentinel],
])('on %s', (name, startGroup) => {
  let group
  beforeAll(async () => {
    group = await startGroup(VALKEY)
  })
  afterAll(() => group?.stop())

  storeSuite(() => openValkey({ ...group.store, clock: Date.now, log }))

  test('a plain URL is refused, with the key to set', async () => {
    const url = group.store.url.replace('for-data', 'for-sentinels')
    await expect(openValkey({ url, clock: Date.now, log })).rejects.toThrow(/Set store\.(cluster|sentinel)/)
  })

  test('a primary is killed under load: no revoked run acts, no budget is overspent, and service resumes', async () => {
    const [mock, key] = [await startMock(), join(scratch(), 'gateway.jwk')]
    writeFileSync(key, JSON.stringify(generateKey()))
    const settings = { upstreams: { mock: { url: mock.url } }, store: group.store, signing_keys: [key] }
    const first = await startGateway(settings)
    const gateways = [first, await startGateway(settings, { privateKey: first.privateKey })]
    const runs = []
    const seen = { calls: 0, refused: 0, actedAfterRevoke: 0, lastRefusal: 0 }
    let loading = true

    /** Calls through each gateway in turn, until the store answers. */
    const call = async (run) => {
      for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(50)) {
        const result = await tryTool(gateways[seen.calls++ % 2], run.agent, 'read', { run: run.name })
        if (result === 'allow' && run.revoked) seen.actedAfterRevoke++
        if (result !== 'store-unavailable') return result
        seen.refused++
        seen.lastRefusal = performance.now()
      }
      throw new Error('Service did not resume')
    }
    // Tokens are signed offline, so a store that lost a run would let it start again.
    const load = times(12, async (worker) => {
      for (let i = 0; loading; i++) {
        const run = { name: `${worker}-${i}` }
        run.agent = await first.offlineRun({ run: run.name, grant: { access: 'read', max_calls: BUDGET } })
        runs.push(run)
        await call(run)
        // A revocation that was answered with an error may or may not hold, so an operator repeats it.
        while (i % 2 && !run.revoked) {
          run.revoked = (await first.admin('POST', `/runs/${run.name}/revoke`, {})).status === 204
          if (!run.revoked) await sleep(50)
        }
        while ((await call(run)) === 'allow');
      }
    })
    await expect.poll(() => runs.length, { timeout: 300_000 }).toBeGreaterThan(RUNS)
    const id = runId({ issuer: ISSUER, user: 'user-17', run: runs.at(-1).name })
    await group.primaryOf(`remit:run:${id}`).kill()
    const killedAt = performance.now()
    seen.refused = 0
    await expect.poll(() => seen.refused, { timeout: 60_000 }).toBeGreaterThan(0)
    for (const gateway of gateways)
      await expect.poll(async () => (await gateway.health()).status, { timeout: 120_000 }).toBe(200)
    loading = false
    await load
    const outage = (seen.lastRefusal - killedAt) / 1000

    for (const run of runs) expect(await call(run), run.name).toBe(run.revoked ? 'revoked' : 'budget-spent')
    const forwarded = mock.got().map((it) => JSON.stringify(it))
    const counts = runs.map((run) => forwarded.filter((it) => it.includes(`"${run.name}"`)).length)
    expect([seen.actedAfterRevoke, Math.max(...counts)]).toEqual([0, BUDGET])
    expect(await call({ name: 'new', agent: await first.offlineRun({ run: 'new' }) })).toBe('allow')
    const revoked = runs.filter((it) => it.revoked).length
    expect(revoked).toBeGreaterThan(0)
    if (process.env.REMIT_FAILOVER_RUNS)
      console.log(
        `On ${name}: ${runs.length} runs, ${revoked} revoked, ${seen.calls} calls, refusals for ${outage.toFixed(1)} s`,
      )
  })
})
