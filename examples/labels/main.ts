// One sub-agent reads private files, one reads a web page, and one posts. Only the post that could leak is stopped.
// No model runs here: each sub-agent is a script. It needs the reference fetch server: pip install mcp-server-fetch
import { generateKeyPairSync } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { CallToolResultSchema } from '@modelcontextprotocol/sdk/types.js'
import { createGateway, loadConfig } from 'remit-gateway'
import { type Agent, Orchestrator } from 'remit-gateway/orchestrator'

const scratch = mkdtempSync(join(tmpdir(), 'remit-example-'))
const { privateKey, publicKey } = generateKeyPairSync('ed25519')
writeFileSync(join(scratch, 'jwks.json'), JSON.stringify({ keys: [publicKey.export({ format: 'jwk' })] }))
const gateway = await createGateway(loadConfig(join(import.meta.dirname, 'remit.yaml'), { SCRATCH: scratch }))
const site = createServer((_, response) => response.setHeader('content-type', 'text/plain').end('Version 2 is out.'))
await once(site.listen(0, '127.0.0.1'), 'listening')

async function call(agent: Agent, server: string, name: string, args: Record<string, unknown>): Promise<string> {
  const client = new Client({ name: agent.id, version: '1.0.0' })
  await client.connect(new StreamableHTTPClientTransport(new URL(agent.mcpUrl(server)), { fetch: agent.gatewayFetch }))
  const { isError, content } = CallToolResultSchema.parse(await client.callTool({ name, arguments: args }))
  await client.close()
  const text = content.map((it) => (it.type === 'text' ? it.text : '')).join('')
  console.log(
    `${isError ? 'STOPPED' : 'allowed'}  ${agent.id}: ${server}/${name}${isError ? `\n         ${text}` : ''}`,
  )
  return text
}

function post(agent: Agent, name: string, text: string): Promise<string> {
  return call(agent, 'board', 'create_entities', { entities: [{ name, entityType: 'post', observations: [text] }] })
}

try {
  const orchestrator = new Orchestrator({ issuer: 'https://orchestrator.example', privateKey, gateway: gateway.url })
  const run = await orchestrator.startRun({ user: 'user-17', grant: { access: 'write' } })
  const accountant = await run.delegate({ agent: 'accountant', grant: { access: 'read' } })
  const researcher = await run.delegate({ agent: 'researcher', grant: { access: 'read' } })

  const url = `http://127.0.0.1:${(site.address() as AddressInfo).port}/news`
  const news = await call(researcher, 'web', 'fetch', { url })
  const poster = { agent: 'poster', grant: { access: 'write' as const } }
  const posting = await run.delegate({ ...poster, context: news })
  const accounts = await call(accountant, 'files', 'read_text_file', { path: 'accounts.txt' })

  console.log('\nThe poster was launched before the accounts were read, so it cannot know them.')
  await post(posting, 'news', news)

  console.log("\nThe orchestrator now hands it the accountant's answer.")
  await run.delegate({ ...poster, context: accounts })
  await post(posting, 'accounts', accounts)

  console.log(`\nThe board holds: ${readFileSync(join(scratch, 'board.jsonl'), 'utf8')}`)
} finally {
  site.close()
  await gateway.close()
  rmSync(scratch, { recursive: true, force: true })
}
