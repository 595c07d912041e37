import { once } from 'node:events'
import { get } from 'node:http'
import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { expect, onTestFinished, test } from 'vitest'
import { SealedCookies } from '../../gateway/doors/browser/cookies.ts'
import { SignIn } from '../../gateway/doors/browser/sign-in.ts'
import { generateKey, importSigningKey } from '../../gateway/token/keys.ts'
import { startGateway } from '../support/gateway.ts'
import { tryTool } from '../support/mcp.ts'
import { startMock } from '../support/mock-upstream.ts'
import { CLIENT, startOidc, userAgent } from '../support/oidc.ts'

test("finds a real provider's keys by discovery, and takes its access token but not its ID token", async () => {
  const oidc = await startOidc()
  onTestFinished(oidc.close)
  const upstreams = { mock: { url: (await startMock()).url } }
  const gateway = await startGateway({ upstreams, identity_providers: [oidc.entry()] })
  const { access_token, id_token } = await oidc.signIn('ana')
  expect(await tryTool(gateway, access_token, 'read')).toBe('allow')
  expect(gateway.decisions('tool')[0].input).toMatchObject({ user: 'ana', claims: { groups: ['engineering'] } })
  expect(await tryTool(gateway, id_token, 'read')).toBe('invalid-token')
})

test('a sign-in ends only in the browser that began it', async () => {
  const oidc = await startOidc()
  const app = new Hono()
    .get('/', async (c) => c.redirect(await signIn.begin(c, '/next')))
    .get('/callback', async (c) => c.json(await signIn.finish(c)))
    .onError((error, c) => c.text(error.message, 400))
  const server = serve({ fetch: app.fetch, port: 0, hostname: '127.0.0.1', overrideGlobalObjects: false })
  onTestFinished(() => [oidc, server].map((it) => it.close()))
  await once(server, 'listening')
  const url = `http://127.0.0.1:${server.address().port}`
  const cookies = new SealedCookies({ signingKeys: [importSigningKey(generateKey())], clock: Date.now }, 'test', url)
  const signIn = new SignIn(cookies, `${url}/callback`, oidc.entry({ user_claim: 'sub' }), CLIENT)

  const [ana, ben] = [userAgent('ana'), userAgent('ben')]
  const callback = (await ana.visit(url, { until: `${url}/callback` })).url
  expect((await ben.visit(callback)).text).toContain('began no sign-in')
  await ben.visit(url, { until: oidc.issuer })
  expect((await ben.visit(callback)).text).toContain('"state"')
  const person = { issuer: oidc.issuer, user: 'ana', claims: { groups: ['engineering'] } }
  expect(JSON.parse((await ana.visit(callback)).text)).toEqual({ person, next: '/next' })
})

test('two links that are opened before signing in each come back to their own page', async () => {
  const oidc = await startOidc()
  onTestFinished(oidc.close)
  const { adminUrl } = await startGateway({ admin: { listen: 0, roles: {} }, identity_providers: [oidc.entry()] })
  const browser = userAgent('ana')
  const tabs = []
  for (const next of ['page=runs', 'page=approvals'])
    tabs.push(await browser.visit(`${adminUrl}/console/sign-in?next=${next}`, { until: oidc.issuer }))
  const outcomes = []
  for (const tab of tabs) {
    const { url } = await browser.visit(tab.url, { until: `${adminUrl}/console/#` })
    const [address, proof] = url.split('#')[1].split('&signed-in=')
    const init = { method: 'POST', headers: { 'remit-signed-in': proof } }
    outcomes.push([address, (await browser.visit(`${adminUrl}/console/session`, init)).status])
  }
  expect(outcomes).toEqual([
    ['page=runs', 200],
    ['page=approvals', 200],
  ])
})

test("the console's session goes only to a listed user, and to no other port of the host", async () => {
  const oidc = await startOidc()
  onTestFinished(oidc.close)
  const { adminUrl } = await startGateway({
    admin: { listen: 0, roles: {} },
    identity_providers: [oidc.entry({ users: ['ana'] })],
  })
  const signIn = async (user) => {
    const browser = userAgent(user)
    const { url } = await browser.visit(`${adminUrl}/console/sign-in`, { until: `${adminUrl}/console/#` })
    const cookie = [...browser.cookies].map((pair) => pair.join('=')).join('; ')
    const collect = async (headers) =>
      (await fetch(`${adminUrl}/console/session`, { method: 'POST', headers: { cookie, ...headers } })).json()
    return { cookieAlone: await collect(), both: await collect({ 'remit-signed-in': url.split('signed-in=')[1] }) }
  }
  const ana = await signIn('ana')
  expect([ana.cookieAlone.token, ana.both.token]).toEqual([undefined, expect.stringMatching(/^session~/)])
  expect((await signIn('ben')).both.error.message).toContain('not among')

  const [answer] = await once(get(`${adminUrl}/console/sign-in`, { headers: { host: '127.0.0.1:3000' } }), 'response')
  expect(answer.resume().headers.location).toMatch(/^\.\/#signed-in=/)
})
