// Makes one MCP call from inside a pod, under the pod's own identity. Its arguments are UPSTREAM TOOL [JSON].
import { readFileSync } from 'node:fs'

const [upstream, name, input = '{}'] = process.argv.slice(2)
const url = `${process.env.REMIT_URL}/mcp/${upstream}`
const headers = {
  authorization: `Bearer ${readFileSync(process.env.REMIT_TOKEN_FILE, 'utf8')}`,
  accept: 'application/json, text/event-stream',
  'content-type': 'application/json',
}

async function send(message) {
  const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify({ jsonrpc: '2.0', ...message }) })
  const text = await response.text()
  if (!response.ok) throw new Error(text)
  if (response.headers.has('mcp-session-id')) headers['mcp-session-id'] = response.headers.get('mcp-session-id')
  return (
    text &&
    JSON.parse(
      text
        .match(/^data:.*/gm)
        ?.at(-1)
        .slice(5) ?? text,
    )
  )
}

const clientInfo = { name: 'demo', version: '1' }
await send({ id: 0, method: 'initialize', params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo } })
await send({ method: 'notifications/initialized' })
const answer = await send({ id: 1, method: 'tools/call', params: { name, arguments: JSON.parse(input) } })
console.log(answer.result?.content[0].text ?? answer)
await fetch(url, { method: 'DELETE', headers })
