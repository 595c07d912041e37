// `remit hook`. It loads only the host's own hook.cts, since each module would cost every tool call a millisecond or more.
type Shared = typeof import('../../hosts/setup/connection.ts')
type HookClient = import('../../hosts/setup/connection.ts').HookClient
type Connection = import('../../hosts/setup/connection.ts').Connection

const fs = process.getBuiltinModule('node:fs')

const EXEC_VARIABLE: Shared['EXEC_VARIABLE'] = 'REMIT_EXEC'
/** Well under the time that the host gives a hook, after which older hosts would let the call run. */
const HOOK_TIMEOUT_SECONDS = 20
const MAX_RESULT_CHARACTERS = 16_384
const USAGE = 'Usage: remit hook HOST [--connection FILE]. With no file, set REMIT_URL and REMIT_TOKEN.'

type HostEvent = Record<string, unknown>

const client = loadClient(process.argv[3])

/** Passes the event on standard input to the gateway, and prints its answer. Any failure blocks the call. */
function hook([host, flag, file, ...rest]: string[]): void {
  let event: HostEvent | undefined
  const fail = (why: unknown): never => {
    fs.writeSync(2, `Refused by Remit: ${why instanceof Error ? why.message : why}\n`)
    const name = event?.hook_event_name
    return process.exit(typeof name !== 'string' || client?.blockingEvents.includes(name) ? 2 : 1)
  }
  process.on('uncaughtException', fail)
  if (!client || rest.length > 0 || (flag !== undefined && (flag !== '--connection' || !file))) fail(USAGE)
  try {
    const text = readInput()
    event = parseEvent(text)
    const connection = readConnection(file)
    // Inside `remit exec`, its own hook decides, and not also the one that `remit setup` installed.
    const exec = process.env[EXEC_VARIABLE]
    if (connection.lasting && exec && fs.existsSync(exec)) return void fs.writeSync(1, '{}\n')
    const { admin_config, command, mcp_source, confine } = connection
    const context = { admin_config, command, mcp_source, confine, ...client?.context?.(event) }
    // The gateway needs only a few short fields of a result, which may be larger than it takes.
    const sent = 'tool_response' in event && text.length > MAX_RESULT_CHARACTERS ? JSON.stringify(event, shorten) : text
    // Added to the text, so that large numbers in the arguments stay exact.
    post(connection, `/hooks/${host}`, `${sent.slice(0, -1)},"remit":${JSON.stringify(context)}}`, fail)
  } catch (error) {
    fail(error)
  }
}

function loadClient(host = ''): HookClient | undefined {
  const file = `${__dirname}/../../hosts/${host}/hook.cjs`
  return /^[\w-]+$/.test(host) && fs.existsSync(file) ? require(file) : undefined
}

function shorten(_: string, value: unknown): unknown {
  if (Array.isArray(value)) return []
  return typeof value === 'string' ? value.slice(0, 4096) : value
}

function readConnection(file: string | undefined): Connection {
  const { REMIT_URL: url = 'http://127.0.0.1:8787', REMIT_TOKEN: token } = process.env
  if (!file && !token) throw new Error(USAGE)
  try {
    const connection: Connection = file ? JSON.parse(fs.readFileSync(file, 'utf8')) : { url, token }
    return { ...connection, url: connection.url.replace(/\/+$/, ''), token: connection.token.trim() }
  } catch {
    throw new Error(
      `${file} cannot be read. Tell the user: if \`remit exec\` started this session and has ended, resume the session under \`remit exec\`. Otherwise run \`remit setup\` again.`,
    )
  }
}

function readInput(): string {
  const chunks: Buffer[] = []
  for (let size = -1; size !== 0; ) {
    const buffer = Buffer.allocUnsafe(65_536)
    try {
      size = fs.readSync(0, buffer)
      chunks.push(buffer.subarray(0, size))
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1)
    }
  }
  return Buffer.concat(chunks).toString().trim()
}

function parseEvent(text: string): HostEvent {
  try {
    const event = JSON.parse(text)
    if (typeof event.hook_event_name === 'string') return event
  } catch {}
  throw new Error('Standard input is not a hook event in JSON.')
}

function post({ url, token }: Connection, path: string, body: string, fail: (why: string) => never): void {
  const unreachable = (why: string): never =>
    fail(`The gateway at ${url} ${why}, so nothing may run. Tell the user to start it, or to run \`remit doctor\`.`)
  setTimeout(() => unreachable('does not answer'), HOOK_TIMEOUT_SECONDS * 1000)
  const port = /^http:\/\/127\.0\.0\.1:(\d+)$/.exec(url)?.[1]
  if (!port) {
    fetch(url + path, { method: 'POST', headers: { authorization: `Bearer ${token}` }, body, redirect: 'manual' })
      .then(async (response) => finish(response.status, await response.text(), fail))
      .catch((error: Error) => unreachable(`cannot be reached (${error.cause ?? error.message})`))
    return
  }
  // Loading an HTTP client takes longer than the whole decision. In HTTP/1.0 an answer simply runs to the end.
  const head = `POST ${path} HTTP/1.0\r\nHost: 127.0.0.1:${port}\r\nAuthorization: Bearer ${token}\r\n`
  const chunks: Buffer[] = []
  process
    .getBuiltinModule('node:net')
    .connect(Number(port), '127.0.0.1')
    .on('error', (error: NodeJS.ErrnoException) => unreachable(`cannot be reached (${error.code})`))
    .on('data', (chunk: Buffer) => chunks.push(chunk))
    .on('end', () => {
      const answer = Buffer.concat(chunks).toString()
      finish(Number(answer.split(' ', 2)[1]) || 0, answer.slice(answer.indexOf('\r\n\r\n') + 4), fail)
    })
    .write(`${head}Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`)
}

function finish(status: number, text: string, fail: (why: string) => never): never {
  let answer: object | undefined
  let why: string | undefined
  try {
    const findRefusal = (_: string, value: unknown): unknown => {
      if (typeof value === 'string') why ??= /^Refused by Remit: (.*)/s.exec(value)?.[1]
      return value
    }
    if (text.startsWith('{')) answer = JSON.parse(text, findRefusal)
  } catch {}
  if (status !== 200 || !answer || !Object.keys(answer).every((key) => client?.answerKeys.includes(key)))
    fail(why ?? `The gateway gave no hook's answer (HTTP ${status}). Tell the user to run \`remit doctor\`.`)
  fs.writeFileSync(1, `${text}\n`)
  return process.exit(0)
}

hook(process.argv.slice(3))
