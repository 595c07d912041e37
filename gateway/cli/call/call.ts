// `remit call files/write_file path=a.txt content=hi` makes one real call, through the door that any MCP client uses.
import { randomUUID } from 'node:crypto'
import { EventEmitter } from 'node:events'
import { text } from 'node:stream/consumers'
import { loadConfig } from '../../config/load.ts'
import { statePath } from '../../config/state-dir.ts'
import { httpUrl } from '../../config/values.ts'
import type { Events } from '../../decide/events.ts'
import { urlOf } from '../../http/listener.ts'
import { parseExact, stringifyExact } from '../../json/exact.ts'
import { isObject, type JsonObject, tryParse, valueAt } from '../../json/value.ts'
import { type Decision, explain } from '../../model/decision.ts'
import { grantOf } from '../grant.ts'
import type { ConfigOptions, GrantOptions, JsonOptions } from '../options.ts'
import { oneLine, print, printJson } from '../output.ts'
import { readToken } from '../token/common.ts'
import { rootToken } from '../token/mint.ts'
import { TERMINAL_LOG, usage } from '../wording.ts'
import { callTool, type ToolCall } from './client.ts'

interface CallOptions extends GrantOptions, ConfigOptions, JsonOptions {
  token?: string
  run?: string
  user?: string
  instruction?: string
  key?: string
  issuer?: string
  gateway?: string
}

interface Called {
  /** The JSON-RPC response. */
  answer: JsonObject
  /** An allowed call's answer is the upstream's own, so only a gateway in this process can give its decision. */
  recorded?: Decision
}

/** A running gateway does not tell the id of a decision to allow. */
type ShownDecision = Omit<Decision, 'id'> & { id?: string }

const HEADINGS = { allow: 'ALLOWED', deny: 'REFUSED', ask: 'HELD' }
const ANY_LOOPBACK_PORT = { host: '127.0.0.1', port: 0 }

export async function call(name: string, words: string[], options: CallOptions): Promise<void> {
  const [, server, tool] = /^([^/]+)\/(.+)$/s.exec(name) ?? []
  if (!server || !tool) throw usage(`Name the tool as server/tool, not ${name}. \`remit tools --all\` lists the names.`)
  if (options.token === '-' && words.includes('-')) throw usage('Only one of the token and the arguments can be -.')
  const run = options.token === undefined ? (options.run ?? randomUUID()) : undefined
  const request = { server, tool, args: await argumentsOf(words), token: await tokenOf(options, run) }
  const { answer, recorded } = await (options.gateway
    ? throughRunningGateway(options.gateway, request)
    : throughOwnGateway(options.config, request))

  const { result, error } = answer
  // An upstream can write anything in its answer, so the gateway's own record comes first.
  const stated = [valueAt(result, '_meta', 'remit/decision'), valueAt(error, 'data')].find(isDecision)
  const decision: ShownDecision = recorded ?? stated ?? { outcome: 'allow', reasons: [], warnings: [] }
  if (decision.outcome !== 'allow' || error || valueAt(result, 'isError')) process.exitCode = 1
  if (options.json) return printJson({ decision, result, error })
  printDecision(name, decision, run)
  // A refusal's text only repeats its reasons. The text of a withheld result also says that the call took effect.
  const shown = textOf(answer)
  if (decision.outcome === 'allow' || !shown.endsWith(explain({ id: '', ...decision }))) print(`\n${shown}`)
}

async function argumentsOf(words: string[]): Promise<JsonObject> {
  const args = new Map<string, unknown>()
  for (const word of words) {
    for (const [name, value] of entriesOf(word === '-' ? await text(process.stdin) : word)) {
      if (args.has(name)) throw usage(`The argument ${name} is given twice.`)
      args.set(name, value)
    }
  }
  return Object.fromEntries(args)
}

function entriesOf(word: string): [string, unknown][] {
  if (word.trimStart().startsWith('{')) {
    const object = tryParse(word.trim(), parseExact)
    if (isObject(object)) return Object.entries(object)
    throw usage('The arguments start with { but are not JSON. Quote them whole, as in \'{"path": "a.txt"}\'.')
  }
  const [, name, isJson, given = ''] = /^([^=]+?)(:?)=(.*)$/s.exec(word) ?? []
  if (!name) throw usage(`Give each argument as name=text or name:=JSON, not ${word.slice(0, 80)}.`)
  const value = isJson ? tryParse(given, parseExact) : given
  if (value === undefined) throw usage(`${name}:= needs JSON, such as 3, true or '["a"]'. For text, use ${name}=`)
  return [[name, value]]
}

