import { describe, expect, test } from 'vitest'
import { loadConfig } from '../../gateway/config/load.ts'
import { accessToken, LOGIN, provider } from '../identity/support.ts'
import { ADMIN_TOKEN, ISSUER, writeSetup } from '../support/gateway.ts'
import { tryTool } from '../support/mcp.ts'
import { starter } from './support.ts'

const AUDIENCE = 'api://remit-admin'
const roles = { viewer: { groups: ['audit'] }, approver: [{ sub: 'bot' }], admin: { groups: 'platform' } }

test('people and bots do on the admin routes what their roles allow, and users see their own runs', async () => {
  const { gateway, mock } = await starter()({
    admin: { listen: 0, token: ADMIN_TOKEN, audience: AUDIENCE, roles },
    identity_providers: [provider()],
    issuers: [{ issuer: ISSUER, jwks_file: 'jwks.json', users_of: LOGIN }],
  })
  const send = async (token, method, path, body) => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' }
    const response = await fetch(`${gateway.adminUrl}/admin/v1${path}`, { method, headers, body: JSON.stringify(body) })
    return { status: response.status, text: await response.text() }
  }
  const as = (sub, more) => accessToken({ sub, aud: AUDIENCE, ...more })
  const run = await gateway.startRun({ user: 'ana', run: 'payroll', instruction: 'Fix the payroll' })
  const agent = await run.delegate()
  for (const n of [1, 2]) await tryTool(gateway, agent, 'write', { n })
  const [first, second] = await run.approvals()
  const [ana, ben, viewer, bot] = await Promise.all([as('ana'), as('ben'), as('vi', { groups: ['audit'] }), as('bot')])
  const approve = async (token, { id } = first) =>
    (await send(token, 'POST', `/approvals/${id}`, { approve: true })).status

  const { decision_id } = gateway.decisions('tool')[0]
  const views = `/console/runs/${first.run_id}`
  const ofRun = ['/runs', '/runs/payroll', '/console/runs', `/console/runs?search=${decision_id}`, views]
  for (const path of [...ofRun, `${views}/timeline`, `/console/entries/${decision_id}`]) {
    const sees = async (token) => /Fix the payroll|mock\/write/.test((await send(token, 'GET', path)).text)
    expect([path, ...(await Promise.all([ana, viewer, ben, bot].map(sees)))]).toEqual([path, true, true, false, false])
  }
  for (const path of ['/approvals', `/approvals/${first.id}`, '/console/approvals', `/console/approvals/${first.id}`]) {
    const sees = async (token) => (await send(token, 'GET', path)).text.includes('mock/write')
    expect([path, ...(await Promise.all([ana, viewer, ben, bot].map(sees)))]).toEqual([path, true, true, false, true])
  }
  const bens = await gateway.startRun({ user: 'ben' })
  await tryTool(gateway, bens, 'read')
  const own = JSON.parse((await send(ben, 'GET', '/runs')).text).runs[0].id
  const { key } = JSON.parse((await send(ana, 'GET', views)).text).agents[1]
  expect(JSON.parse((await send(ben, 'GET', `/console/runs/${own}/timeline?agent=${key}`)).text).entries).toEqual([])

  const heldByAgents = [
    run.token,
    agent.token,
    await accessToken({ sub: 'ana' }),
    await as('ana', { aud: [AUDIENCE, 'api://remit'] }),
    await as('ana', { aud: `${gateway.url}/mcp/mock` }),
    await as('ana', { act: { sub: 'agent' } }),
  ]
  for (const token of heldByAgents) expect(await approve(token)).toBe(401)
  expect([await approve(ben), await approve(viewer)]).toEqual([404, 403])
  expect(await tryTool(gateway, ana, 'read')).toBe('invalid-token')
  for (const token of [ana, viewer, bot])
    expect((await send(token, 'POST', '/runs/payroll/revoke', {})).status).toBe(403)
  expect(await tryTool(gateway, agent, 'write', { n: 1 })).toBe('unstated-write')
  expect(mock.got()).toHaveLength(1)

  expect([await approve(ana), await approve(bot, second)]).toEqual([200, 200])
  const admin = await as('ops', { groups: ['platform'] })
  expect((await send(admin, 'POST', '/runs/payroll/revoke', { reason: 'Done' })).status).toBe(204)
  expect(gateway.records().flatMap((it) => (it.admin && it.admin.action !== 'refused' ? it.admin : []))).toMatchObject([
    { action: 'approve', by: 'ana', by_issuer: LOGIN },
    { action: 'approve', by: 'bot' },
    { action: 'revoke', by: 'ops', reason: 'Done' },
  ])
})

describe('the configuration refuses', () => {
  test.each([
    ["the agents' audience", { audience: 'api://remit' }, 1, /approve their own calls/],
    ['roles with no provider', { roles }, 0, /add one under identity_providers/],
    ['a role that fits at any provider', { roles }, 2, /add iss/],
    ['a role that fits everyone', { roles: { admin: {} } }, 1, /expected a claim and its values/],
  ])('%s', (_, admin, providers, message) => {
    const identity_providers = Array.from({ length: providers }, (_, i) => provider({ issuer: `${LOGIN}/${i}` }))
    expect(() => loadConfig(writeSetup({ admin, identity_providers }).configFile)).toThrow(message)
  })
})
