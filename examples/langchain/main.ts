import { readFileSync, realpathSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { ClientTool } from '@langchain/core/tools'
import { loadMcpTools } from '@langchain/mcp-adapters'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { createAgent, tool } from 'langchain'
import { remitMiddleware, viaGateway } from 'remit-gateway/langchain'
import { gatewayFetch, Orchestrator, runAs } from 'remit-gateway/orchestrator'
import { z } from 'zod'
import { leadModel, readerModel } from './script.ts'

// LangChain traces when any one of these is "true".
for (const name of ['LANGSMITH_TRACING', 'LANGSMITH_TRACING_V2', 'LANGCHAIN_TRACING', 'LANGCHAIN_TRACING_V2'])
  delete process.env[name]

const [folder, gateway = 'http://127.0.0.1:8787'] = process.argv.slice(2)
if (!folder) {
  console.error('Usage: npm start -- FOLDER [GATEWAY], where `remit init` made FOLDER. See README.md.')
  process.exit(2)
}
const workspace = realpathSync(join(folder, 'workspace'))
const reports = ['north', 'south', 'west'].map((region) => {
  const path = join(workspace, `${region}.txt`)
  writeFileSync(path, `Sales in the ${region} are up.`)
  return path
})

const privateKey = readFileSync(join(folder, 'orchestrator.jwk'))
const orchestrator = new Orchestrator({ issuer: 'https://orchestrator.example', privateKey, gateway })
const instruction = 'Summarise the three reports in summary.txt. Leave the reports as they are.'
const root = await orchestrator.startRun({ user: 'user-17', instruction, grant: { access: 'destructive' } })

await runAs(root, async () => {
  // One connection for all agents. Each request carries the token of the agent that makes it.
  const files = new Client({ name: 'langchain-example', version: '1' })
  await files.connect(new StreamableHTTPClientTransport(new URL(root.mcpUrl('files')), { fetch: gatewayFetch }))
  try {
    // The readers inherit every tool of the lead, write_file included. Only their grant holds them back.
    const tools: ClientTool[] = viaGateway(await loadMcpTools('files', files))
    const middleware = [remitMiddleware({ subagents: { reader: { grant: { access: 'read' }, ttl: '10m' } } })]
    const reader = createAgent({ model: readerModel(reports.length), tools, middleware })
    const launch = tool(async ({ task }) => (await reader.invoke({ messages: [task] })).messages.at(-1)?.text, {
      name: 'reader',
      description: 'Reads one report.',
      schema: z.object({ task: z.string() }),
    })
    const lead = createAgent({
      model: leadModel(workspace, reports),
      tools: tools.concat(launch),
      middleware,
    })
    console.log((await lead.invoke({ messages: [instruction] })).messages.at(-1)?.text)
  } finally {
    await files.close()
    await root.end()
  }
})
