// An MCP server that ignores what it is sent, and answers as largely as it is asked to.
// Usage: heavy-upstream PORT. The start of a call's body says what to answer: `"answer":"text:33000000"`.
import { createServer } from 'node:http'

const tools = Array.from({ length: 1000 }, (_, i) => ({
  name: `tool_${i}`,
  inputSchema: { type: 'object' },
  annotations: { readOnlyHint: true },
}))
const UNITS: Record<string, string> = { text: 'plain words ', wide: '漢字と仮名', values: '{},' }
const made = new Map<string, Buffer>()

function resultOf(method: string, kind = '', size = ''): Buffer | string {
  if (method === 'initialize') return '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}'
  if (method === 'tools/list') return JSON.stringify({ tools })
  const unit = UNITS[kind]
  if (!unit) return '{"content":[]}'
  const filling = (): string => unit.repeat(Number(size) / Buffer.byteLength(unit))
  const text = (): string =>
    kind === 'values'
      ? `{"content":[],"structuredContent":{"rows":[${filling()}{}]}}`
      : `{"content":[{"type":"text","text":"${filling()}"}]}`
  const result = made.get(kind + size) ?? Buffer.from(text())
  made.set(kind + size, result)
  return result
}

createServer({ keepAliveTimeout: 600_000, requestTimeout: 0 }, (request, response) => {
  let start = ''
  request.on('data', (chunk: Buffer) => {
    start ||= chunk.toString('utf8', 0, 1000)
  })
  request.on('end', () => {
    if (request.method === 'GET') return response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders()
    const [id, method = ''] = [/"id":([^,}]+)/.exec(start)?.[1], /"method":"(.*?)"/.exec(start)?.[1]]
    if (id === undefined) return void response.writeHead(202).end()
    const [, kind, size, stream] = /"answer":"(\w+):(\d+)(:stream)?"/.exec(start) ?? []
    response.writeHead(200, { 'content-type': stream ? 'text/event-stream' : 'application/json' })
    response.write(`${stream ? 'data: ' : ''}{"jsonrpc":"2.0","id":${id},"result":`)
    response.write(resultOf(method, kind, size))
    response.end('}\n\n')
  })
}).listen(Number(process.argv[2]), '127.0.0.1', 4096)
