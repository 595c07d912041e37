import { once } from 'node:events'
import { copyFileSync, writeFileSync } from 'node:fs'
import { createServer as createPlainServer } from 'node:http'
import { createServer } from 'node:https'
import { connect } from 'node:net'
import { json } from 'node:stream/consumers'
import { Hono } from 'hono'
import { Agent, fetch } from 'undici'
import { expect, onTestFinished, test, vi } from 'vitest'
import { askAdmin } from '../../gateway/cli/admin-client.ts'
import { listen } from '../../gateway/http/listener.ts'
import { loadConfig } from '../../gateway/index.ts'
import { freePort } from '../support/cli.ts'
import { ADMIN_TOKEN, startGateway, writeSetup } from '../support/gateway.ts'
import { post, tryTool } from '../support/mcp.ts'
import { reply, startMock, TOOLS } from '../support/mock-upstream.ts'
import { call, certificate, INITIALIZE, until } from './support.ts'

const pairOf = ({ cert_file, key_file }) => ({ cert_file, key_file })

function trusting({ ca }) {
  const dispatcher = new Agent({ connect: { ca } })
  onTestFinished(() => dispatcher.destroy())
  return (url, init) => fetch(url, { ...init, dispatcher })
}

async function secureUpstream({ cert, key }) {
  const seen = []
  const server = createServer({ cert, key }, async (request, response) => {
    const { id, method } = await json(request)
    seen.push(method)
    reply(response, { id, result: method === 'tools/list' ? { tools: TOOLS } : {} })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return { url: `https://127.0.0.1:${server.address().port}/mcp`, seen }
}

test("through a company proxy's tunnel, an upstream is still held to its own CA and name", async () => {
  const own = certificate('DNS:tools.example')
  const { url, seen } = await secureUpstream(own)
  const asked = new Set()
  const proxy = createPlainServer().on('connect', ({ url: target }, socket) => {
    asked.add(target)
    const onward = connect(new URL(url).port, '127.0.0.1').on('error', () => socket.destroy())
    socket.on('error', () => onward.destroy()).write('HTTP/1.1 200 OK\r\n\r\n')
    socket.pipe(onward).pipe(socket)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  vi.stubEnv('https_proxy', `http://127.0.0.1:${proxy.address().port}`)
  onTestFinished(() => {
    vi.unstubAllEnvs()
    proxy.close()
  })
  const at = (host) => ({ url: `https://${host}/mcp`, ca_file: own.ca_file })
  const gateway = await startGateway({ upstreams: { good: at('tools.example'), misnamed: at('other.example') } })
  const root = await gateway.offlineRun()
  expect(await tryTool(gateway, root, 'read', {}, 'good')).toBe('allow')
  expect(await tryTool(gateway, root, 'read', {}, 'misnamed')).toBe('upstream-unavailable')
  expect([seen.filter((it) => it === 'tools/call'), [...asked].sort()]).toEqual([
    ['tools/call'],
    ['other.example:443', 'tools.example:443'],
  ])
})

test('an upstream is trusted under its own CA and name, and otherwise is sent nothing', async () => {
  const [own, misnamed] = [certificate(), certificate('DNS:other.example')]
  const [good, stranger, impostor] = await Promise.all([own, own, misnamed].map(secureUpstream))
  // A bundle as Windows saves it, with a comment.
  writeFileSync(own.ca_file, `\ufeff# Our CAs\n${misnamed.ca}${own.ca}`.replaceAll('\n', '\r\n'), 'utf16le')
  const upstreams = {
    good: { url: good.url, ca_file: own.ca_file },
    public: { url: stranger.url },
    other: { url: stranger.url, ca_file: misnamed.ca_file },
    misnamed: { url: impostor.url, ca_file: misnamed.ca_file },
  }
  const gateway = await startGateway({ upstreams })
  const root = await gateway.offlineRun()
  expect(await tryTool(gateway, root, 'read', {}, 'good')).toBe('allow')
  for (const name of ['public', 'other', 'misnamed']) {
    expect((await post(gateway, name, root, INITIALIZE)).message.error.message).toContain('cannot be reached')
  }
  expect([stranger.seen, impostor.seen]).toEqual([[], []])
  expect((await gateway.health()).body.upstreams.public.error).toContain('ca_file')
})

test('the main and admin listeners serve TLS, health stays plain, and commands follow', async () => {
  const [own, mock] = [certificate(), await startMock()]
  const gateway = await startGateway({
    tls: pairOf(own),
    health: { listen: 0 },
    upstreams: { mock: { url: mock.url } },
  })
  const { token } = await gateway.offlineRun()
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' }
  const sent = { method: 'POST', headers, body: JSON.stringify({ jsonrpc: '2.0', ...call(1, 'read') }) }
  const secure = trusting(own)
  expect([gateway.url, gateway.adminUrl, gateway.healthUrl].map((it) => new URL(it).protocol)).toEqual([
    'https:',
    'https:',
    'http:',
  ])
  await expect(fetch(`${gateway.url.replace('https', 'http')}/mcp/mock`, sent)).rejects.toThrow()
  expect(await (await secure(`${gateway.url}/mcp/mock`, sent)).text()).toContain('ran read')
  expect((await secure(gateway.url, { headers: { cookie: 'x'.repeat(40_000) } })).status).toBe(431)
  expect((await fetch(`${gateway.healthUrl}/readyz`)).status).toBe(200)
  // A connection that never shakes hands does not hold up the stop.
  const silent = connect(new URL(gateway.url).port, '127.0.0.1').on('error', () => {})
  await once(silent, 'connect')
  await gateway.close()
  expect(mock.got()).toHaveLength(1)
})

test('a command trusts the certificate in the configuration, whatever it names, and no other', async () => {
  const own = certificate('DNS:remit.example')
  const admin = { listen: `127.0.0.1:${await freePort()}`, token: ADMIN_TOKEN }
  const gateway = await startGateway({ admin, tls: { ...pairOf(own), listeners: ['admin'] } })
  expect(gateway.url).toMatch(/^http:/)
  await expect(askAdmin({ config: gateway.configFile }, 'GET', ['approvals'])).resolves.toBeTypeOf('object')
  const other = writeSetup({ admin, tls: { cert_file: certificate().cert_file, key_file: 'not-needed' } })
  await expect(askAdmin({ config: other.configFile }, 'GET', ['approvals'])).rejects.toThrow(
    'Cannot reach the admin listener at https:',
  )
})

test('a renewed certificate is served without a restart, and half a renewal keeps the old one', async () => {
  const [old, renewed] = [certificate(), certificate()]
  const [errors, refusals] = [[], []]
  const parts = { log: { error: (it) => errors.push(it.error) }, onRefusal: (it) => refusals.push(it.status) }
  const settings = { limits: { max_headers: 1024 }, tls: { ...pairOf(old), listeners: ['main'] } }
  const { url, close } = await listen(new Hono(), { host: '127.0.0.1', port: 0 }, 'listen', settings, parts)
  onTestFinished(close)
  copyFileSync(renewed.cert_file, old.cert_file)
  await until(() => expect(errors).toEqual([expect.stringContaining('is not the key of')]))
  await trusting(old)(url, { headers: { cookie: 'x'.repeat(2000) } })
  expect(refusals).toEqual([431])
  copyFileSync(renewed.key_file, old.key_file)
  await until(async () => expect((await trusting(renewed)(url)).status).toBe(404))
})

test('a file that will not do is named at load, with its fault', () => {
  const [own, other] = [certificate(), certificate()]
  writeFileSync(other.ca_file, own.ca + other.ca.slice(0, 300))
  const upstream = (settings) => ({ upstreams: { a: { url: 'https://127.0.0.1/mcp', ...settings } } })
  for (const [settings, fault] of [
    [{ tls: { ...pairOf(own), key_file: other.key_file } }, 'is not the key of the first certificate'],
    [{ tls: { ...pairOf(own), key_file: own.cert_file } }, 'holds no private key'],
    [{ tls: { ...pairOf(own), cert_file: 'absent.pem' } }, 'check that the file exists'],
    [upstream({ ca_file: own.key_file }), 'holds no certificate'],
    [upstream({ ca_file: other.ca_file }), /certificate 2 of .* is damaged/],
    [upstream({ ca_file: own.ca_file, url: 'http://127.0.0.1/mcp' }), 'only with an https:// url'],
    [{ upstreams: { a: { command: 'x', max_sessions: 1 } } }, 'this goes only with url'],
  ]) {
    expect(() => loadConfig(writeSetup(settings).configFile)).toThrow(fault)
  }
})
