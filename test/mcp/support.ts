import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { createParser } from 'eventsource-parser'
import { onTestFinished, vi } from 'vitest'
import { scratch, startGateway } from '../support/gateway.ts'
import { post, request } from '../support/mcp.ts'
import { startMock } from '../support/mock-upstream.ts'

export const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 })

export const call = (id, name, args = {}, more = {}) => ({
  id,
  method: 'tools/call',
  params: { name, arguments: args, ...more },
})

export const INITIALIZE = {
  id: 'open',
  method: 'initialize',
  params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } },
}

/** The body and options of a stateless request. */
export function stateless({ params, ...message }, { headers, capabilities = {}, ...init } = {}) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': capabilities,
    ...params?._meta,
  }
  const name = params?.name ?? params?.uri
  const mirrored = {
    'mcp-protocol-version': '2026-07-28',
    'mcp-method': message.method,
    ...(name && { 'mcp-name': name }),
  }
  return [
    { ...message, params: { ...params, _meta } },
    { headers: { ...mirrored, ...headers }, ...init },
  ]
}

/** A gateway in front of one upstream called `mock`, which has finished its first health check, and a root agent. */
export async function inFrontOf(upstream, { settings, grant = { access: 'destructive' }, ...options } = {}) {
  const gateway = await startGateway({ upstreams: { mock: upstream }, ...settings }, options)
  const health = async () => (await gateway.health()).body.upstreams.mock
  await until(async () => {
    if ((await health()).status === 'unknown') throw new Error('not checked yet')
  })
  const root = await gateway.offlineRun({ grant })
  return {
    gateway,
    root,
    health,
    send: (body, init, agent = root) => post(gateway, 'mock', agent, body, init),
    open: (body, init, agent = root) => openEvents(gateway, agent, body, init),
    outcomes: () => gateway.records().flatMap((it) => it.outcome ?? []),
  }
}

/** As `inFrontOf`, with a recording HTTP upstream. */
export async function withMock({ tools, sessions, handle, upstream, ...options } = {}) {
  const mock = await startMock({ tools, sessions, handle })
  const setup = await inFrontOf({ url: mock.url, ...upstream }, options)
  mock.seen.length = 0
  /** Answers one method in the mock's place. */
  const on = (method, answer) => {
    const others = mock.handle
    mock.handle = async (message, response, incoming) =>
      (message?.method ?? incoming.method) === method
        ? (await answer(message, response, incoming)) !== false
        : others?.(message, response, incoming)
  }
  return { ...setup, mock, on }
}

/** A response that is read as it arrives. */
export async function openEvents(gateway, agent, body, init) {
  const abort = new AbortController()
  onTestFinished(() => abort.abort())
  const response = await request(gateway, 'mock', agent, body, { ...init, signal: abort.signal })
  const stream = { response, events: [], comments: [], messages: [], close: () => abort.abort() }
  const parser = createParser({
    onEvent(event) {
      stream.events.push(event)
      if (event.data) stream.messages.push(JSON.parse(event.data))
    },
    onComment: (comment) => stream.comments.push(comment),
  })
  const read = async () => {
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) parser.feed(text)
    return 'ended'
  }
  return Object.assign(stream, { ended: read().catch(() => 'cut') })
}

const SCRIPTED = fileURLToPath(new URL('scripted-server.mjs', import.meta.url))

/** A stdio server with faults to order. `wrapped` keeps a shell between it and the gateway. */
export function scriptedServer({ wrapped = false, ...env } = {}) {
  const journal = join(scratch(), 'journal')
  writeFileSync(journal, '')
  const entries = () =>
    readFileSync(journal, 'utf8')
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line))
  const started = () => entries().flatMap((it) => it.pid ?? [])
  const alive = () => started().filter(isRunning)
  const run = wrapped
    ? { command: 'sh', args: ['-c', '"$0" "$1"; true', process.execPath, SCRIPTED] }
    : { command: process.execPath, args: [SCRIPTED] }
  const got = (method) => entries().flatMap(({ message }) => (message && message.method === method ? [message] : []))
  return { upstream: { ...run, env: { JOURNAL: journal, ...env } }, started, alive, got }
}

// A container's first process may never collect an orphan, which then stays listed as a zombie.
function isRunning(pid) {
  try {
    process.kill(pid, 0)
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}

/** A new CA, and a certificate from it for `names`. */
export function certificate(names = 'IP:127.0.0.1') {
  const dir = scratch()
  const request = ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', '2']
  const make = (name, ...more) =>
    execFileSync(
      'openssl',
      [...request, '-subj', `/CN=${name}`, '-keyout', `${name}.key`, '-out', `${name}.pem`, ...more],
      { cwd: dir, stdio: 'pipe' },
    )
  make('ca')
  make(
    'leaf',
    '-CA',
    'ca.pem',
    '-CAkey',
    'ca.key',
    '-addext',
    `subjectAltName=${names}`,
    '-addext',
    'basicConstraints=CA:FALSE',
  )
  const files = { ca_file: join(dir, 'ca.pem'), cert_file: join(dir, 'leaf.pem'), key_file: join(dir, 'leaf.key') }
  const [ca, cert, key] = Object.values(files).map((file) => readFileSync(file, 'utf8'))
  return { ...files, ca, cert, key }
}
