import type { UpstreamToolSettings } from '../model/policy-input.ts'
import type { AuthSettings, Credential } from './credential.ts'
import type { PresetName } from './presets.ts'

export interface UpstreamSettings {
  url?: string
  headers?: Record<string, string>
  auth?: AuthSettings
  /** In place of the credential, on calls to `read` tools. The loader has added the `headers` that are no credential. */
  read_headers?: Record<string, string>
  assert_identity?: boolean
  /** PEM certificates that are trusted for this upstream, in place of the public ones. */
  ca?: string
  command?: string
  args?: string[]
  env?: Record<string, string>
  cwd?: string
  preset?: PresetName
  /** Whoever calls one of its tools, or reads a resource or prompt, takes these. */
  labels?: string[]
  /** By a tool's name, or a pattern of names. */
  tools?: Record<string, UpstreamToolSettings>
  /** Lets clients name their roots. Some servers take those in place of the folders that they were started with. */
  roots: boolean
  check_arguments: boolean
  /** Seconds that a call may go without a word from the upstream. */
  timeout: number
  /** The same, for a list, a ping or whatever else runs no tool, prompt or resource. */
  list_timeout?: number
  /** `handshake` opens a session of the gateway's own, which not every server can bear. */
  health_check?: 'light' | 'handshake'
  /** Extensions of MCP to advertise beside the known ones. Their methods are still refused. */
  extensions?: string[]
  /** Seconds, for a stdio process. */
  idle_timeout: number
  max_processes: number
  max_processes_per_user?: number
  max_sessions: number
  max_sessions_per_user?: number
  /** Requests and listening streams that may be open at once. */
  max_requests: number
}

export type RequestId = string | number

/** One JSON-RPC message, parsed and as text. */
export interface Message {
  text: string
  value: Record<string, unknown>
  /** Absent for a notification. */
  id?: RequestId
  /** Absent for a response. */
  method?: string
}

/** One HTTP request of Streamable HTTP. A stdio upstream plays the part of the HTTP server. */
export interface Exchange {
  verb: 'POST' | 'GET' | 'DELETE'
  /** Only the headers that may be forwarded. */
  headers: Record<string, string>
  /** The session's id as the upstream knows it. */
  session?: string
  message?: Message
  /** Stateless MCP, from 2026-07-28 on. */
  modern: boolean
  /** Opaque keys for the run's user and for the agent. */
  user: string
  agent: string
  /** For a request of the gateway's own in a user's session: that user. */
  onBehalfOf?: string
  /** Absent where the upstream's fixed `headers` and `env` are all that it gets. */
  credential?: Credential
  /** It calls a tool whose access is `read`. */
  reads?: boolean
}

export interface Head {
  status: number
  /** Server-sent events follow. Otherwise the whole body, if there is one, comes as one event. */
  stream: boolean
  session?: string
  headers?: Record<string, string>
  /** For an HTTP error: its status and reason, as `fail` would give them. */
  why?: string
}

export interface StreamEvent {
  data?: string
  id?: string
  event?: string
  retry?: number
  comment?: string
}

/** Gets a head, then events, then an end. `fail` can take the place of any of them, and is final. */
export interface Receiver {
  head(head: Head): void
  event(event: StreamEvent): void
  end(): void
  /** `why` follows the upstream's name in a sentence, and is safe to show to an agent. `untouched` if nothing can have run. */
  fail(why: string, untouched?: boolean, status?: number): void
}

export interface Handle {
  /** Stops listening for the answer. Under stateless MCP that also cancels the request. */
  abort(byClient?: boolean): void
  /** Holds back the answer for a slow reader. Absent where that would hold up other requests too. */
  flow?: { pause(): void; resume(): void }
}

export interface Transport {
  /** Whether a session can be used. An HTTP upstream answers that by itself. */
  checkSession(exchange: Exchange): 'ok' | 'missing' | 'unknown'
  /** Whether this gateway opened the session, and has not seen it end. */
  holds(session: string): boolean
  /** Why a user can open no further session, after an idle one has been ended for them if that helps. */
  makeRoom(user: string): string | undefined
  /** Sends once, and never again. The receiver is not called before this returns. `credential` holds HTTP headers. */
  send(exchange: Exchange, receiver: Receiver, credential?: Record<string, string>): Handle
  close(): Promise<void>
}

export const MODERN_REVISION = '2026-07-28'
export const LEGACY_REVISION = '2025-11-25'
/** The user and agent of the gateway's own requests, which count towards no limit. */
export const GATEWAY_ITSELF = ''
export const META_VERSION = 'io.modelcontextprotocol/protocolVersion'
export const META_CAPABILITIES = 'io.modelcontextprotocol/clientCapabilities'
export const META_SUBSCRIPTION = 'io.modelcontextprotocol/subscriptionId'

const QUICK_TIMEOUT = 60

/** How long an upstream may stay silent over a request. `runs` says that it runs a tool, prompt or resource. */
export function silenceLimitMs(settings: UpstreamSettings, method: string | undefined, runs: boolean): number {
  const { timeout, list_timeout = Math.min(timeout, QUICK_TIMEOUT), command } = settings
  // A process may have to be downloaded and started first, however quick its calls are.
  const starts = command !== undefined && (method === 'initialize' || method === 'server/discover')
  const seconds = starts ? Math.max(timeout, list_timeout, QUICK_TIMEOUT) : runs ? timeout : list_timeout
  return Math.min(seconds * 1000, 2 ** 31 - 1)
}

/** That limit for a message, with the setting that raises it. */
export function describeLimit({ timeout }: UpstreamSettings, limitMs: number): string {
  return `${limitMs / 1000} seconds (its ${limitMs === timeout * 1000 ? 'timeout' : 'list_timeout'})`
}

/** `1` and `"1"` are different ids. */
export function idKey(id: unknown): string {
  return `${typeof id}:${String(id)}`
}

/** Whether one id is the other in the other type. Some servers answer `1` with `"1"`, or the reverse, and SDK clients take that. */
export function isRetyped(id: unknown, asked: RequestId | undefined): boolean {
  return typeof id === (typeof asked === 'string' ? 'number' : 'string') && String(id) === String(asked)
}

export function messageOfValue(value: { id?: RequestId; method?: string } & Record<string, unknown>): Message {
  const whole = { jsonrpc: '2.0', ...value }
  return { text: JSON.stringify(whole), value: whole, id: value.id, method: value.method }
}

/** An upstream that has not answered a message of the gateway's own by now will not. */
const TELL_TIMEOUT_MS = 10_000

/** Sends a message whose answer does not matter. */
export function tell(transport: Pick<Transport, 'send'>, exchange: Exchange): void {
  const over = (): void => clearTimeout(timer)
  const handle = transport.send(exchange, { head() {}, event() {}, end: over, fail: over })
  const timer = setTimeout(() => handle.abort(), TELL_TIMEOUT_MS).unref()
}
