// Three gateways in front of one upstream. Each is as it ships, but for the settings that are explained here.
import { execFileSync, spawn } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { type Contender, remit } from '../contenders.ts'
import { answerOf } from '../measure.ts'
import { cpuOf, freePort, memoryOf, start } from '../processes.ts'
import { ANSWER, callBody, HEADERS, SCRATCH, startRun } from '../workload.ts'
import { prismorOptions } from './prismor.ts'
import type { Caller } from './race.ts'

/** The nearest that one of Prismor's rules comes to the benchmark's grant. */
const PRISMOR_RULE = {
  id: 'not-that-repository',
  severity: 'CRITICAL',
  category: 'secret_access',
  title: 'That repository is out of bounds',
  event_types: ['mcp'],
  fields: ['mcp_args'],
  patterns: ['"repo": *"secrets"'],
  action: 'block',
  mode: 'enforce',
}

let sent = 0

/** The benchmark's call, under the name that a gateway gives the tool. No two are alike, so none can be answered from a cache. */
function nextCall(tool = 'issue_read', more: object = {}): string {
  const message = JSON.parse(callBody({ issue_number: ++sent, ...more }))
  return JSON.stringify({ ...message, id: sent, params: { ...message.params, name: tool } })
}

export function directCaller(upstream: Contender): Caller {
  return { ...overHttp(upstream, 'unused'), forbiddenCall: undefined }
}

export async function remitGateway(upstream: Contender): Promise<Caller> {
  return overHttp(await remit({ url: upstream.url }), (await startRun(1)).workers[0]?.token ?? '')
}

/** It checks no token. It runs its default rules, and one more, on each call and each result, and stores the session's events. */
export async function prismorGateway(bin: string, upstream: Contender): Promise<Caller> {
  const options = prismorOptions()
  writeFileSync(join(options.cwd, 'servers.json'), JSON.stringify({ mcpServers: { github: { url: upstream.url } } }))
  mkdirSync(join(options.cwd, '.prismor'))
  writeFileSync(join(options.cwd, '.prismor/policy.yaml'), JSON.stringify({ version: '1.0', rules: [PRISMOR_RULE] }))
  const flags = ['--config', 'servers.json', '--mode', 'enforce', '--workspace', options.cwd]
  const child = spawn(join(bin, 'prismor'), ['mcp-gateway', ...flags], {
    ...options,
    stdio: ['pipe', 'pipe', 'ignore'],
  })
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
  const ask = async (message: string): Promise<string> => {
    child.stdin.write(`${message}\n`)
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      if ('id' in JSON.parse(line.value)) return line.value
    }
    throw new Error("Prismor's gateway has stopped")
  }
  const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '1' } }
  await ask(JSON.stringify({ jsonrpc: '2.0', id: 'open', method: 'initialize', params }))
  child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', method: 'notifications/initialized' })}\n`)
  await ask(JSON.stringify({ jsonrpc: '2.0', id: 'list', method: 'tools/list' }))
  const passes = async (more?: object): Promise<boolean> =>
    (await ask(nextCall('github__issue_read', more))).includes(ANSWER)
  const pids = [child.pid ?? 0]
  return {
    name: 'Prismor',
    call: passes,
    forbiddenCall: () => passes({ repo: 'secrets' }),
    cpu: () => cpuOf(pids),
    memory: () => memoryOf(pids, 'VmHWM'),
    stop: async () => child.kill(),
  }
}

/** One worker on SQLite, with no plugin. It checks a JWT and the user's role, and records metrics. */
export async function contextForge(bin: string, upstream: Contender): Promise<Caller> {
  const cwd = mkdtempSync(join(SCRATCH, 'contextforge-'))
  const secret = (): string => randomBytes(36).toString('base64url')
  const env = {
    HOME: cwd,
    JWT_SECRET_KEY: secret(),
    AUTH_ENCRYPTION_SECRET: secret(),
    PLATFORM_ADMIN_PASSWORD: secret(),
    DEFAULT_USER_PASSWORD: secret(),
    BASIC_AUTH_PASSWORD: secret(),
    DATABASE_URL: `sqlite:///${cwd}/mcp.db`,
    OTEL_ENABLE_OBSERVABILITY: 'false',
    CPEX_CONTROL_TELEMETRY_ENABLED: 'false',
    // By default it takes no upstream on loopback, and only 100 calls a minute.
    SSRF_ALLOW_LOCALHOST: 'true',
    RATE_LIMITING_ENABLED: 'false',
  }
  const port = await freePort()
  const address = ['--host', '127.0.0.1', '--port', String(port)]
  const { pid, stop } = await start(port, join(bin, 'mcpgateway'), address, { cwd, env })
  const mint = ['-m', 'mcpgateway.utils.create_jwt_token', '--username', 'admin@example.com', '--exp', '120']
  const token = execFileSync(join(bin, 'python'), mint, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim()
  const origin = `http://127.0.0.1:${port}`
  const registered = await fetch(`${origin}/gateways`, {
    method: 'POST',
    headers: { ...HEADERS, authorization: `Bearer ${token}` },
    body: JSON.stringify({ name: 'github', url: upstream.url, transport: 'STREAMABLEHTTP' }),
  })
  if (!registered.ok) throw new Error(`ContextForge did not take the upstream: ${await registered.text()}`)
  return overHttp({ name: 'ContextForge', url: `${origin}/mcp`, pids: [pid], stop }, token, 'github-issue-read')
}

function overHttp(target: Contender, token: string, tool?: string): Caller {
  const passes = async (bearer: string): Promise<boolean> =>
    (await answerOf(target, bearer, nextCall(tool))).includes(ANSWER)
  return {
    name: target.name,
    call: () => passes(token),
    forbiddenCall: () => passes(`${token.slice(0, -8)}AAAAAAAA`),
    cpu: () => cpuOf(target.pids),
    memory: () => memoryOf(target.pids, 'VmHWM'),
    stop: target.stop,
  }
}
