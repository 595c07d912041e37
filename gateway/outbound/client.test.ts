import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib'
import { expect, onTestFinished, test, vi } from 'vitest'
import { HttpClient, TooLargeError } from './client.ts'

const BOUNDS = { maxBytes: 1000, timeoutMs: 20_000 }

async function serve(handle) {
  const server = createServer(handle)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return Object.assign(server, { url: `http://127.0.0.1:${server.address().port}` })
}

function client(options) {
  const http = new HttpClient(options)
  onTestFinished(() => http.close())
  return http
}

test.each([
  ['gzip', gzipSync],
  ['br', brotliCompressSync],
  ['deflate', deflateSync],
])('an answer in %s is decompressed, and bounded by its real size', async (encoding, compress) => {
  const { url } = await serve(({ url: path }, response) => {
    const size = Number(path.slice(1))
    response.writeHead(404, { 'content-encoding': encoding }).end(size ? compress('x'.repeat(size)) : undefined)
  })
  const http = client()
  expect((await http.request(`${url}/1000`, BOUNDS)).body.toString()).toBe('x'.repeat(1000))
  expect((await http.request(`${url}/0`, BOUNDS)).body).toHaveLength(0)
  await expect(http.request(`${url}/1001`, BOUNDS)).rejects.toThrow(TooLargeError)
})

test('a redirect is followed within the origin, and named beyond it', async () => {
  const reached = vi.fn()
  const other = await serve(reached)
  const targets = { '/a': '/a/', '/loop': '/loop', '/away': `${other.url}/there?secret=1` }
  const { url } = await serve(async (request, response) => {
    const location = targets[request.url]
    if (location) response.writeHead(307, { location }).end('moved')
    else response.end(`${request.url} ${request.headers['user-agent']} ${await text(request)}`)
  })
  const post = (path) => client().request(url + path, { ...BOUNDS, method: 'POST', body: 'hello' })
  expect((await post('/a')).body.toString()).toMatch(/^\/a\/ remit\/\d\S+ hello$/)
  expect((await post('/loop')).status).toBe(307)
  expect((await post('/away')).statusText).toBe(`HTTP 307, a redirect to ${other.url}/there`)
  expect(reached).not.toHaveBeenCalled()
})

test('the proxy carries all but loopback and what NO_PROXY lists', async () => {
  const proxy = await serve(({ url, headers }, response) => response.end(`${url} ${headers['proxy-authorization']}`))
  const tunnels = []
  proxy.on('connect', ({ url }, socket) => socket.end('HTTP/1.1 403 Forbidden\r\n\r\n', () => tunnels.push(url)))
  const local = await serve((_, response) => response.end('direct'))
  vi.stubEnv('http_proxy', proxy.url.replace('http://', 'me:p%40ss@'))
  vi.stubEnv('https_proxy', proxy.url)
  vi.stubEnv('no_proxy', '.inside.example')
  onTestFinished(() => void vi.unstubAllEnvs())
  const lookup = (_name, _options, done) => done(null, [{ address: '127.0.0.1', family: 4 }])
  const get = async (url) => (await client({ tls: { lookup } }).request(url, BOUNDS)).body.toString()
  expect(await get('http://keys.example/jwks?a=1')).toBe(`http://keys.example/jwks?a=1 Basic ${btoa('me:p@ss')}`)
  await expect(get('https://keys.example/')).rejects.toThrow('Proxy response (403)')
  await vi.waitFor(() => expect(tunnels).toEqual(['keys.example:443']))
  expect(await get(local.url)).toBe('direct')
  expect(await get(local.url.replace('127.0.0.1', 'mcp.inside.example'))).toBe('direct')
})

test('a request ends at its timeout or its signal', async () => {
  const { url } = await serve(() => {})
  await expect(client().request(url, { ...BOUNDS, timeoutMs: 50 })).rejects.toThrow('no answer in 0.05 s')
  await expect(client().request(url, { ...BOUNDS, signal: AbortSignal.timeout(20) })).rejects.toThrow('timeout')
})

test('the fetch form takes what libraries send, and gives a Response', async () => {
  const { url } = await serve(async (request, response) => {
    response.setHeader('set-cookie', ['a=1', 'b=2'])
    response.end(JSON.stringify([request.headers['content-type'], await text(request)]))
  })
  const response = await client().asFetch(BOUNDS)(url, { method: 'POST', body: new URLSearchParams({ a: 'b c' }) })
  expect([response.url, response.headers.getSetCookie()]).toEqual([`${url}/`, ['a=1', 'b=2']])
  expect(await response.json()).toEqual(['application/x-www-form-urlencoded;charset=UTF-8', 'a=b+c'])
})
