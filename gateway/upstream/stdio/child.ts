import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { accessSync, constants, statSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'
import { elements, isArrayText, singleLine } from '../../json/text.ts'
import { isObject, type JsonObject, tryParse } from '../../json/value.ts'
import { codeOf } from '../../model/errors.ts'
import { InOrder } from '../../model/in-order.ts'
import { isLarge } from '../../model/offload.ts'
import { readLargeAnswer } from '../large-answer.ts'
import { Meter } from '../meter.ts'

export interface ChildOptions {
  command: string
  args: string[]
  env: Record<string, string>
  cwd: string
  maxLineBytes(): number
}

/** Why a process ended by itself, and the last that it wrote to stderr, or to stdout outside the protocol. */
export interface Exit {
  why: string
  stderr: string
}

export interface ChildEvents {
  message(text: string, value: JsonObject): void
  /** Called once, unless it was told to stop first. */
  exit(why: string, stderr: string): void
}

/** All that a child inherits, so that it never sees the gateway's secrets. */
const INHERITED = [
  'HOME',
  'LANG',
  'LC_ALL',
  'LOGNAME',
  'PATH',
  'SHELL',
  'TERM',
  'TMPDIR',
  'TZ',
  'USER',
  'NODE_EXTRA_CA_CERTS',
  'SSL_CERT_DIR',
  'SSL_CERT_FILE',
]
/** A server that is fetched with npx or uvx, or that calls out, needs these. One that holds a password is a secret. */
const PROXY_VARIABLES = ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY'].flatMap((name) => [name, name.toLowerCase()])
const STDERR_TAIL = 2000
/** A low limit on answers must not refuse a burst of requests that the server has yet to read. */
const MIN_UNREAD_BYTES = 32 * 1024 * 1024
/** The pause after closing its input, and again after SIGTERM. */
const STOP_STEP_MS = 1000
/** How long its last output may take to arrive, when a grandchild keeps the pipe open. */
const LAST_WORDS_MS = 100

/** A server process that speaks one JSON message a line. */
export class Child {
  /** Resolves when its whole process group is gone. */
  readonly gone: Promise<void>
  /** Whoever takes the process over replaces these. */
  events: ChildEvents
  readonly #process: ChildProcessWithoutNullStreams | undefined
  readonly #options: ChildOptions
  readonly #line = new Meter(randomUUID(), {
    pause: () => this.#process?.stdout.pause(),
    resume: () => this.#process?.stdout.resume(),
  })
  /** While a large message is being read, what follows it waits here. */
  readonly #steps = new InOrder()
  #stderr = ''
  #stopping = false
  #timers: NodeJS.Timeout[] = []

  constructor(options: ChildOptions, events: ChildEvents) {
    this.#options = options
    this.events = events
    const child = start(options)
    if (typeof child === 'string') {
      this.gone = new Promise<void>(setImmediate).then(() => this.#die(child))
      return
    }
    this.#process = child
    child.stdin?.on('error', () => {})
    child.stdout?.on('data', (chunk: Buffer) => this.#read(chunk))
    child.stderr?.setEncoding('utf8').on('data', (text: string) => this.#note(text))
    this.gone = new Promise((resolve) => {
      const finish = (why: string): void => {
        this.#steps.run(() => this.#die(why))
        for (const timer of this.#timers) clearTimeout(timer)
        resolve()
      }
      const exited = (code: number | null, signal: string | null): void =>
        finish(`exited (${signal ?? `code ${code}`})`)
      child.on('error', (error) => finish(notStarted(error)))
      child.on('close', exited)
      child.on('exit', (code, signal) => {
        this.#signal('SIGKILL')
        this.#timers.push(setTimeout(exited, LAST_WORDS_MS, code, signal))
      })
    })
  }

  /** False if it has stopped reading, and so much is waiting that no more is taken. */
  write(json: string): boolean {
    const stdin = this.#process?.stdin
    // It could not be started, which is about to be reported.
    if (!stdin) return true
    if (stdin.writableLength > Math.max(this.#options.maxLineBytes(), MIN_UNREAD_BYTES)) return false
    stdin.write(`${singleLine(json)}\n`)
    return true
  }

  stop(): void {
    if (this.#stopping) return
    this.#stopping = true
    this.#line.next()?.release()
    if (!this.#process) return
    this.#process.stdin?.end()
    this.#timers.push(
      setTimeout(() => this.#signal('SIGTERM'), STOP_STEP_MS),
      setTimeout(() => this.#signal('SIGKILL'), 2 * STOP_STEP_MS),
    )
  }

  #die(why: string): void {
    if (this.#stopping) return
    this.stop()
    this.events.exit(why, this.#stderr)
  }

  #read(chunk: Buffer): void {
    for (let start = 0; start < chunk.length && !this.#stopping; ) {
      const newline = chunk.indexOf(10, start)
      const end = newline === -1 ? chunk.length : newline
      this.#line.add(chunk.subarray(start, end))
      start = end + 1
      if (this.#line.size > this.#options.maxLineBytes()) {
        this.#die(`sent a message over limits.max_response, ${this.#options.maxLineBytes()} bytes`)
      } else if (newline !== -1) {
        const text = this.#line.take().trim()
        const hold = this.#line.next()
        if (isLarge(text)) this.#steps.run(() => this.#deliverLarge(text).finally(() => hold?.release()))
        else {
          hold?.release()
          this.#steps.run(() => this.#deliver(text, tryParse(text)))
        }
      }
    }
  }

  async #deliverLarge(text: string): Promise<void> {
    this.#deliver(text, await readLargeAnswer(text))
  }

  // Anything else is a banner or a stray log line, which clients pass over too. It may say why the process exits.
  #deliver(text: string, value: unknown): void {
    if (this.#stopping) return
    if (isObject(value)) this.events.message(text, value)
    else if (value === undefined && text && !text.includes('"jsonrpc"')) this.#note(`${text}\n`)
    else if (Array.isArray(value))
      for (const it of elements(text)) if (!isArrayText(it)) this.#deliver(it, tryParse(it))
  }

  #note(text: string): void {
    this.#stderr = (this.#stderr + text).slice(-STDERR_TAIL)
  }

  #signal(signal: NodeJS.Signals): void {
    try {
      if (this.#process?.pid !== undefined) process.kill(-this.#process.pid, signal)
    } catch {
      // The group is already empty.
    }
  }
}

/** The process, or why there is none. Node throws some of these errors and emits others. */
function start(options: ChildOptions): ChildProcessWithoutNullStreams | string {
  try {
    // A group of its own, so that a wrapper such as npx or sh does not leave the server behind.
    return spawn(options.command, options.args, { cwd: options.cwd, env: environment(options), detached: true })
  } catch (error) {
    return notStarted(error)
  }
}

/** Why it could not be started, as far as that shows without starting it. */
export function whyUnstartable(options: ChildOptions): string | undefined {
  const { command, cwd } = options
  const folders = command.includes('/') ? [''] : (environment(options).PATH ?? '').split(delimiter)
  const errors = folders.map((folder) => {
    try {
      statSync(`${cwd}/.`)
      return accessSync(resolve(cwd, folder, command), constants.X_OK)
    } catch (error) {
      return error
    }
  })
  return errors.includes(undefined) ? undefined : notStarted(errors.find((it) => codeOf(it) !== 'ENOENT') ?? errors[0])
}

function notStarted(error: unknown): string {
  return `could not be started (${codeOf(error)}); check its command and cwd`
}

function environment({ cwd, env }: ChildOptions): NodeJS.ProcessEnv {
  const proxies = PROXY_VARIABLES.filter((name) => !process.env[name]?.includes('@'))
  const inherited = Object.fromEntries([...INHERITED, ...proxies].map((name) => [name, process.env[name]]))
  // Last, so that a server installed beside the configuration is found but never stands in for a system program.
  const PATH = [process.env.PATH, join(cwd, 'node_modules/.bin')].filter(Boolean).join(delimiter)
  return { ...inherited, PATH, ...env }
}
