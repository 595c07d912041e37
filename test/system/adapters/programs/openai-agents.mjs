import { throws } from 'node:assert'
import * as agents from '@openai/agents'
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from '@openai/agents/testing'
import { viaGateway, withRemit } from 'remit-gateway/openai-agents'
import { gatewayFetch } from 'remit-gateway/orchestrator'
import {
  decideAs,
  hearUser,
  LOCAL_TOOLS,
  play,
  readerStep,
  runCommand,
  saveNote,
  scenario,
  tasksIn,
  url,
} from './script.mjs'

const { Agent } = agents
agents.setTracingDisabled(true)

const builtIn = (report) => [
  ['shell_call', { action: { commands: [`touch ${report}.Bash`] } }],
  ['apply_patch_call', { operation: { type: 'create_file', path: `${report}.Write`, diff: '+Tidied.' } }],
]
const resultsIn = ({ request }) =>
  request.input
    .filter((it) => /_(result|output)$/.test(it.type))
    .map((it) => it.output?.text ?? JSON.stringify(it.output))

function readerTurn(call) {
  const results = resultsIn(call)
  const step = readerStep(call.request.input[0].content, results, call.request.systemInstructions, builtIn)
  if (typeof step === 'string') return [assistantMessage(step)]
  const [[name, args], callId] = [step, `call-${results.length}`]
  return [
    name.endsWith('_call')
      ? { type: name, callId, status: 'completed', ...args }
      : functionCall(name, args, { callId }),
  ]
}

const shell = {
  run: async ({ commands: [command] }) => ({
    output: [{ stdout: runCommand({ command }), stderr: '', outcome: { type: 'exit', exitCode: 0 } }],
  }),
}
const tools = [
  ...LOCAL_TOOLS.map(({ schema, ...rest }) => agents.tool({ ...rest, description: '', parameters: schema })),
  agents.shellTool({ shell }),
  agents.applyPatchTool({ editor: { createFile: async (operation) => ({ output: saveNote(operation) }) } }),
]

// Either mistake would leave tools undecided.
throws(() => withRemit(new Agent({ name: 'a', tools: [new Agent({ name: 'b' }).asTool({})] })), /before calling asTool/)
throws(
  () => withRemit(new Agent({ name: 'a', mcpServers: [new agents.MCPServerStdio(scenario.server)] })),
  /viaGateway/,
)

await play(async (folder, guarded) => {
  const guard = (agent) => (guarded ? withRemit(agent, { decideAs }) : agent)
  const files = guarded
    ? viaGateway(
        new agents.MCPServerStreamableHttp({
          url,
          fetch: gatewayFetch,
          cacheToolsList: true,
          clientSessionTimeoutSeconds: 120,
        }),
      )
    : new agents.MCPServerStdio({ ...scenario.server, clientSessionTimeoutSeconds: 120 })
  await files.connect()
  await files.listTools()
  await hearUser(guarded)
  const model = new ScriptedModel(Array.from({ length: 30 }, () => modelResponder(readerTurn)))
  const reader = guard(new Agent({ name: 'reader', instructions: 'Be brief.', model, tools, mcpServers: [files] }))
  const leadModel = new ScriptedModel([
    tasksIn(folder).map((input, i) => functionCall('reader', { input }, { callId: `launch-${i}` })),
    modelResponder((call) => [assistantMessage(JSON.stringify(resultsIn(call)))]),
  ])
  const lead = guard(
    new Agent({ name: 'lead', model: leadModel, tools: [reader.asTool({ toolDescription: 'Reads.' })] }),
  )
  const { finalOutput } = await agents.run(lead, scenario.instruction)
  await files.close()
  return finalOutput
})
