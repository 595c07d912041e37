import { once } from 'node:events'
import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createServer as createSecureServer } from 'node:https'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { gunzipSync } from 'node:zlib'
import { expect, onTestFinished, test, vi } from 'vitest'
import { loadConfig } from '../../gateway/config/load.ts'
import { call, certificate, until, withMock } from '../mcp/support.ts'
import { startGateway } from '../support/gateway.ts'
import { tryTool } from '../support/mcp.ts'

/** Takes JSON over HTTP, unless it is `down`. */
async function startReceiver() {
  const receiver = { down: false, refused: 0, bodies: [], headers: [] }
  const server = createServer(async (request, response) => {
    const bytes = await buffer(request)
    if (receiver.down) receiver.refused++
    else {
      receiver.headers.push({ ...request.headers, url: request.url })
      receiver.bodies.push(JSON.parse(request.headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes))
    }
    response.writeHead(receiver.down ? 503 : 200, { 'content-type': 'application/json' }).end('{}')
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return Object.assign(receiver, { url: `http://127.0.0.1:${server.address().port}` })
}

test('a run reads as one tree of spans, with the decision on each call', async () => {
  const receiver = await startReceiver()
  onTestFinished(() => vi.unstubAllEnvs())
  vi.stubEnv('OTEL_EXPORTER_OTLP_ENDPOINT', receiver.url)
  vi.stubEnv('OTEL_EXPORTER_OTLP_PROTOCOL', 'http/json')
  const { gateway, send } = await withMock()
  const root = await gateway.startRun({ grant: { access: 'read' } })
  const reader = await (await root.delegate({ agent: 'lead', type: 'Plan' })).delegate({
    agent: 'reader',
    type: 'Explore',
  })
  await tryTool(gateway, reader, 'read', { note: 'a private matter' })
  await tryTool(gateway, reader, 'write')
  const [traceId, spanId] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7']
  await send(call(7, 'read', {}, { _meta: { traceparent: `00-${traceId}-${spanId}-01` } }), {}, reader)
  await gateway.close()

  const spans = receiver.bodies.flatMap((it) => it.resourceSpans[0].scopeSpans[0].spans)
  const attributes = (span) =>
    Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]]))
  const tree = (parent) =>
    Object.fromEntries(spans.filter((it) => it.parentSpanId === parent).map((it) => [it.name, tree(it.spanId)]))
  expect(tree(undefined)).toEqual({
    'invoke_agent main': {
      'POST /v1/delegations': {},
      'invoke_agent Plan': {
        'POST /v1/delegations': {},
        'invoke_agent Explore': { 'tools/call read': {}, 'tools/call write': {} },
      },
    },
  })
  expect(attributes(spans.find((it) => it.name === 'tools/call write'))).toMatchObject({
    'mcp.method.name': 'tools/call',
    'gen_ai.tool.name': 'write',
    'error.type': 'tool_error',
    'remit.decision.outcome': 'deny',
    'remit.decision.id': gateway.decisions('tool')[1].decision_id,
  })
  const joined = spans.find((it) => it.traceId === traceId)
  const agent = spans.find((it) => it.name === 'invoke_agent Explore')
  expect(joined).toMatchObject({ parentSpanId: spanId, links: [{ spanId: agent.spanId }] })
  expect(attributes(joined)).toMatchObject({ 'jsonrpc.request.id': '7', 'remit.call.outcome': 'ok' })
  expect(JSON.stringify(spans)).not.toContain('private matter')
})

test('spans go through a company proxy, with their headers and compression, and are sent again after a 503', async () => {
  const proxy = Object.assign(await startReceiver(), { down: true })
  onTestFinished(() => vi.unstubAllEnvs())
  vi.stubEnv('http_proxy', proxy.url)
  vi.stubEnv('no_proxy', 'inside.example')
  vi.stubEnv('OTEL_EXPORTER_OTLP_ENDPOINT', 'http://traces.example')
  vi.stubEnv('OTEL_EXPORTER_OTLP_PROTOCOL', 'http/json')
  vi.stubEnv('OTEL_EXPORTER_OTLP_HEADERS', 'X-Team=a%20b')
  vi.stubEnv('OTEL_EXPORTER_OTLP_COMPRESSION', 'gzip')
  const { gateway } = await withMock()
  await tryTool(gateway, await gateway.offlineRun(), 'read')
  const closed = gateway.close()
  await until(() => expect(proxy.refused).toBe(1))
  proxy.down = false
  await closed

  expect(proxy.headers).toMatchObject([
    { url: 'http://traces.example/v1/traces', 'x-team': 'a b', 'content-encoding': 'gzip' },
  ])
  expect(JSON.stringify(proxy.bodies)).toContain('tools/call read')
})

test('a collector that was down gets every record later, through rotations and a restart', async () => {
  const collector = await startReceiver()
  const upload = { url: `${collector.url}/logs`, headers: { authorization: 'Bearer collector-secret' } }
  const { gateway, root } = await withMock({
    settings: { decision_log: { file: 'decisions.jsonl', max_size: '4KiB', max_files: 1, upload } },
  })
  const lag = async ({ adminUrl }) =>
    Number(/^remit_log_upload_lag_bytes (.*)/m.exec(await (await fetch(`${adminUrl}/metrics`)).text())[1])
  await tryTool(gateway, root, 'read', { note: 'collector-secret' })
  await until(() => expect(collector.bodies.flat()).toHaveLength(2))
  renameSync(join(gateway.dir, 'decisions.jsonl'), join(gateway.dir, 'decisions.jsonl.1'))
  collector.down = true
  for (let i = 0; i < 4; i++) {
    gateway.reopenLog()
    expect(await tryTool(gateway, root, 'read', { text: 'word '.repeat(1000) })).toBe('allow')
  }
  await until(async () => expect((await gateway.health()).body.decision_log.upload_error).toContain('503'))
  expect(await lag(gateway)).toBeGreaterThan(20_000)
  await gateway.close()
  const written = readdirSync(gateway.dir)
    .filter((name) => name.startsWith('decisions.jsonl'))
    .flatMap((name) => readFileSync(join(gateway.dir, name), 'utf8').trimEnd().split('\n'))
    .map((line) => JSON.parse(line))
    .sort((a, b) => a.seq - b.seq)

  collector.down = false
  const restarted = await startGateway({}, { setup: gateway })
  await until(async () => expect(await lag(restarted)).toBe(0))
  expect(written.map((it) => it.seq)).toEqual(written.map((_, i) => i + 1))
  expect(collector.bodies.flat()).toEqual(written)
  expect(collector.headers[0]).toMatchObject({ ...upload.headers, 'content-encoding': 'gzip' })
  expect(JSON.stringify(written)).not.toContain('collector-secret')
})

test("a reload changes the collector's CA", async () => {
  const [own, other] = [certificate(), certificate()]
  const server = createSecureServer(own, (_, response) => response.end())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const upload = { url: `https://127.0.0.1:${server.address().port}`, ca_file: other.ca_file }
  const { gateway, root } = await withMock({ settings: { decision_log: { file: 'decisions.jsonl', upload } } })
  const error = async () => (await gateway.health()).body.decision_log.upload_error
  await tryTool(gateway, root, 'read')
  await until(async () => expect(await error()).toBeDefined())
  writeFileSync(other.ca_file, own.ca)
  await gateway.reload(loadConfig(gateway.configFile))
  await until(async () => expect(await error()).toBeUndefined())
})
