import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, openSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { findProgram, ROOT, requireTool } from '../build/tools.ts'
import { childrenOf, freePort, type Running, start } from './processes.ts'
import { releasedCommand } from './release.ts'
import { HEADERS, ISSUER, PUBLIC_KEY, SCRATCH, SUBAGENTS } from './workload.ts'

export interface Contender {
  name: string
  url: string
  /** The processes whose cost is its own. An upstream's never is. */
  pids: number[]
  headers?: Record<string, string>
  /** It must refuse a call outside the grant. */
  checks?: boolean
  stop(): Promise<unknown>
}

const BUILT = join(ROOT, '.tools/bench')
const PROXIES = { 'mcp-proxy': '6.7.19', supergateway: '4.0.0' }
const NJS_MODULE = process.env.NJS_MODULE ?? '/usr/lib/nginx/modules/ngx_http_js_module.so'
const node = process.execPath
const built = (name: string): string => join(BUILT, `${name}.js`)

/** Compiled, so that no TypeScript loader counts towards a contender's memory. */
export function compileServers(): void {
  const sources = ['upstream', 'heavy-upstream', 'bare-relay', 'loopback'].map((name) => `bench/servers/${name}.ts`)
  const flags = ['--ignoreConfig', '--noCheck', '--module', 'nodenext', '--target', 'es2023', '--outDir', BUILT]
  execFileSync(node, ['node_modules/typescript/bin/tsc', ...flags, ...sources], { cwd: ROOT, stdio: 'inherit' })
}

export const stdioUpstream = (): { command: string; args: string[] } => ({
  command: node,
  args: [built('upstream'), '100'],
})

export async function direct(tools = 100, resultBytes = 0): Promise<Contender> {
  const port = await freePort()
  const { stop } = await start(port, node, [built('upstream'), String(tools), String(port), String(resultBytes)])
  return { name: 'direct', url: `http://127.0.0.1:${port}/mcp`, pids: [], stop }
}

export async function heavyUpstream(): Promise<Contender> {
  const port = await freePort()
  return contender('heavy upstream', port, await start(port, node, [built('heavy-upstream'), String(port)]))
}

export async function bareRelay(upstream: Contender): Promise<Contender> {
  const port = await freePort()
  return contender(
    'bare relay',
    port,
    await start(port, node, [built('bare-relay'), String(port), new URL(upstream.url).origin]),
  )
}

export function nginx(upstream: Contender): Promise<Contender> {
  return startNginx('nginx, no checks', upstream, {
    top: '',
    http: '',
    server: 'location /mcp { proxy_pass http://mcp; }',
  })
}

/** It runs Remit's stock policy, or a small one, which is its best case. */
export async function opaSidecar(upstream: Contender, policy: 'sidecar' | 'small' = 'sidecar'): Promise<Contender> {
  const dir = mkdtempSync(join(SCRATCH, 'opa-'))
  const verification = {
    cert: JSON.stringify({ keys: [PUBLIC_KEY.export({ format: 'jwk' })] }),
    iss: ISSUER,
    aud: 'remit',
  }
  const data = {
    config: { subagents: SUBAGENTS },
    verification,
    catalogue: { issue_read: 'read' },
    system: { log: { mask: ['/input/token'] } },
  }
  writeFileSync(join(dir, 'data.json'), JSON.stringify(data))
  const port = await freePort()
  const settings = [
    'decision_logs.console=true',
    'caching.inter_query_builtin_value_cache.named.io_jwt.max_num_entries=10000',
  ]
  const sources = [
    '--ignore',
    '*_test.rego',
    ...(policy === 'small' ? [] : [join(ROOT, 'policies-rego/stock')]),
    join(ROOT, `bench/opa-sidecar/${policy}.rego`),
    'data.json',
  ]
  const args = [
    'run',
    '--server',
    '--addr',
    `127.0.0.1:${port}`,
    '--log-level',
    'error',
    '--skip-version-check',
    ...settings.flatMap((it) => ['--set', it]),
  ]
  const log = openSync(join(dir, 'decisions.jsonl'), 'w')
  const opa = await start(port, requireTool('opa'), [...args, ...sources], { cwd: dir, stdio: ['ignore', log, log] })
  const front = await startNginx(policy === 'small' ? 'OPA sidecar, small policy' : 'OPA sidecar', upstream, {
    top: `load_module ${NJS_MODULE};`,
    http: `js_import ${join(ROOT, 'bench/opa-sidecar/check.js')}; upstream opa { server 127.0.0.1:${port}; keepalive 64; }`,
    server: `location /mcp { js_content check.check; }
      location = /opa { internal; proxy_pass http://opa/v1/data/${policy}/allow; }
      location @upstream { proxy_pass http://mcp; }`,
  })
  return { ...front, checks: true, pids: [...front.pids, opa.pid], stop: () => Promise.all([front.stop(), opa.stop()]) }
}

