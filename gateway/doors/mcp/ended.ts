// What an agent gets once its delegation is over. It takes no session and no process from the upstream.
import type { ServerResponse } from 'node:http'
import { whyEnded } from '../../decide/admit.ts'
import { valueAt } from '../../json/value.ts'
import { LEGACY_REVISION, MODERN_REVISION } from '../../upstream/transport.ts'
import { VERSION } from '../../version.ts'
import { sendJson } from './render.ts'
import type { McpRequest } from './request.ts'

/**
 * Answers a request that opens or keeps a connection, if its agent has ended. The gateway shakes hands by itself, with
 * no session, because a client that cannot connect never lets its model read why its calls are refused.
 */
export async function answerIfEnded(request: McpRequest, response: ServerResponse): Promise<boolean> {
  const { now, caller, exchange, idText } = request
  const ended = exchange.session === undefined && (await whyEnded(now, caller))
  if (!ended) return false
  const about = { capabilities: { tools: {} }, instructions: ended.message }
  const serverInfo = { name: 'remit', version: VERSION }
  const asked = valueAt(exchange.message?.value, 'params', 'protocolVersion')
  const results: Record<string, object> = {
    initialize: {
      protocolVersion: typeof asked === 'string' ? asked.slice(0, 10) : LEGACY_REVISION,
      ...about,
      serverInfo,
    },
    'server/discover': {
      resultType: 'complete',
      supportedVersions: [MODERN_REVISION],
      ...about,
      ttlMs: 0,
      cacheScope: 'private',
    },
  }
  const result = JSON.stringify(results[exchange.message?.method ?? ''] ?? {})
  if (idText === 'null') sendJson(response, 202, '')
  else sendJson(response, 200, `{"jsonrpc":"2.0","id":${idText},"result":${result}}`)
  return true
}
