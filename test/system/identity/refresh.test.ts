import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { pressConnect, startOAuthServer } from '../../identity/oauth-server.ts'
import { serve } from '../../support/cli.ts'
import { ISSUER, writeSetup } from '../../support/gateway.ts'
import { openSession, post } from '../../support/mcp.ts'
import { startOidc, userAgent } from '../../support/oidc.ts'
import { startValkey, VALKEY } from '../../support/valkey.ts'

/** `npm run bench -- refresh` sets it. Refresh tokens then live five seconds too, which takes a machine that is not busy. */
const SOAK_SECONDS = Number(process.env.REMIT_SOAK_SECONDS ?? 0)

test.skipIf(!VALKEY)('three gateways share rotating tokens that live five seconds, across a kill -9', async () => {
  const oidc = await startOidc({ accessTtl: 5, refreshTtl: SOAK_SECONDS ? 5 : 600 })
  const server = await startOAuthServer(oidc.issuer)
  onTestFinished(() => [oidc, server].map((it) => it.close()))
  const { settings } = await startValkey()
  const setup = writeSetup({
    ...settings,
    issuers: [{ issuer: ISSUER, jwks_file: 'jwks.json', users_of: oidc.issuer }],
    identity_providers: [oidc.entry()],
    upstreams: { who: { url: server.url, auth: { oauth: {} } } },
    decision_log: {},
    history: { enabled: false },
  })
  const gateways = await Promise.all([1, 2, 3].map(() => serve(setup)))
  const [victim, survivor] = gateways
  let [id, running] = [0, true]
  const answers = []
  const workers = []
  for (const user of ['ana', 'ben']) {
    const run = await survivor.startRun({ user })
    await pressConnect(
      userAgent(user),
      (await survivor.api(run.token, 'GET', '/credentials')).body.credentials[0].connect_url,
    )
    const session = await openSession(survivor, 'who', run)
    const work = async (gateway) => {
      while (running && !gateway.killed) {
        const answer = await post(
          gateway,
          'who',
          run,
          { id: ++id, method: 'tools/call', params: { name: 'whoami' } },
          session,
        ).catch((error) => ({ text: String(error) }))
        if (!gateway.killed) answers.push(answer.message?.result?.content[0].text === user ? 'ok' : answer.text)
      }
    }
    workers.push(...[...gateways, ...gateways].map(work))
  }
  const refreshes = () => oidc.grants.filter((it) => it === 'refresh_token').length
  await sleep((SOAK_SECONDS || 8) * 500)
  // A gateway that dies between sending a refresh token and storing the answer loses that token, as any client would.
  const tokenRequests = []
  oidc.onRequest = ({ url }) => url === '/token' && tokenRequests.push(Date.now())
  await expect
    .poll(() => tokenRequests.length > 0 && Date.now() - tokenRequests.at(-1) > 500, { timeout: 60_000, interval: 20 })
    .toBe(true)
  victim.killed = true
  await victim.stop('SIGKILL')
  await sleep((SOAK_SECONDS || 8) * 500)
  running = false
  await Promise.all(workers)

  console.log(`${answers.length} calls and ${refreshes()} refreshes`)
  expect([answers.filter((it) => it !== 'ok'), oidc.revoked]).toEqual([[], []])
  expect(refreshes()).toBeGreaterThanOrEqual(4)
  const journal = join(dirname(settings.signing_keys[0]), 'appendonlydir')
  const stored = readdirSync(journal).map((it) => readFileSync(join(journal, it), 'latin1'))
  const kept = [...stored, ...gateways.flatMap((it) => it.stderr)].join('\n')
  expect([kept.includes('credential:'), oidc.issued.filter((it) => kept.includes(it))]).toEqual([true, []])
})
