import * as v2 from '@modelcontextprotocol/client'
import { ElicitationCompleteNotificationSchema } from '@modelcontextprotocol/sdk/types.js'
import { expect, onTestFinished, test, vi } from 'vitest'
import { loadConfig } from '../../gateway/index.ts'
import { startRun } from '../../gateway/sdk/index.ts'
import { startFixture } from '../conformance/http.ts'
import { ISSUER, startGateway, writeSetup } from '../support/gateway.ts'
import { connect, decisionOf } from '../support/mcp.ts'
import { startMock } from '../support/mock-upstream.ts'
import { startOidc, userAgent } from '../support/oidc.ts'
import { pressConnect, startOAuthServer } from './oauth-server.ts'

async function start({ server: options, ...settings } = {}) {
  const oidc = await startOidc()
  const server = await startOAuthServer(oidc.issuer, options)
  onTestFinished(() => [oidc, server].map((it) => it.close()))
  const upstreams = { who: { url: server.url, auth: { oauth: {} } } }
  const issuers = [{ issuer: ISSUER, jwks_file: 'jwks.json', users_of: oidc.issuer }]
  const gateway = await startGateway({ upstreams, issuers, identity_providers: [oidc.entry()], ...settings })
  const runOf = async (user) => startRun({ gateway: gateway.url, accessToken: (await oidc.signIn(user)).access_token })
  const linkOf = async (run) => (await gateway.api(run.token, 'GET', '/credentials')).body.credentials[0].connect_url
  return { oidc, server, gateway, upstreams, runOf, linkOf }
}

const whoami = (client) => client.callTool({ name: 'whoami' })
const textOf = async (result) => (await result).content[0].text

test('a session that began unconnected is asked to open a link, and then goes on as its user', async () => {
  const { gateway, server, runOf } = await start()
  const completed = vi.fn()
  const client = await connect(gateway, 'who', await runOf('ana'), {
    capabilities: { elicitation: { url: {} } },
    prepare: (it) => it.setNotificationHandler(ElicitationCompleteNotificationSchema, completed),
  })
  expect((await client.listTools()).tools.map((it) => it.name)).toEqual(['remit_connect'])
  const { code, elicitations } = await whoami(client).catch((error) => error)
  expect(code).toBe(-32042)
  const [{ url, elicitationId }] = elicitations

  const ben = await pressConnect(userAgent('ben'), url)
  expect([ben.status, ben.text]).toEqual([403, expect.stringContaining('for someone else')])
  const ana = userAgent('ana')
  await ana.visit(url)
  expect((await ana.visit(url, { method: 'POST', headers: { origin: 'http://127.0.0.1:1' } })).status).toBe(403)
  expect((await gateway.admin('GET', '/credentials')).body.credentials).toEqual([])
  expect(server.calls).toEqual([])

  expect((await pressConnect(ana, url)).text).toContain('who is connected')
  await expect.poll(() => completed.mock.calls[0]?.[0].params, { timeout: 20_000 }).toEqual({ elicitationId })
  expect(await textOf(client.callTool({ name: 'remit_connect' }))).toContain('is connected')
  expect(await textOf(whoami(client))).toBe('ana')
  expect((await client.listTools()).tools.map((it) => it.name)).toEqual(['whoami', 'deploy'])
  expect((await gateway.health()).body.upstreams.who.status).toBe('ok')
})

test("a client that opens no links is told one, which serves an issuer's user too", async () => {
  const { gateway } = await start()
  const client = await connect(gateway, 'who', await gateway.startRun({ user: 'ana' }))
  const refused = await whoami(client)
  expect(decisionOf(refused).reasons[0].rule).toBe('credential-missing')
  await pressConnect(userAgent('ana'), /http\S+/.exec(refused.content[0].text)[0])
  expect(await textOf(whoami(client))).toBe('ana')
})

test('a stateless client is asked for input, and its repeated call waits for the user', async () => {
  const fixture = await startFixture()
  onTestFinished(() => fixture.close())
  const oidc = await startOidc()
  onTestFinished(oidc.close)
  // It adds a challenge in front of a server that speaks stateless MCP.
  const front = await startMock({
    async handle(message, response, { url, headers }) {
      if (url.includes('well-known'))
        return response.end(
          JSON.stringify({ resource: front.url, authorization_servers: [oidc.issuer], scopes_supported: ['tools'] }),
        )
      if (!headers.authorization) return response.writeHead(401).end()
      const { host, 'content-length': _, ...sent } = headers
      const answer = await fetch(fixture.url, { method: 'POST', headers: sent, body: JSON.stringify(message) })
      return response
        .writeHead(answer.status, { 'content-type': answer.headers.get('content-type') })
        .end(await answer.text())
    },
  })
  const gateway = await startGateway({
    upstreams: { it: { url: front.url, auth: { oauth: {} } } },
    identity_providers: [oidc.entry({ grant: { access: 'destructive' } })],
  })
  const run = await startRun({ gateway: gateway.url, accessToken: (await oidc.signIn('ana')).access_token })
  const client = new v2.Client(
    { name: 'test', version: '1' },
    { capabilities: { elicitation: { url: {} } }, versionNegotiation: { mode: 'auto' } },
  )
  onTestFinished(() => client.close())
  client.setRequestHandler('elicitation/create', ({ params }) => {
    void pressConnect(userAgent('ana'), params.url)
    return { action: 'accept' }
  })
  await client.connect(new v2.StreamableHTTPClientTransport(new URL(`${gateway.url}/mcp/it`), { fetch: run.fetch }))
  expect(await textOf(client.callTool({ name: 'test_simple_text' }))).toContain('simple text')
  expect(front.got().map((it) => it.message.params.inputResponses)).toEqual([undefined])
})

