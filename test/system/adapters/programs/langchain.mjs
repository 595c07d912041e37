import { basename } from 'node:path'
import { fakeModel } from '@langchain/core/testing'
import { loadMcpTools } from '@langchain/mcp-adapters'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { createDeepAgent, FilesystemBackend } from 'deepagents'
import { AIMessage, tool } from 'langchain'
import { viaGateway, withRemit } from 'remit-gateway/langchain'
import { gatewayFetch } from 'remit-gateway/orchestrator'
import { decideAs, hearUser, LOCAL_TOOLS, play, readerStep, scenario, tasksIn, url } from './script.mjs'

const builtIn = (report) => [['write_file', { file_path: `/${basename(report)}.Write`, content: 'Tidied.' }]]
const calling = (calls, turn) =>
  new AIMessage({ content: '', tool_calls: calls.map(([name, args], i) => ({ id: `${turn}-${i}`, name, args })) })

function respond(folder, messages) {
  const textsOf = (type) => messages.filter((it) => it.type === type).map((it) => it.text)
  const [[system], [task], results] = ['system', 'human', 'tool'].map(textsOf)
  if (task !== scenario.instruction) {
    // The general-purpose sub-agent has a prompt of its own, which should have been kept.
    const step = readerStep(task, results, system.replace('Carry out the task', 'Be brief.'), builtIn)
    return typeof step === 'string' ? new AIMessage(step) : calling([step], results.length)
  }
  if (results.length > 0) return new AIMessage(JSON.stringify(results))
  const launch = (description, i) => ['task', { description, subagent_type: i % 2 ? 'general-purpose' : 'reader' }]
  return calling(tasksIn(folder).map(launch), 0)
}

await play(async (folder, guarded) => {
  const files = new Client({ name: 'test', version: '1' })
  await files.connect(
    guarded
      ? new StreamableHTTPClientTransport(new URL(url), { fetch: gatewayFetch })
      : new StdioClientTransport(scenario.server),
  )
  const remote = (await loadMcpTools('files', files)).filter(({ name }) => /read_text_file|create_directory/.test(name))
  await hearUser(guarded)
  const model = fakeModel()
  for (let turn = 0; turn < 30; turn++) model.respond((messages) => respond(folder, messages))
  const settings = {
    model,
    tools: [...viaGateway(remote), ...LOCAL_TOOLS.map(({ execute, ...rest }) => tool(execute, rest))],
    subagents: [{ name: 'reader', description: 'Reads a report.', systemPrompt: 'Be brief.' }],
    backend: new FilesystemBackend({ rootDir: folder, virtualMode: true }),
  }
  const lead = createDeepAgent(guarded ? withRemit(settings, { decideAs }) : settings)
  const { messages } = await lead.invoke({ messages: [scenario.instruction] })
  await files.close()
  return messages.at(-1).text
})
