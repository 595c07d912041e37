import { spawn } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { expect, onTestFinished, test } from 'vitest'
import { ROOT } from '../../../build/tools.ts'
import { startRun } from '../../../gateway/sdk/index.ts'
import { startOAuthServer } from '../../identity/oauth-server.ts'
import { scratch, startGateway } from '../../support/gateway.ts'
import { connect, decisionOf } from '../../support/mcp.ts'
import { startMock } from '../../support/mock-upstream.ts'
import { startOidc, userAgent } from '../../support/oidc.ts'
import { tool } from '../../support/tools.ts'
import { CHROMIUM, useBrowser } from '../console/browser.ts'

const OPA = tool('opa')
const open = useBrowser()

const REGO = `package remit.policy

default allow := true

deny contains {"rule": "engineers-only", "message": "Only engineering deploys."} if {
	input.tool.name == "deploy"
	not "engineering" in input.claims.groups
}
`

test.skipIf(!CHROMIUM || !OPA)('two users connect in Chromium, and their sub-agents call as them', async () => {
  const oidc = await startOidc()
  const server = await startOAuthServer(oidc.issuer)
  onTestFinished(() => [oidc, server].map((it) => it.close()))
  const dir = scratch()
  mkdirSync(join(dir, 'policy'))
  writeFileSync(join(dir, 'policy/groups.rego'), REGO)
  const upstreams = { who: { url: server.url, auth: { oauth: {} } } }
  const gateway = await startGateway(
    { upstreams, identity_providers: [oidc.entry()], policy: { dir: 'policy', opa: OPA } },
    { dir },
  )
  const call = async (agent, name) => (await connect(gateway, 'who', agent)).callTool({ name })
  const signIn = async (user, url) => {
    const browser = await open(gateway, { url })
    await browser.page.getByLabel('User').fill(user)
    await browser.button('Sign in').click()
    return browser
  }
  const [ana, ben] = await Promise.all(
    ['ana', 'ben'].map(async (user) => {
      const run = await startRun({ gateway: gateway.url, accessToken: (await oidc.signIn(user)).access_token })
      return { user, run, link: /http\S+/.exec((await call(run, 'whoami')).content[0].text)[0] }
    }),
  )

  await (await signIn('ben', ana.link)).page.getByText('This link is for someone else').waitFor()
  expect((await gateway.admin('GET', '/credentials')).body.credentials).toEqual([])
  for (const { user, run, link } of [ana, ben]) {
    const { page, button } = await signIn(user, link)
    await button('Connect').click()
    await page.getByText('who is connected').waitFor()
    const answers = await Promise.all([1, 2, 3].map(async () => call(await run.delegate(), 'whoami')))
    expect(answers.map((it) => it.content[0].text)).toEqual([user, user, user])
  }
  await call(await ana.run.delegate(), 'deploy')
  expect(decisionOf(await call(await ben.run.delegate(), 'deploy')).reasons[0].rule).toBe('engineers-only')
  expect(server.calls.filter((it) => it.name === 'deploy')).toEqual([{ name: 'deploy', user: 'ana' }])
})

test("the official client signs in by itself, from the gateway's metadata", async () => {
  const oidc = await startOidc()
  onTestFinished(oidc.close)
  const gateway = await startGateway({
    upstreams: { mock: { url: (await startMock()).url } },
    identity_providers: [oidc.entry({ scopes: ['tools'] })],
  })
  const kept = {}
  const redirectUrl = 'http://127.0.0.1/back'
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: 'none' },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => Object.assign(kept, { client }),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => Object.assign(kept, { tokens }),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => Object.assign(kept, { verifier }),
    redirectToAuthorization: (url) => Object.assign(kept, { url }),
  }
  const transport = () => new StreamableHTTPClientTransport(new URL(`${gateway.url}/mcp/mock`), { authProvider })
  const [first, client] = [transport(), new Client({ name: 'test', version: '1' })]
  await expect(client.connect(first)).rejects.toThrow(UnauthorizedError)
  const { url } = await userAgent('ben').visit(kept.url.href, { until: redirectUrl })
  await first.finishAuth(new URL(url).searchParams.get('code'))
  await client.connect(transport())
  onTestFinished(() => client.close())
  expect((await client.callTool({ name: 'read' })).content[0].text).toBe('ran read')
  expect(gateway.decisions('tool')[0].input).toMatchObject({ user: 'ben', claims: { groups: ['support'] } })
})

test('the example plays', async () => {
  const child = spawn(process.execPath, ['--import', 'tsx', 'examples/two-users/main.ts'], {
    cwd: ROOT,
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  onTestFinished(() => child.kill())
  let output = ''
  child.stdout.on('data', (chunk) => (output += chunk))
  await expect.poll(() => child.exitCode ?? output, { timeout: 120_000 }).toContain('Still serving')
  expect(output.match(/(?<=the token of )\w+/g)).toEqual(['ana', 'ana', 'ben', 'ben'])
  expect(output.match(/for someone else/g)).toHaveLength(2)
})
