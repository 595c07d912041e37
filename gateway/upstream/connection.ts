import { isDeepStrictEqual } from 'node:util'
import { messageOf } from '../model/errors.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import { Catalogue } from './catalogue.ts'
import { OwnClient, UpstreamError, type View } from './client.ts'
import { type Credential, isPersonal, needsCredential } from './credential.ts'
import { HttpTransport } from './http.ts'
import { type AccessChange, SeenTools } from './seen-tools.ts'
import { StdioTransport } from './stdio/transport.ts'
import { MODERN_REVISION, type Transport, type UpstreamSettings } from './transport.ts'

export interface ConnectionParts {
  /** Applied to whatever the upstream wrote, before it is logged. */
  mask(text: string): string
  decisionLog?: { write(record: { access_changed: AccessChange & { server: string } }): unknown }
  clock: Clock
  log: Logger
}

export type UpstreamHealth = { status: 'unknown' | 'ok' } | { status: 'failing'; error: string }

/** The last words of a process that exited, or the HTTP status of an answer. `personal` if it was one user's process. */
type HealthDetail = { stderr?: string; status?: number; personal?: boolean }

const RECHECK_MS = 15_000
const MODERN = { modern: true, version: MODERN_REVISION }

/** The sessions, processes, catalogue and health of one MCP server. A reload keeps it for as long as it `serves`. */
export class Connection {
  readonly name: string
  readonly transport: Transport
  readonly catalogue: Catalogue
  readonly seen: SeenTools = new SeenTools((change) => this.#accessChanged(change))
  health: UpstreamHealth = { status: 'unknown' }
  /** Gets the credential for the gateway's own requests, under `auth.client_credentials` or in a command. It may throw. */
  ownCredential: (() => Promise<Credential>) | undefined
  readonly #parts: ConnectionParts
  readonly #client: OwnClient
  /** The latest settings, for the gateway's own requests. A call uses those of its snapshot. */
  #settings: UpstreamSettings
  #maxResponseBytes: number
  #recheck: NodeJS.Timeout | undefined
  /** What came with the fault that health shows. */
  #detail: HealthDetail | undefined
  #watching = false
  #closed = false
  #requests = 0
  #onIdle: (() => void) | undefined

  constructor(name: string, settings: UpstreamSettings, maxResponseBytes: number, parts: ConnectionParts) {
    this.name = name
    this.#settings = settings
    this.#maxResponseBytes = maxResponseBytes
    this.#parts = parts
    this.transport = this.#connect()
    this.#client = new OwnClient(this.transport, {
      settings: () => this.#settings,
      mask: parts.mask,
    })
    this.catalogue = new Catalogue({
      onList: (items, whole, last) => this.seen.note(items, whole, last),
      server: name,
      fetch: (view) => this.#client.listTools(view),
      clock: parts.clock,
    })
  }

  get retired(): boolean {
    return this.#onIdle !== undefined
  }

  /** Whether these settings differ from its own only in what each call reads for itself. */
  serves(settings: UpstreamSettings): boolean {
    const fixed = ({
      headers,
      auth,
      read_headers,
      assert_identity,
      tools,
      preset,
      labels,
      roots,
      check_arguments,
      timeout,
      list_timeout,
      health_check,
      extensions,
      max_requests,
      ...rest
    }: UpstreamSettings): object => rest
    return isDeepStrictEqual(fixed(settings), fixed(this.#settings))
  }

  /** Takes the settings of the snapshot that now serves. The first time, it starts to check the server's health. */
  adopt(settings: UpstreamSettings, maxResponseBytes: number = this.#maxResponseBytes): void {
    // A server may show another credential other tools.
    const credentialOf = ({ headers, auth }: UpstreamSettings): unknown => [headers, auth]
    if (!isDeepStrictEqual(credentialOf(settings), credentialOf(this.#settings))) this.catalogue.clear()
    this.#settings = settings
    this.#maxResponseBytes = maxResponseBytes
    if (!this.#watching) void this.#watch()
  }

  /** Counts a request from its first byte. Returns the function to call when it is over. */
  hold(): () => void {
    this.#requests++
    return () => {
      if (--this.#requests === 0) this.#onIdle?.()
    }
  }

  /** Resolves when its last request is over. */
  retire(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle = resolve
      if (this.#requests === 0) resolve()
    })
  }

  /** Its whole tool list, in one view, or else in whichever generation of MCP it speaks. */
  async listTools(view?: View): Promise<unknown[]> {
    const client = this.#client
    const credential = await this.ownCredential?.()
    if (needsCredential(this.#settings) && !credential)
      throw new UpstreamError("is reached only with a user's own credential")
    const tools = await (view
      ? client.listTools({ ...view, credential })
      : client
          .inSession((own) => client.listTools(own), credential)
          .catch(orModern(() => client.listTools({ ...MODERN, credential }))))
    this.seen.note(tools, true)
    return tools
  }

  /** Checks now, so that a wrong address, command or credential shows before the first call, and again while it fails. */
  async #watch(): Promise<void> {
    this.#watching = true
    if (this.health.status !== 'ok')
      await this.#check().catch((error: unknown) => this.health.status !== 'unknown' || this.#report(messageOf(error)))
    if (!this.#closed) this.#recheck = setTimeout(() => void this.#watch(), RECHECK_MS).unref()
  }

  /** Unless told to, it opens no session and starts no process: a server may have only one to give. */
  async #check(): Promise<void> {
    const { transport, health } = this
    const client = this.#client
    const credential = await this.ownCredential?.()
    if (this.#settings.health_check === 'handshake' && !isPersonal(this.#settings)) {
      await client
        .inSession(async () => {}, credential)
        .catch(orModern(() => client.discover({ ...MODERN, credential })))
    } else if (transport instanceof StdioTransport) {
      // Only a process that starts can show that one which exited has recovered.
      if (health.status !== 'failing' || health.error.startsWith('could not be started'))
        this.#report(transport.whyUnstartable())
    } else {
      // A server that wants a session first refuses the ping, and that shows it to be there as well as an answer does.
      const status = await client.ping(credential)
      if (status < 500 && status !== this.#detail?.status) this.#report(undefined)
    }
  }

  close(): Promise<void> {
    this.#closed = true
    clearTimeout(this.#recheck)
    return this.transport.close()
  }

  #connect(): Transport {
    const { url, ca, command = '', args = [], env = {}, cwd = '.', ...limits } = this.#settings
    const { clock, mask } = this.#parts
    const maxResponseBytes = (): number => this.#maxResponseBytes
    const onHealth = (error: string | undefined, detail?: HealthDetail): void => this.#report(error, detail)
    if (url) {
      const cap = {
        setting: 'max_sessions',
        total: limits.max_sessions,
        perUser: limits.max_sessions_per_user,
      } as const
      const credential = (): UpstreamSettings['headers'] => this.#settings.headers
      const ownCredential = (): Promise<Credential> | undefined => this.ownCredential?.()
      return new HttpTransport({ url, credential, ownCredential, ca, cap, maxResponseBytes, clock, mask, onHealth })
    }
    return new StdioTransport({
      command,
      args,
      env,
      cwd,
      maxLineBytes: maxResponseBytes,
      idleMs: limits.idle_timeout * 1000,
      cap: { setting: 'max_processes', total: limits.max_processes, perUser: limits.max_processes_per_user },
      clock,
      onHealth,
      onToolsChanged: (session, credential) => this.catalogue.forget({ modern: false, session, credential }),
    })
  }

  #accessChanged({ tool, was, now }: AccessChange): void {
    const { log, mask, decisionLog } = this.#parts
    const change = { server: this.name, tool: mask(tool.slice(0, 1024)), was, now }
    log.warn(change, "a tool's own hints now give it another access")
    try {
      decisionLog?.write({ access_changed: change })
    } catch {
      // The failure shows in health, and refuses the next call.
    }
  }

  #report(error: string | undefined, detail?: HealthDetail): void {
    const { log, mask } = this.#parts
    // One user's credential or process says nothing of anyone else's, except that the server is there.
    if (detail?.personal)
      return void log.warn({ upstream: this.name, error, stderr: mask(detail.stderr ?? '') }, "a user's process failed")
    if ((detail?.status === 401 || detail?.status === 403) && isPersonal(this.#settings))
      return void this.#report(undefined)
    const was = this.health
    if (this.#closed || (error === undefined && was.status === 'ok')) return
    const stderr = detail?.stderr
    this.#detail = detail
    this.health = error === undefined ? { status: 'ok' } : { status: 'failing', error: mask(error) }
    if (this.health.status !== 'failing') {
      if (was.status === 'failing') log.info({ upstream: this.name }, 'upstream is back')
    } else if (was.status !== 'failing' || was.error !== this.health.error) {
      log.warn({ upstream: this.name, error: this.health.error, stderr: stderr && mask(stderr) }, 'upstream is failing')
    }
  }
}

/** A server that answers, but refuses `initialize`, may speak only stateless MCP. */
function orModern<T>(attempt: () => Promise<T>): (error: unknown) => Promise<T> {
  return (error) => {
    if (!(error instanceof UpstreamError) || error.status === undefined) throw error
    return attempt().catch(() => Promise.reject(error))
  }
}
