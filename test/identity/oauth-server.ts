import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { createRemoteJWKSet, jwtVerify } from 'jose'

/** A server on the official SDK that demands OAuth, and holds each session to one user. `calls` lists who called. */
export async function startOAuthServer(issuer, { authorizationServer = issuer } = {}) {
  const keys = createRemoteJWKSet(new URL(`${issuer}/jwks`))
  const sessions = new Map()
  const open = async (user) => {
    const mcp = new McpServer({ name: 'who', version: '1' })
    for (const name of ['whoami', 'deploy']) {
      mcp.registerTool(name, { annotations: { readOnlyHint: true } }, ({ authInfo }) => {
        self.calls.push({ name, user: authInfo.extra.sub })
        return { content: [{ type: 'text', text: authInfo.extra.sub }] }
      })
    }
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(`${user} ${id}`, transport),
    })
    await mcp.connect(transport)
    return transport
  }
  const server = createServer(async (request, response) => {
    if (request.url === '/metadata') {
      const metadata = { resource: self.url, authorization_servers: [authorizationServer], scopes_supported: ['tools'] }
      return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(metadata))
    }
    const token = request.headers.authorization?.slice(7) ?? ''
    const verified = await jwtVerify(token, keys, { issuer, audience: self.url }).catch(() => undefined)
    if (!verified || self.refused.has(token))
      return response.writeHead(401, { 'www-authenticate': `Bearer resource_metadata="${origin}/metadata"` }).end()
    const { sub } = verified.payload
    const id = request.headers['mcp-session-id']
    const transport = id ? sessions.get(`${sub} ${id}`) : await open(sub)
    if (!transport) return response.writeHead(404).end()
    request.auth = { token, extra: verified.payload }
    await transport.handleRequest(request, response)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const origin = `http://127.0.0.1:${server.address().port}`
  const close = () => {
    server.close()
    server.closeAllConnections()
  }
  const self = { url: `${origin}/mcp`, calls: [], refused: new Set(), close }
  return self
}

/** Opens a link as `userAgent` does, and presses its button. */
export async function pressConnect(browser, link) {
  await browser.visit(link)
  return browser.visit(link, { method: 'POST', headers: { origin: new URL(link).origin } })
}
