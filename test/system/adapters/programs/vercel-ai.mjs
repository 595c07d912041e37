import { createMCPClient } from '@ai-sdk/mcp'
import { Experimental_StdioMCPTransport } from '@ai-sdk/mcp/mcp-stdio'
import { ToolLoopAgent, tool } from 'ai'
import { MockLanguageModelV4 } from 'ai/test'
import { gatewayFetch } from 'remit-gateway/orchestrator'
import { viaGateway, withRemit } from 'remit-gateway/vercel-ai'
import { z } from 'zod'
import { decideAs, hearUser, LOCAL_TOOLS, play, readerStep, scenario, tasksIn, url } from './script.mjs'

/** `step` gives a text, or calls as names and arguments. */
function scripted(step) {
  return new MockLanguageModelV4({
    async doGenerate({ prompt }) {
      const contentOf = (role) => prompt.filter((it) => it.role === role).flatMap((it) => it.content)
      const results = contentOf('tool').map(({ output: { value } }) => value[0]?.text ?? String(value))
      const said = step(contentOf('user')[0].text, results, contentOf('system').join('\n'))
      const call = ([toolName, args], i) => ({
        type: 'tool-call',
        toolCallId: `${results.length}-${i}`,
        toolName,
        input: JSON.stringify(args),
      })
      const [content, unified] =
        typeof said === 'string' ? [[{ type: 'text', text: said }], 'stop'] : [said.map(call), 'tool-calls']
      return { content, finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] }
    },
  })
}

await play(async (folder, guarded) => {
  const options = { subagents: { reader: {}, streamer: {} }, decideAs }
  const agent = (settings) => new ToolLoopAgent(guarded ? withRemit(settings, options) : settings)
  const files = await createMCPClient({
    transport: guarded
      ? { type: 'http', url, fetch: gatewayFetch }
      : new Experimental_StdioMCPTransport(scenario.server),
  })
  const local = LOCAL_TOOLS.map(({ name, schema, execute }) => [name, tool({ inputSchema: schema, execute })])
  const subagent = agent({
    model: scripted((...heard) => [readerStep(...heard)].map((it) => (typeof it === 'string' ? it : [it]))[0]),
    instructions: 'Be brief.',
    tools: { ...viaGateway(await files.tools()), ...Object.fromEntries(local) },
  })
  await hearUser(guarded)
  const inputSchema = z.object({ task: z.string() })
  const execute = async ({ task }) => (await subagent.generate({ prompt: task })).text
  async function* stream(input) {
    yield 'Starting.'
    yield await execute(input)
  }
  const launches = tasksIn(folder).map((task, i) => [i % 2 ? 'streamer' : 'reader', { task }])
  const lead = agent({
    model: scripted((_, results) => (results.length > 0 ? JSON.stringify(results) : launches)),
    tools: { reader: tool({ inputSchema, execute }), streamer: tool({ inputSchema, execute: stream }) },
  })
  const { text } = await lead.generate({ prompt: scenario.instruction })
  await files.close()
  return text
})
