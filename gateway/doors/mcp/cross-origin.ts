import type { IncomingMessage, ServerResponse } from 'node:http'

const EXPOSED = 'mcp-session-id, mcp-protocol-version, www-authenticate, retry-after'

/** Lets a page from a listed origin read the answer. True if the request was its preflight, which is now answered. */
export function serveCors(
  { method, headers }: IncomingMessage,
  response: ServerResponse,
  listed: readonly string[],
): boolean {
  if (headers.origin === undefined || !listed.includes(headers.origin)) return false
  response.setHeader('access-control-allow-origin', headers.origin)
  response.setHeader('access-control-expose-headers', EXPOSED)
  response.setHeader('vary', 'origin')
  if (method !== 'OPTIONS') return false
  response.setHeader('access-control-allow-methods', 'GET, POST, DELETE')
  response.setHeader('access-control-allow-headers', headers['access-control-request-headers'] ?? 'authorization')
  response.writeHead(204, { 'access-control-max-age': '600' }).end()
  return true
}
