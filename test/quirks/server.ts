// An MCP server whose faults and oddities are switches. Each is one that a real server, or the network before it, has.
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { brotliCompressSync, createGzip, deflateSync, gzipSync } from 'node:zlib'
import { onTestFinished } from 'vitest'

const READS = { readOnlyHint: true }
const OPEN_MAP = { type: 'object', additionalProperties: true }
const properties = { text: { type: 'string' }, cursor: { type: 'string' }, count: { type: 'integer' }, env: OPEN_MAP }
const [FIRST, SECOND] = ['first', 'second'].map((name) => ({
  name,
  inputSchema: { type: 'object', properties },
  annotations: READS,
}))
const COMPRESS = { gzip: gzipSync, br: brotliCompressSync, deflate: deflateSync }

/** What `tools/list` answers, by cursor. */
const PAGING = {
  plain: (cursor) => (cursor ? { tools: [SECOND] } : { tools: [FIRST], nextCursor: 'two' }),
  'an empty cursor for page two': (cursor) =>
    cursor === '' ? { tools: [SECOND] } : { tools: [FIRST], nextCursor: '' },
  'an empty cursor for the end': () => ({ tools: [FIRST, SECOND], nextCursor: '' }),
  'an empty cursor that it refuses': (cursor) =>
    cursor === '' ? undefined : { tools: [FIRST, SECOND], nextCursor: '' },
  'the same cursor for ever': () => ({ tools: [FIRST, SECOND], nextCursor: 'more' }),
}

/**
 * | switch | the server |
 * |---|---|
 * | `integerIds` | takes only 32-bit integers as request ids |
 * | `oneSession` | shakes hands once in its life |
 * | `noSessionIds` | gives no session id |
 * | `paging` | pages in one of the ways above |
 * | `asksFirst` | pings the client, and lists its tools only when that is answered |
 * | `extensions` | advertises these |
 * | `encoding`, `stream` | compresses its answers; answers in events |
 * | `wantsUserAgent` | is behind a firewall that refuses a request without one |
 * | `redirect` | answers `/mcp` with this status and `/mcp/` |
 * | `sticky` | is behind a balancer that finds a session only by its cookie |
 * | `idleMs` | drops a connection that was idle this long, just as the next request comes |
 * | `refuse` | `(message) => [status, headers, body]`, for the requests that it refuses |
 */
export async function startQuirky(quirks = {}) {
  const seen = []
  const sessions = new Map()
  const idleSince = new WeakMap()
  const waiting = new Map()
  let handshakes = 0

  function resultOf({ method, params }) {
    if (method === 'initialize') {
      const capabilities = { tools: {}, extensions: quirks.extensions }
      return { protocolVersion: params.protocolVersion, capabilities, serverInfo: { name: 'quirky', version: '1' } }
    }
    if (method === 'tools/list') return PAGING[quirks.paging ?? 'plain'](params?.cursor)
    if (method === 'tools/call')
      return { content: [{ type: 'text', text: JSON.stringify([params.name, params.arguments]) }] }
    return method === 'ping' ? {} : undefined
  }

  function send(response, status, message) {
    const json = JSON.stringify({ jsonrpc: '2.0', ...message })
    const stream = quirks.stream && status === 200
    if (quirks.encoding) response.setHeader('content-encoding', quirks.encoding)
    response.writeHead(status, { 'content-type': stream ? 'text/event-stream' : 'application/json' })
    if (!stream) return response.end(quirks.encoding ? COMPRESS[quirks.encoding](json) : json)
    // The stream stays open, so the answer is read only by a client that decompresses as it goes.
    const gzip = createGzip()
    gzip.pipe(response)
    gzip.write(`data: ${json}\n\n`)
    gzip.flush()
  }

  const server = createServer(async (request, response) => {
    const { headers, socket, method: verb } = request
    if (Date.now() - (idleSince.get(socket) ?? Infinity) > quirks.idleMs) return socket.destroy()
    response.once('finish', () => idleSince.set(socket, Date.now()))
    const body = await text(request).catch(() => '')
    const message = body ? JSON.parse(body) : {}
    const { id, method } = message
    const fail = (status, why) => send(response, status, { id: id ?? null, error: { code: -32600, message: why } })
    if (quirks.wantsUserAgent && !headers['user-agent']) return response.writeHead(403).end()
    if (quirks.redirect && !request.url.endsWith('/'))
      return response.writeHead(quirks.redirect, { location: '/mcp/' }).end()
    seen.push({ verb, method, headers })
    const refusal = quirks.refuse?.(message, request)
    if (refusal) return response.writeHead(refusal[0], refusal[1]).end(refusal[2])
    if (method === undefined && verb === 'POST') return response.writeHead(202).end(waiting.get(id))
    if (quirks.integerIds && id !== undefined && id !== (id | 0)) return fail(400, 'The id must be an integer')
    const session = headers['mcp-session-id']
    if (method === 'initialize') {
      if (quirks.oneSession && handshakes++ > 0) return fail(400, 'Server already initialized')
      const [opened, cookie] = [randomUUID(), `node=${randomUUID()}`]
      sessions.set(opened, cookie)
      if (!quirks.noSessionIds) response.setHeader('mcp-session-id', opened)
      if (quirks.sticky) response.setHeader('set-cookie', [`${cookie}; Path=/; HttpOnly`, 'old=; Max-Age=0'])
    } else if (!quirks.noSessionIds) {
      if (!session) return fail(400, 'No session')
      if (!sessions.has(session) || (quirks.sticky && headers.cookie !== sessions.get(session)))
        return fail(404, 'No such session')
    }
    if (verb !== 'POST') return response.writeHead(verb === 'GET' ? 405 : 200).end()
    if (id === undefined)
      return response.writeHead(202, quirks.encoding && { 'content-encoding': quirks.encoding }).end()
    const result = resultOf(message)
    if (quirks.asksFirst && method === 'tools/list') {
      const event = (it) => `data: ${JSON.stringify({ jsonrpc: '2.0', ...it })}\n\n`
      waiting.set(`ask-${id}`, () => response.end(event({ id, result })))
      return response
        .writeHead(200, { 'content-type': 'text/event-stream' })
        .write(event({ id: `ask-${id}`, method: 'ping' }))
    }
    send(response, 200, result ? { id, result } : { id, error: { code: -32601, message: 'Not found' } })
  })
  // It then neither closes idle connections in the open nor announces a limit.
  server.keepAliveTimeout = 0
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  const { port } = server.address()
  return { url: `http://127.0.0.1:${port}/mcp`, port, seen }
}
