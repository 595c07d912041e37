// Writes test/upgrade/<version>/ with a built checkout of that release. The fixtures of a release are never edited.
//
//   git worktree add ../release caa722e && (cd ../release && npm ci)
//   npx tsx test/upgrade/write-fixtures.ts ../release
import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { json } from 'node:stream/consumers'
import { Redis } from 'iovalkey'
import { requireTool } from '../../build/tools.ts'
import { ADMIN_TOKEN, clientOf, WRITTEN_AT } from './client.ts'

const release = resolve(process.argv[2])
const from = (path) => import(join(release, 'dist', path))
const { createGateway, loadConfig } = await from('index.js')
const { Orchestrator } = await from('sdk/index.js')
const { generateKey, importSigningKey } = await from('token/keys.js')
const { mintToken } = await from('token/mint.js')
const { VERSION } = await from('version.js')

const out = join(import.meta.dirname, VERSION)
const work = mkdtempSync(join(tmpdir(), 'remit-fixtures-'))
const clock = () => WRITTEN_AT
const issuer = 'https://orchestrator.example'
const remit = (cwd, ...args) => execFileSync(process.execPath, [join(release, 'dist/cli/bin.cjs'), ...args], { cwd })
const publicKeys = (key) => JSON.stringify({ keys: [importSigningKey(key).publicJwk] })

const CONFIG = `listen: 127.0.0.1:0
admin: { listen: "127.0.0.1:0", token: ${ADMIN_TOKEN} }
issuers: [{ issuer: "${issuer}", jwks_file: jwks.json }]
upstreams: { mock: { url: "\${MOCK_URL}" } }
subagents: { max_launches: 4, max_age: 10m }
decision_log: { file: decisions.jsonl }
`
const POLICY = `package remit.policy

default allow := true

deny contains {"rule": "branch-is-protected", "message": sprintf("Leave %s alone.", [input.arguments.branch])} if {
	some pattern in data.protected
	regex.match(pattern, input.arguments.branch)
}

ask contains {"rule": "large-amount", "message": "A person must agree."} if input.arguments.amount > 100
`

const upstream = createServer(async (request, response) => {
  if (request.method !== 'POST') return response.writeHead(405).end()
  const { id, method, params } = await json(request)
  if (id === undefined) return response.writeHead(202).end()
  const inputSchema = { type: 'object' }
  const tools = [
    { name: 'read', inputSchema, annotations: { readOnlyHint: true } },
    { name: 'write', inputSchema, annotations: { destructiveHint: false } },
    { name: 'destroy', inputSchema },
  ]
  const serverInfo = { name: 'mock', version: '1' }
  const results = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
    'tools/list': { tools },
  }
  const result = results[method] ?? { content: [] }
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ jsonrpc: '2.0', id, result }))
})
await once(upstream.listen(0, '127.0.0.1'), 'listening')

