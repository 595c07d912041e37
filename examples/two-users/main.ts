// `npm run example:users`: two users sign in, connect a server, and their sub-agents reach it as them.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { createGateway, parseConfig } from 'remit-gateway'
import { type Agent, startRun } from 'remit-gateway/orchestrator'
import { Browser } from './browser.ts'
import { serveProvider, USERS } from './provider.ts'
import { serveWhoami } from './server.ts'

const folder = mkdtempSync(join(tmpdir(), 'remit-example-'))
const stopped = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve))
process.on('exit', () => rmSync(folder, { recursive: true, force: true }))

const [[providerServer, issuer], [mcpServer, mcpOrigin]] = [await listen(), await listen()]
const secret = randomUUID()
const config = `
listen: 0
admin: { listen: 0 }
decision_log: { file: decisions.jsonl }
identity_providers:
  - issuer: ${issuer}
    jwks_url: ${issuer}/jwks
    audience: api://remit
    claims: [groups]
    grant: { access: write }
    sign_in: { client_id: remit, client_secret: ${secret} }
upstreams:
  whoami: { url: ${mcpOrigin}/mcp, auth: { oauth: {} } }
`
serveWhoami(mcpServer, `${mcpOrigin}/mcp`, issuer)
// The provider has to know the gateway's address, so it has no keys to give until the gateway listens.
providerServer.once('request', (_, response) => response.end('{"keys":[]}'))
const gateway = await createGateway(parseConfig(config, join(folder, 'remit.yaml')))
const application = { client_id: 'remit', redirect_uri: `${mcpOrigin}/signed-in`, resource: 'api://remit' }
serveProvider(providerServer, issuer, secret, [`${gateway.url}/connect/callback`, application.redirect_uri])

for (const [user, { groups }] of Object.entries(USERS)) {
  const browser = new Browser(user)
  const accessToken = await browser.accessToken(issuer, application, secret)
  const run = await startRun({
    gateway: gateway.url,
    accessToken,
    instruction: 'Find out who I am.',
    grant: { access: 'read' },
  })
  console.log(`\n${user} (${groups}) has signed in, and has a run with no key.`)
  const refusal = await whoami(run)
  const link = /http\S+/.exec(refusal)?.[0] ?? ''
  console.log(`  ${refusal}`)
  console.log(`  Someone else opens the link: ${await new Browser(user === 'ana' ? 'ben' : 'ana').open(link)}`)
  console.log(`  ${user} opens it: ${await browser.open(link)}`)
  for (const agent of ['first', 'second'])
    console.log(`  Sub-agent ${agent}: ${await whoami(await run.delegate({ agent }))}`)
}
console.log(`
Sign in as either user, to disconnect and connect: ${gateway.url}/connect
See their runs in the console: ${gateway.consoleUrl}

Still serving. Press Ctrl-C to stop.`)
await stopped
await gateway.close()
process.exit()

async function listen(): Promise<[Server, string]> {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return [server, `http://127.0.0.1:${(server.address() as AddressInfo).port}`]
}

async function whoami(agent: Agent): Promise<string> {
  const client = new Client({ name: 'example', version: '1' })
  await client.connect(
    new StreamableHTTPClientTransport(new URL(agent.mcpUrl('whoami')), { fetch: agent.gatewayFetch }),
  )
  const { content } = await client.callTool({ name: 'whoami' }).finally(() => client.close())
  return (content as { text: string }[])[0]?.text ?? ''
}
