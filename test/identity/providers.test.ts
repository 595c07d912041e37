import { readFileSync, writeFileSync } from 'node:fs'
import { decodeJwt, SignJWT } from 'jose'
import { expect, test } from 'vitest'
import { loadConfig } from '../../gateway/index.ts'
import { RefusedError, startRun } from '../../gateway/sdk/index.ts'
import { generateKey, importSigningKey } from '../../gateway/token/keys.ts'
import { remit } from '../support/cli.ts'
import { ISSUER, startGateway, writeSetup } from '../support/gateway.ts'
import { post, tryTool } from '../support/mcp.ts'
import { startMock } from '../support/mock-upstream.ts'
import { accessToken, LOGIN, provider } from './support.ts'

async function start(providers, settings = {}) {
  const mock = await startMock()
  const upstreams = { mock: { url: mock.url }, other: { url: mock.url } }
  return { mock, gateway: await startGateway({ upstreams, identity_providers: providers, ...settings }) }
}

const GUID = '6e74172b-be56-4843-9ff4-e66a39bb12e3'
const K8S = { namespace: 'agents', serviceaccount: { name: 'triage' } }
const SHAPES = {
  entra: [
    { user_claim: 'oid', claims: ['groups'], audience: GUID },
    { typ: 'JWT' },
    { aud: GUID, oid: 'ana', sub: 'pairwise', tid: 't', azp: 'c', scp: 'use', groups: Array(200).fill(GUID) },
    { groups: Array(200).fill(GUID) },
  ],
  okta: [{ claims: ['groups'] }, {}, { cid: 'c', uid: '00u1', scp: ['use'], groups: ['ops'] }, { groups: ['ops'] }],
  auth0: [
    { claims: ['https://acme.example/roles'] },
    { typ: 'at+jwt' },
    { aud: ['api://remit', 'https://a.example/userinfo'], 'https://acme.example/roles': ['ops'] },
    { 'https://acme.example/roles': ['ops'] },
  ],
  keycloak: [
    { claims: ['realm_access.roles'] },
    { typ: 'JWT' },
    { aud: ['account', 'api://remit'], typ: 'Bearer', nonce: 'n', realm_access: { roles: ['ops'] } },
    { 'realm_access.roles': ['ops'] },
  ],
  kubernetes: [
    { claims: ['kubernetes.io'] },
    {},
    { aud: ['api://remit'], 'kubernetes.io': K8S },
    { 'kubernetes.io': K8S },
  ],
}

test("takes each vendor's access token as a root agent, and keeps only the claims that are named", async () => {
  const issuerOf = (name) => `https://${name}.example/`
  const { gateway } = await start(
    Object.entries(SHAPES).map(([name, [it]]) => provider({ issuer: issuerOf(name), ...it })),
  )
  for (const [name, [, header, payload, claims]] of Object.entries(SHAPES)) {
    const token = await accessToken({ iss: issuerOf(name), phone: 'not named', ...payload }, header)
    expect(await tryTool(gateway, token, 'write'), name).toBe('allow')
    expect(await tryTool(gateway, token, 'destroy')).toBe('access-exceeded')
    const { input } = gateway.decisions('tool').at(-1)
    expect([input.issuer, input.user, input.claims]).toEqual([issuerOf(name), 'ana', claims])
  }
})

test('refuses wrong audiences, ID tokens and chains', async () => {
  const { gateway, mock } = await start([provider({ claims: ['groups'] })])
  const chain = [{ agent: 'main', exp: 4e9, grant: { access: 'destructive' } }]
  const remit = { v: 1, run: 'r', chain }
  const refused = [
    [{ aud: 'another' }, 'audience'],
    [{ aud: 'remit' }, 'audience'],
    [{ aud: undefined }, 'audience'],
    [{ exp: undefined }, 'exp'],
    [{ sub: undefined }, 'sub claim'],
    [{ nonce: 'n' }, 'ID token'],
    [{ at_hash: 'h' }, 'ID token'],
    [{ typ: 'ID' }, 'ID token'],
    [{ tid: 't', ver: '2.0' }, 'ID token'],
    [{ _claim_names: { groups: 'src1' } }, 'left the groups claim out'],
    [{ remit }, 'must have typ', { typ: 'remit+jwt' }],
  ]
  for (const [claims, why, header] of refused) {
    const { status, text } = await post(gateway, 'mock', await accessToken(claims, header), { id: 1, method: 'ping' })
    expect([status, text]).toEqual([401, expect.stringContaining(why)])
  }
  expect(await tryTool(gateway, await accessToken({ remit }), 'destroy')).toBe('access-exceeded')
  // The gateway's health check is a ping too, under another id.
  expect([...mock.got(), ...mock.got('ping').filter((it) => it.message.id === 1)]).toEqual([])
})

test("a token for one route's address opens that route alone, and the metadata names the provider", async () => {
  const { gateway } = await start([provider()])
  const { headers } = await post(gateway, 'mock', undefined, { id: 1, method: 'ping' })
  const metadata = await (await fetch(/resource_metadata="(.*?)"/.exec(headers.get('www-authenticate'))[1])).json()
  expect(metadata).toMatchObject({ resource: `${gateway.url}/mcp/mock`, authorization_servers: [LOGIN] })
  const token = await accessToken({ aud: metadata.resource })
  expect(await tryTool(gateway, token, 'read')).toBe('allow')
  expect(await tryTool(gateway, token, 'read', {}, 'other')).toBe('invalid-token')
  for (const path of ['/runs', '/delegations']) expect((await gateway.api(token, 'POST', path, {})).status).toBe(401)
})

