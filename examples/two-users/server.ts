// An MCP server that demands OAuth, and says whose token it was sent.
import type { Server } from 'node:http'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { createRemoteJWKSet, jwtVerify } from 'jose'

export function serveWhoami(server: Server, url: string, issuer: string): void {
  const keys = createRemoteJWKSet(new URL(`${issuer}/jwks`))
  server.on('request', async (request, response) => {
    if (request.url?.startsWith('/.well-known/oauth-protected-resource'))
      return response.end(
        JSON.stringify({ resource: url, authorization_servers: [issuer], scopes_supported: ['tools'] }),
      )
    const token = request.headers.authorization?.replace('Bearer ', '') ?? ''
    const verified = await jwtVerify(token, keys, { issuer, audience: url }).catch(() => undefined)
    if (!verified) return response.writeHead(401, { 'www-authenticate': 'Bearer' }).end()
    const mcp = new McpServer({ name: 'whoami', version: '1' })
    const text = `The server was called with the token of ${verified.payload.sub}.`
    mcp.registerTool('whoami', { annotations: { readOnlyHint: true } }, () => ({ content: [{ type: 'text', text }] }))
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined })
    await mcp.connect(transport)
    return transport.handleRequest(request, response)
  })
}
