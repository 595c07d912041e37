import { createRequire } from 'node:module'
import { BlockList, isIP } from 'node:net'
import type { ConnectionOptions } from 'node:tls'
import type * as undici from 'undici'

/** Loads a part of undici. Its index also loads fetch, WebSocket, caches and mocks, which would cost every gateway 9 MB. */
export const load = createRequire(import.meta.url)

export interface RouteOptions {
  /** Such as `ca`, which takes the place of the public certificates. */
  tls?: ConnectionOptions
  /** Ignores the proxy variables, for an address that is always on this side of the proxy. */
  direct?: boolean
}

const CONNECT_TIMEOUT_MS = 10_000
/**
 * How long a connection stays open unused, unless the server announces its own limit. A request that is sent just as
 * the server closes cannot be told from one that it acted on, so it cannot be sent again. The cure is to close first,
 * and some servers wait only a second or two.
 */
const KEEP_ALIVE_MS = 750
/** Node's own limit is 16 kB, which a site's cookies and content policy can pass. Other languages' clients take more. */
const MAX_HEADER_BYTES = 64 * 1024

/** The connections to one origin: through the proxy that the environment names, or else straight to it. */
export function openRoute(origin: string, { tls, direct }: RouteOptions): undici.Dispatcher {
  const connect = { timeout: CONNECT_TIMEOUT_MS, ...tls }
  const options = { keepAliveTimeout: KEEP_ALIVE_MS, maxHeaderSize: MAX_HEADER_BYTES, connect }
  const httpProxy = proxyIn('http_proxy')
  const httpsProxy = proxyIn('https_proxy')
  if (direct || !(httpProxy || httpsProxy) || bypassesProxy(new URL(origin).hostname)) {
    const Pool: typeof undici.Pool = load('undici/lib/dispatcher/pool.js')
    return new Pool(origin, options)
  }
  const { EnvHttpProxyAgent }: typeof undici = load('undici')
  // Proxies commonly open tunnels only to port 443, so plain HTTP is sent to the proxy as it is.
  return new EnvHttpProxyAgent({ ...options, httpProxy, httpsProxy, proxyTunnel: false })
}

function variable(name: string): string {
  return (process.env[name] || process.env[name.toUpperCase()] || '').trim()
}

/** As curl does, this takes `proxy.example:3128` to mean HTTP. */
function proxyIn(name: string): string {
  const value = variable(name)
  const url = value === '' || value.includes('://') ? value : `http://${value}`
  // The value is not quoted, since it may hold a password.
  if (url && !URL.canParse(url)) throw new Error(`${name.toUpperCase()} is not a URL`)
  return url
}

/** undici matches the names in NO_PROXY. This adds its address ranges, and loopback, which no proxy can reach. */
function bypassesProxy(hostname: string): boolean {
  const host = hostname.replace(/^\[|\]$/g, '')
  if (!isIP(host)) return /(^|\.)localhost\.?$/.test(host)
  const family = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 4 ? 'ipv4' : 'ipv6')
  const ranges = new BlockList()
  for (const entry of ['127.0.0.0/8', '0.0.0.0', '::1', ...variable('no_proxy').split(/[,\s]+/)]) {
    const [, address = '', bits] = /^([^/]+)(?:\/(\d+))?$/.exec(entry) ?? []
    const most = isIP(address) === 4 ? 32 : 128
    if (isIP(address) && Number(bits ?? most) <= most) ranges.addSubnet(address, Number(bits ?? most), family(address))
  }
  return ranges.check(host, family(host))
}
