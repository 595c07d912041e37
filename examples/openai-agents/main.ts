import { readFileSync, realpathSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Agent, MCPServerStreamableHttp, run, setTracingDisabled } from '@openai/agents'
import { viaGateway, withRemit } from 'remit-gateway/openai-agents'
import { gatewayFetch, Orchestrator, runAs } from 'remit-gateway/orchestrator'
import { leadModel, readerModel } from './script.ts'

setTracingDisabled(true)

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
  const files = new MCPServerStreamableHttp({
    name: 'files',
    url: root.mcpUrl('files'),
    fetch: gatewayFetch,
    cacheToolsList: true,
  })
  await files.connect()
  try {
    // The readers get the lead's cached list of tools, write_file included. Only their grant holds them back.
    const mcpServers = [viaGateway(files)]
    const reader = withRemit(new Agent({ name: 'reader', model: readerModel(reports.length), mcpServers }))
    const tools = [reader.asTool({ toolDescription: 'Reads one report.' })]
    const lead = withRemit(new Agent({ name: 'lead', model: leadModel(workspace, reports), tools, mcpServers }), {
      subagents: { reader: { grant: { access: 'read' }, ttl: '10m' } },
    })
    console.log((await run(lead, instruction)).finalOutput)
  } finally {
    await files.close()
    await root.end()
  }
})