test("a run that the gateway signs stays within the provider's grant and token, and passes claims down", async () => {
  const grant = { access: 'write', deny_tools: ['other/*'] }
  const { gateway } = await start([provider({ claims: ['groups'], grant })], { issuers: [] })
  let exp = Math.floor(Date.now() / 1000) + 100
  const fresh = () => accessToken({ groups: ['ops'], exp })
  const run = await startRun({ gateway: gateway.url, accessToken: fresh, grant: { access: 'destructive' }, ttl: '1d' })
  expect(run.expiresAt.getTime()).toBe(exp * 1000)
  const child = await run.delegate({ grant: { access: 'destructive' } })
  expect(await tryTool(gateway, child, 'destroy')).toBe('access-exceeded')
  expect(await tryTool(gateway, child, 'read', {}, 'other')).toBe('tool-not-granted')
  expect(await tryTool(gateway, child, 'write')).toBe('allow')
  expect(gateway.decisions('tool').at(-1).input).toMatchObject({ issuer: LOGIN, claims: { groups: ['ops'] } })
  expect((await gateway.api(run.token, 'POST', '/runs', {})).status).toBe(403)

  gateway.clock.advance(101)
  expect(await tryTool(gateway, child, 'read')).toBe('invalid-token')
  exp += 600
  await run.renew()
  expect(await tryTool(gateway, await child.renew(), 'read')).toBe('allow')
  await run.end()
  await expect(run.renew()).rejects.toThrow(RefusedError)
})

test('a user who is taken off the list loses the runs that they have started', async () => {
  const { gateway, mock } = await start([provider({ users: ['ana-1'] })])
  const run = await startRun({ gateway: gateway.url, accessToken: await accessToken({ sub: 'ana-1' }) })
  writeFileSync(gateway.configFile, readFileSync(gateway.configFile, 'utf8').replace('ana-1', 'ben'))
  await gateway.reload(loadConfig(gateway.configFile))
  expect(await tryTool(gateway, run, 'read')).toBe('invalid-token')
  expect(mock.got()).toEqual([])
})

test('an email that is not verified fits no role, and reaches no policy', async () => {
  const email = 'ops@acme.example'
  const admin = { listen: 0, roles: { viewer: { email } } }
  const { gateway } = await start([provider({ claims: ['email'] })], { admin })
  const statuses = []
  for (const email_verified of [true, false]) {
    await tryTool(gateway, await accessToken({ email, email_verified }), 'read')
    const authorization = `Bearer ${await accessToken({ aud: 'remit-admin', email, email_verified })}`
    statuses.push((await fetch(`${gateway.adminUrl}/admin/v1/credentials`, { headers: { authorization } })).status)
  }
  expect(statuses).toEqual([200, 403])
  expect(gateway.decisions('tool').map((it) => 'email' in it.input.claims)).toEqual([true, false])
})

test('a renewal that states no grant keeps the one that the run has', async () => {
  const { gateway } = await start([provider()])
  const first = await gateway.api(await accessToken(), 'POST', '/runs', {
    grant: { access: 'read' },
    instruction: 'Look',
  })
  const again = await gateway.api(await accessToken(), 'POST', '/runs', { run: first.body.run })
  expect([first.status, again.status]).toEqual([201, 201])
  expect(await tryTool(gateway, again.body.token, 'write')).toBe('access-exceeded')
  expect(decodeJwt(again.body.token).remit.instruction).toBe('Look')
})

test("an issuer's claims pass down, through the gateway and offline, and Ed25519 is a name for EdDSA", async () => {
  const privateKey = generateKey()
  const mock = await startMock()
  const issuers = [{ issuer: ISSUER, jwks_file: 'jwks.json', claims: ['groups'] }]
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url } }, issuers }, { privateKey })
  for (const begin of [gateway.startRun, gateway.offlineRun]) {
    const run = await begin({ claims: { groups: ['ops'], other: 1 } })
    const grandchild = await (await (await run.renew()).delegate()).delegate()
    expect(await tryTool(gateway, grandchild, 'read')).toBe('allow')
    expect(gateway.decisions('tool').at(-1).input.claims).toEqual({ groups: ['ops'] })
  }
  const token = await new SignJWT(decodeJwt((await gateway.offlineRun()).token))
    .setProtectedHeader({ alg: 'Ed25519', typ: 'remit+jwt' })
    .sign(importSigningKey(privateKey).privateKey)
  expect(await tryTool(gateway, token, 'read')).toBe('allow')
})

test("remit token inspect says why a provider's access token is refused", async () => {
  const { dir: cwd } = writeSetup({ identity_providers: [provider()], oauth: { public_url: 'https://remit.example' } })
  const inspect = async (claims) => remit(['token', 'inspect', await accessToken(claims)], { cwd })
  expect(
    await Promise.all([
      inspect(),
      inspect({ aud: 'api://other' }),
      inspect({ aud: 'https://remit.example/mcp/files' }),
    ]),
  ).toMatchObject([
    { code: 0, stdout: expect.stringMatching(/^valid +yes.*\nsub +"ana"/s) },
    { code: 1, stdout: expect.stringContaining('must be api://remit') },
    { code: 0 },
  ])
})