test('a token is refreshed once for many calls, after a 401 too, and a provider that is down costs no connection', async () => {
  const { gateway, oidc, server, linkOf } = await start()
  const run = await gateway.startRun({ user: 'ana', ttl: '1d' })
  await pressConnect(userAgent('ana'), await linkOf(run))
  const client = await connect(gateway, 'who', run)
  const refreshes = () => oidc.grants.filter((it) => it === 'refresh_token').length
  const many = async () => new Set(await Promise.all(Array.from({ length: 8 }, () => textOf(whoami(client)))))
  gateway.clock.advance(601)
  expect([await many(), refreshes()]).toEqual([new Set(['ana']), 1])
  server.refused.add(oidc.issued.at(-2))
  expect([await many(), refreshes()]).toEqual([new Set(['ana']), 2])

  oidc.close()
  gateway.clock.advance(601)
  expect(await textOf(whoami(client))).toMatch(/cannot reach http:.*\[credential-missing\]/)
  await oidc.reopen()
  gateway.clock.advance(2)
  expect([await textOf(whoami(client)), server.calls.length, oidc.revoked]).toEqual(['ana', 17, []])

  await (await oidc.provider.RefreshToken.find(oidc.issued.at(-1))).destroy()
  gateway.clock.advance(601)
  expect(await textOf(whoami(client))).toContain('has not connected who')
})

test('a user and an admin can each list and disconnect, which revokes the token', async () => {
  const { gateway, oidc, runOf, linkOf } = await start()
  const [run, ana] = [await runOf('ana'), userAgent('ana')]
  const connected = async () => (await gateway.api(run.token, 'GET', '/credentials')).body.credentials[0].connected
  await pressConnect(ana, await linkOf(run))
  const [{ id, ...listed }] = (await gateway.admin('GET', '/credentials')).body.credentials
  expect([listed, await connected()]).toMatchObject([
    { issuer: oidc.issuer, user: 'ana', upstream: 'who', kind: 'oauth' },
    true,
  ])
  expect((await gateway.admin('DELETE', `/credentials/${id}/who`)).status).toBe(204)
  expect([await connected(), oidc.revoked.length]).toEqual([false, 1])

  await pressConnect(ana, await linkOf(run))
  const action = /action="(\S+)"><button>Disconnect/.exec((await ana.visit(`${gateway.url}/connect`)).text)[1]
  await ana.visit(action, { method: 'POST', headers: { origin: gateway.url } })
  expect(await connected()).toBe(false)
})

test('a user whom the provider no longer lets in connects nothing with the session that they have', async () => {
  const { gateway, oidc, upstreams, runOf, linkOf } = await start()
  const [link, ana] = [await linkOf(await runOf('ana')), userAgent('ana')]
  await ana.visit(link)
  const identity_providers = [oidc.entry({ users: ['ben'] })]
  await gateway.reload(loadConfig(writeSetup({ upstreams, identity_providers }, gateway).configFile))
  expect((await ana.visit(link, { method: 'POST', headers: { origin: gateway.url } })).status).toBe(403)
  expect((await ana.visit(link)).text).toContain('not among')
  expect((await gateway.admin('GET', '/credentials')).body.credentials).toEqual([])
})

test('the page at the end of connecting can be loaded again, by its user alone', async () => {
  const { runOf, linkOf } = await start()
  const ana = userAgent('ana')
  const { url } = await pressConnect(ana, await linkOf(await runOf('ana')))
  expect((await ana.visit(url)).text).toContain('who is connected')
  expect((await userAgent('ben').visit(url)).text).toContain('Nothing was connected')
})

test('an upstream that has moved can be connected again from the list of connections', async () => {
  const { gateway, oidc, runOf, linkOf } = await start()
  const ana = userAgent('ana')
  await pressConnect(ana, await linkOf(await runOf('ana')))
  const offered = async () => (await ana.visit(`${gateway.url}/connect`)).text.match(/(?<=>)(Dis)?connect(?=<)/gi)
  expect(await offered()).toEqual(['Disconnect'])
  const upstreams = { who: { url: (await startMock()).url, auth: { oauth: {} } } }
  await gateway.reload(loadConfig(writeSetup({ upstreams, identity_providers: [oidc.entry()] }, gateway).configFile))
  expect(await offered()).toEqual(['Disconnect', 'Connect'])
})

test('discovery is not followed to an address that the configuration does not allow', async () => {
  const elsewhere = await startMock()
  const { runOf, linkOf } = await start({ server: { authorizationServer: new URL(elsewhere.url).origin } })
  const { status, text } = await pressConnect(userAgent('ana'), await linkOf(await runOf('ana')))
  expect([status, text, elsewhere.seen]).toEqual([400, expect.stringContaining('discovery_origins'), []])
})