/** Leaves one of everything that a store can hold, and returns the tokens and ids that reach it. */
async function play(gateway, privateKey) {
  const { call, decide, admin, hook } = clientOf(gateway)
  const start = (run, options, online = { gateway: gateway.url }) =>
    new Orchestrator({ issuer, privateKey, clock, ...online }).startRun({
      run,
      user: 'user-17',
      grant: { access: 'destructive' },
      ...options,
    })
  const runId = async (name) => (await admin('GET', '/admin/v1/runs')).body.runs.find((it) => it.run === name).id

  const capped = await start('capped', { instruction: 'Sort the open bugs' })
  const spender = await capped.delegate({ agent: 'spender', grant: { access: 'read', max_calls: 2 } })
  const spent = await capped.delegate({ agent: 'spent', grant: { access: 'read', max_calls: 1 } })
  const ended = await capped.delegate({ agent: 'ended' })
  for (const agent of [spender, spent]) assert.equal(await call(agent.token, 'read', { n: 1 }), 'allow')
  assert.equal(await call(spent.token, 'read'), 'budget-spent')
  await ended.end()

  const offline = await start('offline', {}, {})
  const offlineChild = await offline.delegate({ agent: 'reader', grant: { access: 'read', max_calls: 2 } })
  assert.equal(await call(offlineChild.token, 'read'), 'allow')
  const unseen = await (await start('unseen', {}, {})).delegate({ grant: { access: 'write', tools: ['mock/write'] } })

  const [revoked, narrowed, lifted] = [await start('revoked'), await start('narrowed'), await start('lifted')]
  for (const run of [revoked, narrowed, lifted]) assert.equal(await call(run.token, 'write'), 'allow')
  const revokedChild = await revoked.delegate()
  await admin('POST', `/admin/v1/runs/${await runId('revoked')}/revoke`, {})
  await narrowed.narrow({ access: 'write' })
  await admin('POST', `/admin/v1/runs/${await runId('narrowed')}/narrowings`, { grant: { access: 'read' } })
  await lifted.narrow({ access: 'read' })
  const liftedPath = `/admin/v1/runs/${await runId('lifted')}`
  const [narrowing] = (await admin('GET', liftedPath)).body.run.narrowings
  assert((await admin('DELETE', `${liftedPath}/narrowings/${narrowing.id}`)).status < 300)

  const asking = await start('asking', { instruction: 'Take care of the stale bugs' })
  const [asker, trusted] = [await asking.delegate({ agent: 'triage' }), await asking.delegate({ agent: 'trusted' })]
  const hold = async (agent, name, answer) => {
    const { id } = (await decide(agent.token, 'write', { name, amount: 1.5 })).approval
    if (answer) assert.equal((await admin('POST', `/admin/v1/approvals/${id}`, answer)).status, 200)
    return id
  }
  const pending = await hold(asker, 'pending')
  await hold(asker, 'approved', { approve: true })
  await hold(asker, 'denied', { approve: false })
  await hold(asker, 'used', { approve: true })
  assert.equal(await call(asker.token, 'write', { name: 'used', amount: 1.5 }), 'allow')
  await hold(trusted, 'any', { approve: true, scope: 'agent' })

  const exp = WRITTEN_AT / 1000 + 30 * 86_400
  const remitClaim = { v: 1, host: true, chain: [{ agent: 'main', exp, grant: { access: 'destructive' } }] }
  const claims = { iss: issuer, aud: 'remit', sub: 'user-17', exp, remit: remitClaim }
  const host = await mintToken(claims, importSigningKey(privateKey))
  const use = (session, tool_name, tool_use_id, tool_input = {}, more = {}) =>
    hook(host, session, 'PreToolUse', { tool_name, tool_use_id, tool_input, ...more })
  await hook(host, 'careful', 'UserPromptSubmit', { prompt: 'Do not modify anything.' })
  await hook(host, 'busy', 'UserPromptSubmit', { prompt: 'Look at the bugs' })
  for (const n of [1, 2, 3, 4])
    assert.equal(
      await use('busy', 'Agent', `L${n}`, { prompt: `task ${n}`, subagent_type: 'general-purpose' }),
      'allow',
    )
  const child = { agent_id: 'a', agent_type: 'general-purpose', remit: { launch: { id: 'L2' } } }
  for (const id of ['ticket', 'used']) assert.equal(await use('busy', 'mcp__mock__read', id, {}, child), 'allow')
  assert.equal(await call(host, 'read', {}, { 'claudecode/toolUseId': 'used' }), 'allow')

  const agents = { capped, spender, spent, ended, offline, offlineChild, unseen, revoked, revokedChild }
  const tokens = Object.entries({ ...agents, narrowed, lifted, asker, trusted }).map(([name, it]) => [name, it.token])
  return { tokens: { ...Object.fromEntries(tokens), host }, pending }
}

