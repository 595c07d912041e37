import { expect, onTestFinished, test, vi } from 'vitest'
import { Orchestrator } from '../gateway/sdk/index.ts'
import { generateKey } from '../gateway/token/keys.ts'

const HOUR = 3_600_000

test('tokens renew through a long run, unless a ttl is their deadline', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] })
  onTestFinished(() => vi.useRealTimers())
  const orchestrator = new Orchestrator({ issuer: 'i', privateKey: generateKey(), clock: () => Date.now() })
  const run = await orchestrator.startRun({ user: 'u', grant: { access: 'read' } })
  const renewing = [run, await run.delegate(), await run.delegate({ ttl: '1h', autoRenew: true })]
  const timed = await run.delegate({ ttl: '10m' })
  const deadline = timed.expiresAt
  // Signing takes real time, which the fake clock does not wait for.
  const renewals = renewing.map((agent) => vi.spyOn(agent, 'renew'))
  for (const end = Date.now() + 3 * HOUR; Date.now() < end; ) {
    await vi.advanceTimersByTimeAsync(HOUR / 30)
    await Promise.all(renewals.flatMap(({ mock }) => mock.results.map(({ value }) => value)))
    for (const agent of renewing) expect(agent.expiresAt.getTime()).toBeGreaterThan(Date.now())
  }
  expect(renewals[0].mock.calls.length).toBeLessThanOrEqual(6)
  expect(timed.expiresAt).toEqual(deadline)
})
