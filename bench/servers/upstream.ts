// An MCP server that does as little as one can, so that what is measured is the thing in front of it.
// Usage: upstream TOOLS [PORT [RESULT_BYTES]]. Without a port it speaks stdio.
import { createServer } from 'node:http'
import { createInterface } from 'node:readline'

const [, , count = '100', port, resultBytes = '0'] = process.argv
const text = { type: 'string' }
const inputSchema = {
  type: 'object',
  properties: { owner: text, repo: text, issue_number: { type: 'number' }, body: text },
}
const tools = Array.from({ length: Number(count) }, (_, i) => ({
  name: i === 0 ? 'issue_read' : `tool_${i}`,
  description: 'Gets one thing from a repository.',
  inputSchema,
  annotations: { readOnlyHint: i % 2 === 0 },
}))

const PROSE = ' The export drops row 1,024 when the file ends without a line break.'
const padding = PROSE.repeat(Number(resultBytes) / PROSE.length)

const RESULTS: Record<string, string> = {
  initialize: JSON.stringify({
    protocolVersion: '2025-06-18',
    capabilities: { tools: {} },
    serverInfo: { name: 'bench', version: '1' },
  }),
  'tools/list': JSON.stringify({ tools }),
  'tools/call': JSON.stringify({ content: [{ type: 'text', text: `the right answer${padding}` }] }),
}

function answer(body: string): string | undefined {
  const { id, method } = JSON.parse(body || '{}')
  if (id === undefined) return undefined
  const result = RESULTS[method]
  const outcome = result ? `"result":${result}` : '"error":{"code":-32601,"message":"Method not found"}'
  return `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${outcome}}`
}

if (port) {
  createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    const chunks: Buffer[] = []
    request.on('data', (chunk: Buffer) => chunks.push(chunk))
    request.on('end', () => {
      const reply = answer(Buffer.concat(chunks).toString()) ?? ''
      response
        .writeHead(reply ? 200 : 202, { 'content-type': 'application/json', 'content-length': reply.length })
        .end(reply)
    })
  }).listen(Number(port), '127.0.0.1')
} else {
  createInterface(process.stdin).on('line', (line) => {
    const reply = answer(line)
    if (reply) process.stdout.write(`${reply}\n`)
  })
}
