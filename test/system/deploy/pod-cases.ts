import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { request } from 'undici'
import { expect, test, vi } from 'vitest'
import { generateKey, importSigningKey } from '../../../gateway/token/keys.ts'
import { freePort, remit } from '../../support/cli.ts'
import { ADMIN_TOKEN, handleOn, ISSUER } from '../../support/gateway.ts'
import { tryTool } from '../../support/mcp.ts'
import { startMock } from '../../support/mock-upstream.ts'
import { startValkey, VALKEY } from '../../support/valkey.ts'
import { policyAgainst, render } from './helm.ts'
import { Pod } from './pod.ts'

const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 250 })
const jwksOf = (...keys) => JSON.stringify({ keys: keys.map((it) => importSigningKey(it).publicJwk) })
const SECRETS = { github: { token: 'for-the-upstream\n' }, 'remit-admin': { token: ADMIN_TOKEN } }

/** Values that put an example on free ports, with an issuer of the test's own, and a handle on its gateway. */
async function local(privateKey, mock) {
  const ports = { mcp: await freePort(), admin: await freePort(), health: await freePort() }
  const config = { issuers: [{ issuer: ISSUER, jwks_file: 'jwks.json' }], upstreams: { github: { url: mock?.url } } }
  const urls = { url: `http://127.0.0.1:${ports.mcp}`, adminUrl: `http://127.0.0.1:${ports.admin}` }
  const gateway = handleOn({ privateKey }, urls)
  return {
    values: { ports, config, files: { 'jwks.json': jwksOf(privateKey) } },
    gateway,
    call: (agent, tool = 'read', args = {}) => tryTool(gateway, agent, tool, args, 'github'),
  }
}

