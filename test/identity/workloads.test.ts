import { expect, test } from 'vitest'
import { startRun } from '../../gateway/sdk/index.ts'
import { startGateway } from '../support/gateway.ts'
import { tryTool } from '../support/mcp.ts'
import { startMock } from '../support/mock-upstream.ts'
import { accessToken, provider } from './support.ts'

const tokenOf = (uid, namespace = 'agents') =>
  accessToken({
    sub: `system:serviceaccount:${namespace}:a`,
    jti: crypto.randomUUID(),
    'kubernetes.io': { pod: { uid } },
  })

test("a pod has one run, whichever of its tokens it shows, and another namespace's pod has none", async () => {
  const mock = await startMock()
  const entry = provider({
    users: ['system:serviceaccount:agents:*'],
    run_claim: 'kubernetes.io.pod.uid',
    grant: { access: 'read', max_calls: 2 },
  })
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url } }, identity_providers: [entry] })
  const start = (uid) => startRun({ gateway: gateway.url, accessToken: () => tokenOf(uid) })
  const read = (agent) => tryTool(gateway, agent, 'read')
  const status = async (token, body = {}) => (await gateway.api(await token, 'POST', '/runs', body)).status

  expect([await read(await start('one')), await read({ token: await tokenOf('one') })]).toEqual(['allow', 'allow'])
  expect(await read(await start('one'))).toBe('budget-spent')
  expect(await read({ token: await tokenOf('one') })).toBe('budget-spent')
  expect(await status(tokenOf('one'), { run: 'fresh' })).toBe(403)
  expect(await status(tokenOf('one'), { run: 'one' })).toBe(201)
  expect([await status(tokenOf('three', 'other')), await status(tokenOf(undefined))]).toEqual([401, 401])
  expect(mock.got()).toHaveLength(2)
  expect(await read(await start('two'))).toBe('allow')
})