/** As shipped: SQLite, and a masked log to a file. BENCH_NODE_ARGS can add a profiler. */
export async function remit(
  upstream: object,
  settings: object = {},
  nodeArgs: string[] = [],
  variables: NodeJS.ProcessEnv = {},
  command: string = join(ROOT, 'dist/cli/bin.cjs'),
): Promise<Contender & { dir: string; origin: string; startMs: number }> {
  const dir = mkdtempSync(join(SCRATCH, 'remit-'))
  const [port, admin] = [await freePort(), await freePort()]
  const issuers = [{ issuer: ISSUER, jwks_file: 'jwks.json' }]
  const config = {
    listen: port,
    admin: { listen: admin },
    issuers,
    upstreams: { github: upstream },
    subagents: SUBAGENTS,
  }
  writeFileSync(join(dir, 'jwks.json'), JSON.stringify({ keys: [PUBLIC_KEY.export({ format: 'jwk' })] }))
  writeFileSync(
    join(dir, 'remit.yaml'),
    JSON.stringify({ ...config, decision_log: { file: 'decisions.jsonl' }, ...settings }),
  )
  const flags = [...nodeArgs, ...(process.env.BENCH_NODE_ARGS?.split(' ') ?? [])]
  const began = performance.now()
  const { pid, stop } = await start(admin, node, [...flags, command, 'serve'], {
    cwd: dir,
    env: { ...process.env, ...variables },
  })
  if (!(await fetch(`http://127.0.0.1:${admin}/readyz`)).ok) throw new Error('Remit is listening, but not ready')
  const origin = `http://127.0.0.1:${port}`
  return {
    name: 'Remit',
    url: `${origin}/mcp/github`,
    origin,
    pids: [pid],
    checks: true,
    stop,
    dir,
    startMs: performance.now() - began,
  }
}

export async function released(upstream: object): ReturnType<typeof remit> {
  return { ...(await remit(upstream, {}, [], {}, releasedCommand())), name: 'Remit 0.1.0' }
}

export async function npmProxy(name: keyof typeof PROXIES): Promise<Contender> {
  const home = join(ROOT, '.tools', `${name}-${PROXIES[name]}`)
  const program = join(home, 'node_modules/.bin', name)
  if (!existsSync(program)) {
    mkdirSync(home, { recursive: true })
    execFileSync('npm', ['install', '--silent', '--ignore-scripts', '--prefix', home, `${name}@${PROXIES[name]}`], {
      stdio: 'inherit',
    })
  }
  const port = await freePort()
  const { command, args } = stdioUpstream()
  const flags =
    name === 'mcp-proxy'
      ? ['--host', '127.0.0.1', '--server', 'stream', '--', command, ...args]
      : [
          '--outputTransport',
          'streamableHttp',
          '--stateful',
          '--logLevel',
          'none',
          '--stdio',
          [command, ...args].map((it) => `'${it}'`).join(' '),
        ]
  const preload = name === 'supergateway' ? ['--import', built('loopback')] : []
  // supergateway stops when its input ends, so it gets one that stays open.
  return contender(
    name,
    port,
    await start(port, node, [...preload, program, '--port', String(port), ...flags], {
      stdio: ['pipe', 'ignore', 'ignore'],
    }),
  )
}

export async function inSession(target: Contender, token: string): Promise<Contender> {
  const send = (message: object, more = {}): Promise<Response> =>
    fetch(target.url, {
      method: 'POST',
      headers: { ...HEADERS, ...more, authorization: `Bearer ${token}` },
      body: JSON.stringify({ jsonrpc: '2.0', ...message }),
    })
  const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '1' } }
  const opened = await send({ id: 0, method: 'initialize', params })
  await opened.text()
  const headers = {
    'mcp-session-id': opened.headers.get('mcp-session-id') ?? '',
    'mcp-protocol-version': params.protocolVersion,
  }
  await send({ method: 'notifications/initialized' }, headers)
  return { ...target, headers }
}

async function startNginx(
  name: string,
  upstream: Contender,
  parts: { top: string; http: string; server: string },
): Promise<Contender> {
  const program = findProgram('nginx') ?? findProgram('nginx', ['/usr/sbin'])
  if (!program) throw new Error('nginx is missing. On Debian: apt-get install wrk nginx libnginx-mod-http-js')
  const dir = mkdtempSync(join(SCRATCH, 'nginx-'))
  const port = await freePort()
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((it) => `${it}_temp_path ${dir};`).join(' ')
  const config = `${parts.top} daemon off; worker_processes 1; pid ${dir}/pid; events {}
    http { access_log off; keepalive_requests 100000000; ${folders} ${parts.http}
      upstream mcp { server ${new URL(upstream.url).host}; keepalive 64; }
      server { listen 127.0.0.1:${port}; proxy_http_version 1.1; proxy_set_header Connection ""; ${parts.server} } }`
  writeFileSync(join(dir, 'nginx.conf'), config)
  const master = await start(port, program, ['-e', join(dir, 'error.log'), '-c', join(dir, 'nginx.conf')])
  const started = contender(name, port, master)
  // Only a worker answers, so after this there is one to count.
  await fetch(new URL('/none', started.url))
  return { ...started, pids: [master.pid, ...childrenOf(master.pid)] }
}

function contender(name: string, port: number, { pid, stop }: Running): Contender {
  return { name, url: `http://127.0.0.1:${port}/mcp`, pids: [pid], stop }
}
