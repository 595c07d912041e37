// What an agent gets once its delegation is over. It takes no session and no process from the upstream.

import type { ServerResponse } from 'node:http'
import { valueAt } from '../../json/value.ts'
import type { Reason } from '../../model/decision.ts'
import { LEGACY_REVISION, MODERN_REVISION } from '../../upstream/transport.ts'
import { VERSION } from '../../version.ts'
import { actionOf } from './action.ts'
import { type Asked, sendDenial, sendJson } from './render.ts'
import type { McpRequest } from './request.ts'

/**
 * Records a refusal, and answers. The gateway shakes hands by itself, with no session, because a client that cannot
 * connect never lets its model read why its calls are refused.
 */
export async function answerEnded(
  request: McpRequest,
  ended: Reason,
  to: Asked & { response: ServerResponse },
): Promise<void> {
  const { now, caller, exchange, idText } = request
  const { response } = to
  const { action } = await actionOf(request)
  const decision = await now.refuse(caller, action, ended)
  if (action.kind !== 'session') return sendDenial(response, to, decision)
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
}
