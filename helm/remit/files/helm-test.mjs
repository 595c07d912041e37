// What `helm test` runs: a call that must be allowed, and one that its run's grant must refuse.
import { readFileSync } from 'node:fs'

const { REMIT_URL, REMIT_TOKEN_FILE, TEST } = process.env
const { upstream, tool, input, grant } = JSON.parse(TEST)
const headers = {
  authorization: `Bearer ${readFileSync(REMIT_TOKEN_FILE, 'utf8').trim()}`,
  accept: 'application/json, text/event-stream',
  'content-type': 'application/json',
}

async function post(path, body) {
  const response = await fetch(REMIT_URL + path, { method: 'POST', headers, body: JSON.stringify(body) })
  const text = await response.text()
  if (!response.ok) fail(`${path} answered HTTP ${response.status}: ${text}`)
  if (response.headers.has('mcp-session-id')) headers['mcp-session-id'] = response.headers.get('mcp-session-id')
  // The answer is the whole body, or the last event of a stream.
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

function fail(message) {
  console.error(message)
  process.exit(1)
}

const send = (method, params, id = method) => post(`/mcp/${upstream}`, { jsonrpc: '2.0', id, method, params })

if (grant) headers.authorization = `Bearer ${(await post('/v1/runs', { grant })).token}`
const clientInfo = { name: 'helm-test', version: '1' }
await send('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo })
await post(`/mcp/${upstream}`, { jsonrpc: '2.0', method: 'notifications/initialized' })

const allowed = await (tool ? send('tools/call', { name: tool, arguments: input ?? {} }) : send('tools/list'))
if (!allowed.result || allowed.result.isError) fail(`This should have been answered: ${JSON.stringify(allowed)}`)
console.log(`allowed: ${upstream}/${tool || 'tools/list'}`)

const refused = await send('tools/call', { name: 'remit_helm_test', arguments: {} })
const decision = refused.result?._meta?.['remit/decision'] ?? refused.error?.data
if (decision?.outcome !== 'deny') fail(`This should have been refused: ${JSON.stringify(refused)}`)
console.log(`refused: ${upstream}/remit_helm_test, by ${decision.reasons.map((it) => it.rule).join(', ')}`)
