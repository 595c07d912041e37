import { readFileSync, realpathSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createMCPClient } from '@ai-sdk/mcp'
import { ToolLoopAgent, tool } from 'ai'
import { gatewayFetch, Orchestrator, runAs } from 'remit-gateway/orchestrator'
import { viaGateway, withRemit } from 'remit-gateway/vercel-ai'
import { z } from 'zod'
import { leadModel, readerModel } from './script.ts'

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
  const files = await createMCPClient({ transport: { type: 'http', url: root.mcpUrl('files'), fetch: gatewayFetch } })
  try {
    // The readers inherit every tool of the lead, write_file included. Only their grant holds them back.
    const tools = viaGateway(await files.tools())
    const subagent = new ToolLoopAgent(withRemit({ model: readerModel(), tools }))
    const reader = tool({
      description: 'Reads one report.',
      inputSchema: z.object({ task: z.string() }),
      execute: async ({ task }) => (await subagent.generate({ prompt: task })).text,
    })
    const settings = { model: leadModel(workspace, reports), tools: { ...tools, reader } }
    const lead = new ToolLoopAgent(
      withRemit(settings, { subagents: { reader: { grant: { access: 'read' }, ttl: '10m' } } }),
    )
    console.log((await lead.generate({ prompt: instruction })).text)
  } finally {
    await files.close()
    await root.end()
  }
})
