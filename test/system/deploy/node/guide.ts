// Runs the shell blocks of docs/kubernetes.md as they are written, and looks at what each did. See .ci/real-node.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { dirname, join } from 'node:path'
import { json } from 'node:stream/consumers'
import { beforeAll, expect, test, vi } from 'vitest'
import { ROOT, requireTool } from '../../../../build/tools.ts'
import { run } from '../../../support/cli.ts'
import { DIR, HOST, startNode } from './node.ts'

const GUIDE = readFileSync(join(ROOT, 'docs/kubernetes.md'), 'utf8')
const eventually = (check) => vi.waitFor(check, { timeout: 300_000, interval: 3000 })

/** Emulation is some twenty times slower than a real node, so every wait is stretched. Nothing else differs. */
const SLOW = {
  gateway: {
    startupProbe: { periodSeconds: 5, timeoutSeconds: 60 },
    readinessProbe: { periodSeconds: 30, timeoutSeconds: 60 },
    livenessProbe: { periodSeconds: 60, timeoutSeconds: 60 },
  },
}
const PRELUDE = `set -e
# .ci/real-node has built the image from the Dockerfile, and the node has it.
docker() { :; }
helm() {
  case $1 in
    install) command helm "$@" --timeout 10m -f ${DIR}/slow.json ;;
    upgrade) command helm "$@" --timeout 10m --set config.policy.timeout=10s ;;
    *) command helm "$@" --timeout 10m ;;
  esac
}
[ ! -f ${DIR}/shell ] || . ${DIR}/shell
trap 'declare -p IMAGE ISSUER >${DIR}/shell 2>/dev/null || :; declare -f call >>${DIR}/shell || :' EXIT
`

let cluster
let env
/** The Authorization header of each tool call that reached the guide's MCP server. */
const credentials = []

beforeAll(async () => {
  cluster = await startNode()
  const tools = ['helm', 'kubectl'].map((it) => dirname(requireTool(it)))
  const PATH = [...tools, process.env.PATH].join(':')
  env = { PATH, HOME: DIR, KUBECONFIG: cluster.kubeconfig, MCP_URL: `http://${HOST}:9000/mcp` }
  writeFileSync(join(DIR, 'slow.json'), JSON.stringify(SLOW))
  const tracker = createServer(answerAsTracker).listen(9000, HOST)
  return () => {
    tracker.close()
    return cluster.stop()
  }
})

async function answerAsTracker(request, response) {
  if (request.method !== 'POST') return response.writeHead(405).end()
  const { id, method } = await json(request)
  if (id === undefined) return response.writeHead(202).end()
  if (method === 'tools/call') credentials.push(request.headers.authorization)
  const result = {
    initialize: { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo: { name: 't', version: '1' } },
    'tools/list': { tools: [{ name: 'read', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } }] },
    'tools/call': { content: [{ type: 'text', text: 'an issue' }] },
  }[method]
  const answer = result ? { result } : { error: { code: -32601, message: 'Method not found' } }
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ jsonrpc: '2.0', id, ...answer }))
}

async function shell(script) {
  const log = (text) => appendFileSync(join(DIR, 'steps.log'), `${text}\n`)
  log(`== ${new Date().toISOString()}\n${script}`)
  const { code, stdout, stderr } = await run('bash', ['-c', PRELUDE + script], { cwd: ROOT, env })
  log((stdout + stderr).slice(-4000))
  if (code !== 0) throw new Error(`This exited with ${code}:\n${script}\n${stdout}${stderr}`)
  return stdout
}

/** Runs the guide's one shell block that holds these words. */
function follow(words) {
  const blocks = [...GUIDE.matchAll(/^```sh\n(.*?)^```/gms)].map((it) => it[1]).filter((it) => it.includes(words))
  expect(blocks).toHaveLength(1)
  return shell(blocks[0])
}

/** The agent's pod, and when its gateway started. Both stay the same unless something is restarted. */
async function running() {
  const { items } = await cluster.api('/api/v1/namespaces/default/pods?labelSelector=app%3Dagent')
  const { metadata, spec, status } = items.find((it) => !it.metadata.deletionTimestamp)
  const { restartCount, state } = status.initContainerStatuses.find((it) => it.name === 'remit')
  return { name: metadata.name, restartCount, state, secrets: spec.volumes.filter((it) => it.secret).length }
}

test('the chart installs, and helm test makes an allowed and a refused call', async () => {
  await follow('docker build')
  expect(await follow('helm install demo')).toContain('Phase:          Succeeded')
  expect(await shell('kubectl logs demo-remit-test -c calls')).toMatch(/^allowed: .*\nrefused: /)
})

test('a labelled Deployment with no Secret reads, and is refused a write', async () => {
  expect(await follow('labelled-agent.yaml')).toMatch(/Allowed directories:\s+\/tmp\s.*allows only read/s)
  expect(await running()).toMatchObject({ secrets: 0, restartCount: 0 })
  await shell('kubectl exec deploy/agent -c remit -- test ! -e /tmp/notes.txt')
})

test('Rego changes with no restart', async () => {
  const before = await running()
  expect(await follow('no-listing.rego')).toContain('Listing is switched off.')
  expect(await running()).toEqual(before)
})

test('sixteen 8 MB calls at once are each refused, and leave the gateway and its log', async () => {
  const before = await running()
  // Not through a forwarded port, where one connection that is held back stalls all the others.
  const script = join(import.meta.dirname, 'large-calls.mjs')
  const output = await shell(`kubectl exec -i ${before.name} -c agent -- node --input-type=module - <${script}`)
  expect(await running()).toEqual(before)
  // Large bodies are read one at a time, and emulation is so slow that the last may wait too long for their turn.
  const texts = output.trim().split('\n')
  expect(texts).toEqual(Array(16).fill(expect.stringMatching(/allows only read|limit-exceeded/)))
  const decided = texts.filter((it) => it.includes('allows only read')).length
  console.log(`${decided} of 16 were decided in time`)
  const log = await shell(`kubectl logs ${before.name} -c remit`)
  expect(log).toContain('list_allowed_directories')
  expect(log.split('\n').filter((it) => it.includes('large.txt'))).toHaveLength(decided)
  expect(decided).toBeGreaterThan(0)
})

test('a credential changes with no restart, and only the gateway can read it', async () => {
  await follow('token=first')
  const before = await running()
  const lastCredential = async () => (await shell('call tracker read')) && credentials.at(-1)
  expect(await lastCredential()).toBe('Bearer first')
  await follow('token=second')
  await eventually(async () => expect(await lastCredential()).toBe('Bearer second'))
  expect(await running()).toEqual(before)
  expect(await shell(`kubectl exec ${before.name} -c remit -- stat -Lc %a /run/secrets/tracker/token`)).toBe('440\n')
})

test('bad Rego fails helm upgrade with its message, and the pod goes on', async () => {
  const before = await running()
  const upgrade = shell("helm upgrade demo helm/remit --reuse-values --set 'policies.policy\\.rego=package'")
  await expect(upgrade).rejects.toThrow(/policy\.rego:1/)
  expect(await running()).toEqual(before)
})

test('a Job whose sidecar cannot start fails', async () => {
  await shell(`helm install broken helm/remit -f helm/remit/ci/injected-values.yaml --no-hooks \\
    --set shape=job,agent.image=$IMAGE:0.1.0,config.audiance=remit
    kubectl wait job -l remit-gateway/instance=broken-remit --for=condition=failed --timeout=5m`)
  expect(await shell('kubectl describe pod -l remit-gateway/instance=broken-remit')).toContain('audiance: unknown key')
})
