import { createServer, type RequestListener, type Server, type ServerResponse } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import type { AddressInfo, Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import { getRequestListener, type HttpBindings } from '@hono/node-server'
import type { Hono } from 'hono'
import { codeOf, messageOf, RemitError } from '../model/errors.ts'
import type { Logger } from '../model/runtime.ts'
import type { Refusal } from './refusal.ts'
import { followRenewals, readKeyPair, type TlsSettings } from './tls.ts'
import { refusalOf, refuseOnSocket } from './unreadable.ts'

export type App = Hono<{ Bindings: HttpBindings }>

export interface Address {
  host: string
  port: number
}

export interface ListenerSettings {
  limits: { max_headers: number }
  tls?: TlsSettings
}

export interface ListenerParts {
  log: Logger
  /** Called for a request that could not be read, and so reached no door. */
  onRefusal?(refusal: Refusal): void
}

export interface Listener {
  url: string
  /** Takes no new connection, and closes those that are idle. */
  stop(): void
  close(): Promise<void>
}

/** Longer than the idle time of common load balancers, so that they never reuse a connection as it closes. */
const KEEP_ALIVE_MS = 75_000
/** For receiving a request. Its answer may take any time. */
const RECEIVE_TIMEOUT_MS = 60_000

/** `key` names the address in the configuration. */
export async function listen(
  app: App,
  address: Address,
  key: string,
  settings: ListenerSettings,
  { log, onRefusal }: ListenerParts,
): Promise<Listener> {
  const tls = settings.tls?.listeners.some((it) => key === (it === 'main' ? 'listen' : `${it}.listen`))
    ? settings.tls
    : undefined
  // Hono would otherwise replace the global Request and Response of a program that embeds the gateway.
  const handle = getRequestListener(app.fetch, { overrideGlobalObjects: false })
  const connections = new Set<Socket>()
  const server = makeServer(settings.limits.max_headers, tls, log, (request, response) => {
    // A busy connection is never idle, and would keep a gateway that is stopping at work until its deadline.
    if (!server.listening) response.shouldKeepAlive = false
    void handle(request, response)
  })
  // Node's own list leaves out those that are still in their TLS handshake.
  server.on('connection', (socket) => connections.add(socket.once('close', () => connections.delete(socket))))
  server.on('clientError', (error, socket) => {
    if (socket.writableEnded) return
    const refusal = refusalOf(error, settings.limits.max_headers, RECEIVE_TIMEOUT_MS)
    // Node's own note of the answer under way. One of ours would keep each idle connection's last request in memory.
    const { _httpMessage: response } = socket as Duplex & { _httpMessage?: ServerResponse | null }
    const busy = response && !response.writableFinished
    if (!refusal || !socket.writable || (busy && response.headersSent)) return void socket.destroy()
    // A door that has the request logs it as cut short.
    if (!busy) onRefusal?.(refusal)
    refuseOnSocket(socket, refusal)
  })
  await bind(server, address, key)
  const closed = new Promise<void>((resolve) => server.once('close', resolve))
  return {
    url: urlOf({ host: address.host, port: (server.address() as AddressInfo).port }, tls !== undefined),
    stop: () => void server.close(),
    close() {
      server.close()
      server.closeAllConnections()
      for (const socket of connections) socket.destroy()
      return closed
    },
  }
}

function makeServer(
  maxHeaderSize: number,
  tls: TlsSettings | undefined,
  log: Logger,
  listener: RequestListener,
): Server {
  const options = {
    maxHeaderSize,
    keepAliveTimeout: KEEP_ALIVE_MS,
    headersTimeout: RECEIVE_TIMEOUT_MS,
    requestTimeout: RECEIVE_TIMEOUT_MS,
  }
  if (!tls) return createServer(options, listener)
  const server = createTlsServer({ ...options, ...readKeyPair(tls), handshakeTimeout: RECEIVE_TIMEOUT_MS }, listener)
  const message = 'cannot load the new TLS certificate; keeping the old one'
  followRenewals(server, tls, (error) => log.error({ error }, message))
  return server
}

/** Where a program on this machine reaches an address. */
export function urlOf({ host, port }: Address, secure = false): string {
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host
  return `${secure ? 'https' : 'http'}://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`
}

function bind(server: Server, { host, port }: Address, key: string): Promise<void> {
  return new Promise((resolve, reject) => {
    server.once('error', (error) => {
      const why = codeOf(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error)
      reject(
        new RemitError('cannot-listen', `Cannot listen on ${host}:${port}: ${why}. Set \`${key}\` to another address.`),
      )
    })
    server.listen(port, host, resolve)
  })
}
