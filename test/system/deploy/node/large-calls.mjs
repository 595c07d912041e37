// Runs in the agent's container. It makes sixteen calls of 8 MB at once, and prints each answer on a line.
import { readFileSync } from 'node:fs'

const headers = {
  authorization: `Bearer ${readFileSync(process.env.REMIT_TOKEN_FILE, 'utf8')}`,
  accept: 'application/json, text/event-stream',
  'content-type': 'application/json',
}
const send = (body) => fetch(`${process.env.REMIT_URL}/mcp/files`, { method: 'POST', headers, body })
const rpc = (message) => JSON.stringify({ jsonrpc: '2.0', ...message })

const hello = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'large', version: '1' } }
const session = await send(rpc({ id: 'hello', method: 'initialize', params: hello }))
headers['mcp-session-id'] = session.headers.get('mcp-session-id')
await session.text()
await send(rpc({ method: 'notifications/initialized' }))

const params = { name: 'write_file', arguments: { path: '/tmp/large.txt', content: 'a line. '.repeat(1_000_000) } }
const body = Buffer.from(rpc({ id: 1, method: 'tools/call', params }))
const answers = await Promise.allSettled(Array.from({ length: 16 }, async () => (await send(body)).text()))
for (const { value, reason } of answers) console.log(JSON.stringify(value ?? String(reason.cause ?? reason)))
