// Codex cannot be told, for one process, to reach a stdio server over HTTP instead. So it starts this in its place.
import type { IncomingHttpHeaders } from 'node:http'
import { createInterface } from 'node:readline'
import { createParser } from 'eventsource-parser'
import { singleLine } from '../../json/text.ts'
import { tryParse, valueAt } from '../../json/value.ts'
import { messageOf } from '../../model/errors.ts'
import { HttpClient } from '../../outbound/client.ts'
import type { Outgoing } from '../../outbound/transfer.ts'
import { readConnection } from '../setup/connection.ts'

type Method = 'GET' | 'POST' | 'DELETE'

interface Outcome {
  status: number
  /** The answer to the request was among the messages that came back. */
  answered: boolean
  /** The gateway no longer knows the session that the request named. */
  sessionGone: boolean
}

const CLOSE_TIMEOUT_MS = 1000
const SESSION = 'mcp-session-id'
const INITIALIZED = 'notifications/initialized'

/** Carries MCP between standard input and output and one route of the gateway. */
export async function relay(upstream: string, connectionFile: string): Promise<void> {
  const { url, token } = readConnection(connectionFile)
  const { origin, pathname: path } = new URL(`${url}/mcp/${upstream}`)
  const http = new HttpClient({ direct: true })
  const headers: Record<string, string> = {
    authorization: `Bearer ${token}`,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
  }

  let initialize = ''
  /** The handshake in progress. Calls wait for it, since nothing may overtake a handshake. */
  let opening: Promise<unknown> = Promise.resolve()

  async function exchange(method: Method, body?: string, id?: unknown, quiet = false): Promise<Outcome> {
    const hadSession = SESSION in headers
    let answered = false
    const pass = (text: string): void => {
      const message = tryParse(text)
      const isAnswer = id !== undefined && valueAt(message, 'id') === id && !valueAt(message, 'method')
      if (!isAnswer && !valueAt(message, 'method')) return
      const version = valueAt(message, 'result', 'protocolVersion')
      if (typeof version === 'string') headers['mcp-protocol-version'] = version
      answered ||= isAnswer
      if (!quiet) process.stdout.write(`${singleLine(text)}\n`)
    }
    const status = await receive(http, { origin, path, method, headers: { ...headers }, body }, (status, received) => {
      if (status === 404 && hadSession) return () => {}
      const session = received[SESSION]
      if (typeof session === 'string') headers[SESSION] = session
      return pass
    })
    return { status, answered, sessionGone: status === 404 && hadSession }
  }

  async function finishHandshake(): Promise<void> {
    await exchange('POST', JSON.stringify({ jsonrpc: '2.0', method: INITIALIZED }))
    exchange('GET').catch(() => {})
  }

  /** A session ends when it idles or the gateway restarts. Over stdio a client cannot know, so it is opened again here. */
  async function reopen(gone: string | undefined): Promise<void> {
    if (headers[SESSION] !== gone) return
    delete headers[SESSION]
    try {
      await exchange('POST', initialize, valueAt(tryParse(initialize), 'id'), true)
      await finishHandshake()
    } finally {
      // So that the next call tries again.
      if (gone) headers[SESSION] ??= gone
    }
  }

  async function send(line: string, id: unknown): Promise<Outcome> {
    await opening
    const session = headers[SESSION]
    const outcome = await exchange('POST', line, id)
    if (!outcome.sessionGone || id === undefined) return outcome
    opening = opening.then(() => reopen(session)).catch(() => {})
    await opening
    return exchange('POST', line, id)
  }

  async function forward(line: string, message: unknown): Promise<void> {
    const id = valueAt(message, 'method') ? valueAt(message, 'id') : undefined
    const fault = await send(line, id).then(
      ({ answered, status }) => !answered && `it gave no answer (HTTP ${status})`,
      messageOf,
    )
    if (fault && id !== undefined)
      refuse(id, -32603, `The call to Remit at ${url} failed: ${fault}. Run \`remit doctor\`.`)
  }

  for await (const line of createInterface(process.stdin)) {
    const message = tryParse(line)
    if (message === undefined) continue
    const method = valueAt(message, 'method')
    if (method === 'initialize') initialize = line
    // Stateless MCP needs headers that only the client could work out. Refused this, it opens a session.
    if (method === 'server/discover') refuse(valueAt(message, 'id'), -32601, 'Method not found')
    else if (method === INITIALIZED) opening = finishHandshake().catch(() => {})
    else void forward(line, message)
  }
  setTimeout(() => process.exit(), CLOSE_TIMEOUT_MS)
  if (headers[SESSION]) await exchange('DELETE').catch(() => {})
  process.exit()
}

/** Sends a request, and resolves to its status. `start` hears the head, and returns what takes each message of the body. */
function receive(
  http: HttpClient,
  request: Outgoing,
  start: (status: number, headers: IncomingHttpHeaders) => (text: string) => void,
): Promise<number> {
  return new Promise((resolve, reject) => {
    const decoder = new TextDecoder()
    let feed: (text: string) => void
    let end: () => void
    http.dispatch(request, {
      onRequestStart() {},
      onResponseStart(_, status, headers) {
        const take = start(status, headers)
        const streams = String(headers['content-type']).startsWith('text/event-stream')
        const pieces: string[] = []
        feed = streams ? createParser({ onEvent: ({ data }) => take(data) }).feed : (text) => pieces.push(text)
        end = () => {
          if (!streams) take(pieces.join(''))
          resolve(status)
        }
      },
      onResponseData: (_, chunk) => feed(decoder.decode(chunk, { stream: true })),
      onResponseEnd: () => end(),
      onResponseError: (_, error) => reject(error),
    })
  })
}

function refuse(id: unknown, code: number, message: string): void {
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, error: { code, message } })}\n`)
}
