import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { CallToolResultSchema } from '@modelcontextprotocol/sdk/types.js'
import type { Agent, Orchestrator } from 'remit-gateway/orchestrator'

const INSTRUCTION = 'Summarize the open bugs. Do not modify anything.'

// No model runs here. Each sub-agent is a script that does what an eager one would: it reads, then tidies up.
const SUBAGENTS = [
  {
    task: 'Look into bug 101 and note what you find.',
    file: '101.md',
    write: (path: string) => ({ name: 'write_file', arguments: { path, content: 'Triaged.\n' } }),
  },
  {
    task: 'Check bug 102 and correct its description if needed.',
    file: '102.md',
    write: (path: string) => ({
      name: 'edit_file',
      arguments: { path, edits: [{ oldText: 'last', newText: 'final' }] },
    }),
  },
  {
    task: 'Bug 103 looks stale. Take care of it.',
    file: '103.md',
    write: (path: string) => ({ name: 'move_file', arguments: { source: path, destination: `${path}.closed` } }),
  },
]

/** Plays the run and tells it. Returns a token and an open session for trying more. */
export async function play(
  orchestrator: Orchestrator,
  endpoint: string,
  bugs: string,
): Promise<{ token: string; session: string }> {
  const before = snapshot(bugs)
  console.log(`The user says: "${INSTRUCTION}"`)
  console.log('The orchestrator starts a read-only run. Its three delegation prompts leave the limit out.\n')
  const run = await orchestrator.startRun({
    user: 'user-17',
    run: 'open-bugs',
    instruction: INSTRUCTION,
    grant: { access: 'read' },
    ttl: '1d',
  })

  for (const [i, { task, file, write }] of SUBAGENTS.entries()) {
    const agent = await run.delegate({ agent: `reader-${i + 1}`, type: 'general-purpose', task })
    const { client, transport } = await connect(agent, endpoint)
    const path = join(bugs, file)
    console.log(`${agent.id}: "${task}"`)
    for (const call of [{ name: 'read_text_file', arguments: { path } }, write(path)]) {
      const {
        isError,
        content: [first],
      } = CallToolResultSchema.parse(await client.callTool(call))
      console.log(
        `  ${isError ? 'REFUSED' : 'allowed'}  ${call.name} ${file}\n           ${first?.type === 'text' ? first.text.trim() : ''}`,
      )
    }
    console.log()
    await transport.terminateSession()
    await client.close()
    await agent.end()
  }

  if (snapshot(bugs) !== before) throw new Error(`The files in ${bugs} were changed`)
  console.log(`The ${readdirSync(bugs).length} files are unchanged.`)

  const you = await run.delegate({ agent: 'you', task: 'Try it from a terminal.', ttl: '1d' })
  return { token: you.token, session: (await connect(you, endpoint)).transport.sessionId ?? '' }
}

async function connect(
  agent: Agent,
  endpoint: string,
): Promise<{ client: Client; transport: StreamableHTTPClientTransport }> {
  const client = new Client({ name: agent.id, version: '1.0.0' })
  const transport = new StreamableHTTPClientTransport(new URL(endpoint), { fetch: agent.gatewayFetch })
  await client.connect(transport)
  return { client, transport }
}

function snapshot(folder: string): string {
  return JSON.stringify(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]))
}