function tokenOf(options: CallOptions, newRun: string | undefined): Promise<string> {
  const { token, run, user, instruction, key, issuer } = options
  if (token === undefined) return rootToken({ ...options, run: newRun, ttl: '1h' })
  if (grantOf(options) ?? run ?? user ?? instruction ?? key ?? issuer)
    throw usage('Give either --token, or the flags that describe a new run.')
  return readToken(token)
}

async function throughRunningGateway(url: string, request: ToolCall): Promise<Called> {
  if (!httpUrl.safeParse(url).success) throw usage('--gateway: expected a URL, such as http://127.0.0.1:8787')
  return { answer: await callTool(url.replace(/\/+$/, ''), request) }
}

/**
 * This gateway has free ports, and the configuration's store and log. So it works with or without `remit serve`, obeys
 * that gateway's revocations and approvals, and leaves the same record.
 */
async function throughOwnGateway(file: string, request: ToolCall): Promise<Called> {
  const config = loadConfig(file)
  const { server } = request
  const upstream = Object.entries(config.upstreams).find(([name]) => name === server)
  if (!upstream) throw usage(`There is no upstream ${server}. ${file} has: ${Object.keys(config.upstreams).join(', ')}`)
  const { createGateway } = await import('../../server.ts')
  const events: Events = new EventEmitter()
  let recorded: Decision | undefined
  let called = false
  // The handshake may be refused before the call. What is decided after it, as the session is closed, is not about it.
  events.on('decided', ({ record: { input, result, enforced } }) => {
    if (called) return
    called = input.method === 'tools/call'
    const { reasons, warnings } = result
    // In observe mode the record says what would have been refused, and the call goes through.
    const decision: Decision = enforced
      ? result
      : { ...result, outcome: 'allow', reasons: [], warnings: [...reasons, ...warnings] }
    if (called || decision.outcome !== 'allow') recorded = decision
  })
  // A notification of a held call must link to the console of `remit serve`, since this gateway is about to stop.
  const { admin, tls } = config
  const public_url = admin.public_url ?? urlOf(admin.listen, tls?.listeners.includes('admin'))
  // Rotating and uploading the log are left to `remit serve`, and standard output is for the answer.
  const { upload, max_size, max_files, ...decisionLog } = config.decision_log
  const gateway = await createGateway(
    {
      ...config,
      listen: ANY_LOOPBACK_PORT,
      admin: { ...admin, public_url, listen: ANY_LOOPBACK_PORT },
      health: undefined,
      tls: undefined,
      fleet: { enabled: false },
      upstreams: Object.fromEntries([upstream]),
      approvals: { ...config.approvals, wait: 0 },
      decision_log: { ...decisionLog, file: decisionLog.file ?? statePath(config.state_dir, 'calls.jsonl') },
    },
    // A warning about the whole configuration would mislead, since the other upstreams are left out of it.
    {
      events,
      log: { ...TERMINAL_LOG, warn: (fields, message) => fields.upstream && TERMINAL_LOG.warn(fields, message) },
    },
  )
  try {
    const answer = await callTool(gateway.url, request)
    return { answer, recorded }
  } finally {
    await gateway.close()
  }
}

function isDecision(value: unknown): value is Decision {
  return (
    isObject(value) &&
    Object.hasOwn(HEADINGS, String(value.outcome)) &&
    [value.reasons, value.warnings].every((it) => Array.isArray(it) && it.every(isObject))
  )
}

function printDecision(name: string, decision: ShownDecision, run: string | undefined): void {
  const { id, outcome, reasons, warnings, approval } = decision
  print(oneLine(`${HEADINGS[outcome]} ${name}`))
  for (const { rule, message } of reasons) print(`  ${oneLine(`${message} [${rule}]`)}`)
  for (const { rule, message } of warnings) print(`  ${oneLine(`Warning: ${message} [${rule}]`)}`)
  if (outcome === 'ask' && approval) {
    const same = run === undefined ? 'the same token' : `\`--run ${run}\``
    print(`  Answer with \`remit approvals approve ${approval.id}\`, and repeat the call with ${same}.`)
  }
  if (id) print(`  Decision ${id}`)
}

function textOf({ result, error }: JsonObject): string {
  if (error) return `Error ${valueAt(error, 'code')}: ${valueAt(error, 'message')}`
  const content = valueAt(result, 'content')
  if (!Array.isArray(content) || content.length === 0) return stringifyExact(result ?? null, 2)
  return content.map((it) => valueAt(it, 'text') ?? `[${valueAt(it, 'type')}; --json shows it]`).join('\n')
}