async function writeState(name, { config = '', env = {}, prepare, finish } = {}) {
  const dir = join(work, name)
  const privateKey = generateKey()
  mkdirSync(dir)
  writeFileSync(join(dir, 'remit.yaml'), CONFIG + config)
  writeFileSync(join(dir, 'jwks.json'), publicKeys(privateKey))
  prepare?.(dir)
  const MOCK_URL = `http://127.0.0.1:${upstream.address().port}/mcp`
  const log = { info() {}, warn() {}, error: console.error }
  const gateway = await createGateway(loadConfig(join(dir, 'remit.yaml'), { MOCK_URL, ...env }), { clock, log })
  writeFileSync(join(dir, 'issued.json'), JSON.stringify(await play(gateway, privateKey)))
  await gateway.close()
  await finish?.(dir)
  execFileSync('tar', ['--owner=0', '--group=0', '-czf', join(out, `${name}.tar.gz`), ...readdirSync(dir)], {
    cwd: dir,
  })
}

async function writeValkeyState() {
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = probe.address()
  await once(probe.close(), 'close')
  const server = spawn(requireTool('valkey-server'), ['--bind', '127.0.0.1', '--port', `${port}`, '--save', ''])
  const client = new Redis(port, '127.0.0.1').on('error', () => {})
  try {
    await client.ping()
    await writeState('valkey', {
      config: 'store: { url: "${VALKEY_URL}" }\nsigning_keys: [gateway.jwk]\n',
      env: { VALKEY_URL: `redis://127.0.0.1:${port}` },
      prepare: (dir) => writeFileSync(join(dir, 'gateway.jwk'), JSON.stringify(generateKey())),
      // An RDB file holds absolute expiry times and fits only some versions, so the keys are kept as commands.
      async finish(dir) {
        const commands = []
        for (const key of (await client.keys('*')).sort()) {
          if ((await client.type(key)) === 'string') commands.push(['SET', key, await client.get(key)])
          else commands.push(['HSET', key, ...Object.entries(await client.hgetall(key)).flat()])
          const left = await client.pttl(key)
          if (left > 0) commands.push(['PEXPIRE', key, left])
        }
        writeFileSync(join(dir, 'valkey.json'), JSON.stringify(commands))
      },
    })
  } finally {
    client.disconnect()
    server.kill()
  }
}

function writeBundle() {
  const key = generateKey()
  mkdirSync(join(work, 'policies'))
  writeFileSync(join(work, 'policies/policy.rego'), POLICY)
  writeFileSync(join(work, 'policies/data.json'), '{"protected": ["^main$", "^release/"]}')
  writeFileSync(join(work, 'policy.jwk'), JSON.stringify(key))
  writeFileSync(join(out, 'bundle.pub'), publicKeys(key))
  const signed = ['--signing-key', 'policy.jwk', '--revision', 'released', '-o', join(out, 'bundle.tar.gz')]
  remit(work, 'policy', 'build', 'policies', '--opa', requireTool('opa'), ...signed)
}

function copyExamples() {
  cpSync(join(release, 'helm/remit/ci'), join(out, 'helm'), { recursive: true })
  cpSync(join(release, 'helm/examples/my-agent'), join(out, 'helm/my-agent'), { recursive: true })
  rmSync(join(out, 'helm/my-agent/.gitignore'))
  cpSync(join(release, 'helm/remit/values.yaml'), join(out, 'helm/default-values.yaml'))
  mkdirSync(join(out, 'config'))
  // The other pages' YAML is for Helm and Prometheus.
  for (const page of readdirSync(join(release, 'docs')).filter((it) => /^(?!kubernetes|metrics).*\.md$/.test(it))) {
    const blocks = readFileSync(join(release, 'docs', page), 'utf8').matchAll(/```yaml\n([^`]*)```/g)
    for (const [i, [, text]] of [...blocks].entries())
      writeFileSync(join(out, 'config', page.replace('.md', `-${i + 1}.yaml`)), text)
  }
  mkdirSync(join(work, 'init'))
  remit(join(work, 'init'), 'init')
  cpSync(join(work, 'init/remit.yaml'), join(out, 'config/init.yaml'))
}

try {
  mkdirSync(out)
  await writeState('sqlite')
  await writeValkeyState()
  writeBundle()
  copyExamples()
} finally {
  upstream.close()
  rmSync(work, { recursive: true })
}