export function podCases() {
  test('the Job reads, is refused a write, and leaves a log that can be verified', async () => {
    const key = generateKey()
    const { values, gateway } = await local(key)
    const { token } = await gateway.offlineRun({ grant: { access: 'read' } })
    const secrets = { 'remit-issuer': { 'jwks.json': jwksOf(key) }, 'agent-token': { token } }
    const pod = new Pod(await render('job', { ports: values.ports }), secrets)
    await pod.runStartCheck('/tmp/keys.json')
    const sidecar = await pod.startGateway()
    const agent = await pod.runAgent()
    await eventually(() =>
      expect(agent.output()).toMatch(/Allowed directories:\s+\/data\s+write_file: .*allows only read/),
    )
    expect(readdirSync(pod.folder('data'))).toEqual([])

    await sidecar.signal('SIGTERM')
    await sidecar.exitCode()
    const verify = ['log', 'verify', '-', '--key', join(pod.folder('remit-tmp'), 'keys.json')]
    const log = () => sidecar.output().replace(/^(?!\{"level":30,).*\n/gm, '')
    await eventually(async () => expect(await remit(verify, { input: log() })).toMatchObject({ code: 0 }))
    expect(log()).toContain('write_file')
  })

  test.each(['deployment', 'embedded'])("the %s sidecar's probes answer, and it decides calls", async (shape) => {
    const mock = await startMock()
    const { values, gateway, call } = await local(generateKey(), mock)
    const pod = new Pod(await render(shape, values), SECRETS)
    const container = await pod.startGateway()
    for (const probe of ['readinessProbe', 'livenessProbe']) expect((await pod.probe(probe)).status).toBe(200)
    const health = `http://127.0.0.1:${values.ports.health}`
    expect(await (await fetch(`${health}/metrics`)).text()).toContain('# TYPE remit_')
    for (const path of ['/mcp/github', '/admin/v1/runs']) expect((await fetch(health + path)).status).toBe(404)

    const run = await gateway.startRun({ run: 'in-a-pod', grant: { access: 'read' } })
    expect([await call(run), await call(run, 'write')]).toEqual(['allow', 'access-exceeded'])
    expect(mock.got().map((it) => [it.message.params.name, it.headers.authorization])).toEqual([
      ['read', 'Bearer for-the-upstream'],
    ])
    // The command finds the admin token, whether it is from a Secret or was generated.
    expect((await container.exec(['remit', 'runs', 'list'])).output).toContain('in-a-pod')
  })

  test("new Rego and an issuer's new key take effect in the running container, and bad Rego does not", async () => {
    const [mock, first, second] = [await startMock(), generateKey(), generateKey()]
    const { values, gateway, call } = await local(first, mock)
    const original = await render('deployment', values)
    const pod = new Pod(original, SECRETS)
    await pod.startGateway()
    const run = await gateway.offlineRun()
    expect(await call(run, 'write', { branch: 'main' })).toBe('main-is-protected')
    expect(mock.got()).toEqual([])

    const upgrade = async (rego) => {
      const changes = { policies: { 'policy.rego': rego }, files: { 'jwks.json': jwksOf(second) } }
      const rendered = await render('deployment', { ...values, ...changes })
      expect(rendered.workload).toEqual(original.workload)
      pod.update(rendered)
    }
    await upgrade(policyAgainst('a.txt'))
    const renewed = await gateway
      .orchestrator({ privateKey: second })
      .startRun({ user: 'a', grant: { access: 'write' } })
    await eventually(async () => expect(await call(renewed, 'write', { branch: 'main' })).toBe('allow'))
    await eventually(async () => expect((await gateway.api(run.token, 'DELETE', '/run')).status).toBe(401))

    await upgrade('package remit.policy\n\ndefault allow :=')
    await eventually(async () =>
      expect(await (await pod.probe('readinessProbe')).json()).toMatchObject({ ready: true, status: 'degraded' }),
    )
    expect(await call(renewed, 'read', { path: '/a.txt' })).toBe('file-is-private')
  })

  test('state survives a killed container, and a new pod has forgotten it', async () => {
    const mock = await startMock()
    const { values, gateway, call } = await local(generateKey(), mock)
    const rendered = await render('deployment', values)
    const kill = async (container) => {
      await container.signal('SIGKILL')
      await container.exitCode()
    }
    const pod = new Pod(rendered, SECRETS)
    const container = await pod.startGateway()
    const run = await gateway.startRun({ grant: { access: 'read', max_calls: 2 } })
    const child = await run.delegate({})
    expect(await call(child)).toBe('allow')

    await kill(container)
    const restarted = await pod.startGateway()
    expect([await call(child), await call(run)]).toEqual(['allow', 'budget-spent'])
    expect(mock.got()).toHaveLength(2)

    await kill(restarted)
    await new Pod(rendered, SECRETS).startGateway()
    expect(await call(run)).toBe('allow')
    expect((await gateway.api(child.token, 'POST', '/delegations', {})).status).toBe(401)
  })

  test('10,000 calls fit well within the default memory limit', async () => {
    const mock = await startMock()
    const { values, gateway, call } = await local(generateKey(), mock)
    const rendered = await render('deployment', values)
    const limit = Number.parseInt(rendered.gateway.resources.limits.memory, 10)
    // No cgroup limits this container, so Node is told the heap that it would take under one: half of the limit.
    rendered.gateway.command = ['tini', '--', 'node', `--max-old-space-size=${limit / 2}`, '/usr/local/bin/remit']
    const container = await new Pod(rendered, SECRETS).startGateway()
    const peakMiB = async () => {
      const { stdout } = await container.exec(['sh', '-c', 'cat /proc/$(cut -d" " -f1 /proc/1/task/1/children)/status'])
      return Math.round(/VmHWM:\s+(\d+)/.exec(stdout)[1] / 1024)
    }
    const started = await peakMiB()
    const caller = async () => {
      const agent = await gateway.offlineRun()
      for (let i = 0; i < 500; i++) await call(agent)
    }
    await Promise.all(Array.from({ length: 20 }, caller))
    const busy = await peakMiB()
    // The figures in docs/performance.md.
    console.log(`Peak memory: ${started} MiB once started, ${busy} MiB after 10,000 calls`)
    expect(mock.got()).toHaveLength(10_000)
    expect(busy).toBeLessThan(0.75 * limit)
  })

  test.skipIf(!VALKEY)('two shared gateways keep one budget, midway through a change of signing key', async () => {
    const [mock, valkey, issuerKey] = [await startMock(), await startValkey(), generateKey()]
    const keys = { 'gateway.jwk': JSON.stringify(generateKey()), 'next.jwk': JSON.stringify(generateKey()) }
    const secrets = { ...SECRETS, 'remit-store': { url: valkey.url }, 'remit-keys': keys }
    const start = async (order) => {
      const replica = await local(issuerKey, mock)
      const rendered = await render('shared', { ...replica.values, signingKeys: { keys: order } })
      const pod = new Pod(rendered, secrets)
      const container = await pod.startGateway()
      expect((await container.exec(rendered.gateway.lifecycle.preStop.exec.command.with(1, '0'))).exitCode).toBe(0)
      return { ...replica, pod }
    }
    const [a, b] = [await start(['gateway.jwk', 'next.jwk']), await start(['next.jwk', 'gateway.jwk'])]
    const run = await a.gateway.startRun({ grant: { access: 'read', max_calls: 2 } })
    const child = await run.delegate({})
    expect([await b.call(child), await a.call(child), await b.call(run)]).toEqual(['allow', 'allow', 'budget-spent'])
    expect(mock.got()).toHaveLength(2)

    const statusFor = async (host) =>
      (await request(`${a.gateway.url}/mcp/github`, { method: 'POST', headers: { host } })).statusCode
    expect([await statusFor('demo-remit.default.svc:8787'), await statusFor('other.example')]).toEqual([401, 403])

    await valkey.kill()
    await eventually(async () => expect((await a.pod.probe('readinessProbe')).status).toBe(503))
    expect((await a.pod.probe('livenessProbe')).status).toBe(200)
  })
}
