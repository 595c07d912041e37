// Codex cannot be told, for one process, to reach a stdio server over HTTP instead. So it starts this in its place.
import { createInterface } from 'node:readline'
import { createParser } from 'eventsource-parser'
import { request } from 'undici'
import { singleLine } from '../../json/text.ts'
import { tryParse, valueAt } from '../../json/value.ts'
import { messageOf } from '../../model/errors.ts'
import { readConnection } from '../setup/connection.ts'

type Method = 'GET' | 'POST' | 'DELETE'
/** `answered` means that the answer to the request was among what it passed on. */
type Outcome = 'answered' | 'unanswered' | 'session-gone'

const CLOSE_TIMEOUT_MS = 1000
const SESSION = 'mcp-session-id'
const INITIALIZED = 'notifications/initialized'

/** Carries MCP between standard input and output and one route of the gateway. */
export async function relay(upstream: string, connectionFile: string): Promise<void> {
  const { url, token } = readConnection(connectionFile)
  const headers: Record<string, string> = {
    authorization: `Bearer ${token}`,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
  }

  let initialize = ''
  /** Calls wait for it, since nothing may overtake a handshake. */
  let opening: Promise<unknown> = Promise.resolve()

  async function exchange(method: Method, body?: string, id?: unknown, quiet = false): Promise<Outcome> {
    const sent = { ...headers }
    const response = await request(`${url}/mcp/${upstream}`, {
      method,
      headers: sent,
      body,
      headersTimeout: 0,
      bodyTimeout: 0,
    })
    if (response.statusCode === 404 && sent[SESSION]) return response.body.dump().then(() => 'session-gone')
    const session = response.headers[SESSION]
    if (typeof session === 'string') headers[SESSION] = session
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
    if (String(response.headers['content-type']).startsWith('text/event-stream')) {
      const parser = createParser({ onEvent: ({ data }) => pass(data) })
      for await (const chunk of response.body.setEncoding('utf8')) parser.feed(chunk)
    } else {
      pass(await response.body.text())
    }
    return answered ? 'answered' : 'unanswered'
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
    if (outcome !== 'session-gone' || id === undefined) return outcome
    opening = opening.then(() => reopen(session)).catch(() => {})
    await opening
    return exchange('POST', line, id)
  }

  async function forward(line: string, message: unknown): Promise<void> {
    const id = valueAt(message, 'method') ? valueAt(message, 'id') : undefined
    const fault = await send(line, id).then((outcome) => outcome !== 'answered' && 'it gave no answer', messageOf)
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

function refuse(id: unknown, code: number, message: string): void {
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, error: { code, message } })}\n`)
}
