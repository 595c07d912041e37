// What the chart stops at the door: an install that would not start, and a labelled pod with no sidecar.
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { parse } from 'yaml'
import { ROOT } from '../../../build/tools.ts'
import { freePort, run, serve } from '../../support/cli.ts'
import { startMock } from '../../support/mock-upstream.ts'
import { CHART, example, gatewayOf, helm, policyAgainst } from './helm.ts'
import { checkRunner, mountLocally } from './native.ts'

const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 250 })
const WORKLOAD = parse(readFileSync(join(ROOT, 'helm/examples/labelled-agent.yaml'), 'utf8'))
const { metadata: LABELLED, spec: SPEC } = WORKLOAD.spec.template
const [AGENT] = SPEC.containers

export function admissionCases(getCluster, namespace) {
  test('bad configuration and bad Rego fail an install or upgrade with their message, and change nothing', async () => {
    const cluster = getCluster()
    const [space, runCheck] = [await namespace('checked'), await checkRunner(cluster)]
    const deploy = async (values) => {
      const args = ['upgrade', '--install', 'demo', ...(await example('deployment', values)), '-n', 'checked']
      const [{ code, stdout, stderr }] = await Promise.all([helm(args, cluster), runCheck('checked')])
      return { code, output: stdout + stderr }
    }
    const deployments = () => space.list('deployments', 'apis/apps/v1')

    expect(await deploy({ config: { subagents: { max_lunches: 1 } } })).toEqual({
      code: 1,
      output: expect.stringContaining('subagents.max_lunches: unknown key; did you mean max_launches?'),
    })
    expect(await deployments()).toEqual([])

    // The example's Secrets do not exist yet, which is no fault.
    expect(await deploy({ policies: { 'policy.rego': policyAgainst('a.txt') } })).toMatchObject({ code: 0 })
    const broken = {
      policies: { 'policy.rego': 'package remit.policy\n\nallow if nonsense(1)' },
      image: { tag: 'next' },
    }
    expect(await deploy(broken)).toEqual({ code: 1, output: expect.stringMatching(/policy\.rego:3.*nonsense/) })
    expect(await space.data('demo-remit-policies')).toEqual({ 'policy.rego': policyAgainst('a.txt') })
    expect((await deployments()).map((it) => it.metadata.generation)).toEqual([1])
  })

  test("the API server accepts the policies of the guide's release, which has no Secret", async () => {
    const space = await namespace('guide')
    expect(await space.helm('install', 'demo', ...(await example('injected')))).toContain('STATUS: deployed')
    await space.helm('uninstall', 'demo')
  })

  test('a labelled pod gets its sidecar and identity, or is refused', async () => {
    const cluster = getCluster()
    const [space, mock] = [await namespace('agents'), await startMock(), await namespace('elsewhere')]
    const ports = { mcp: await freePort(), admin: await freePort(), health: await freePort() }
    const values = { ports, secrets: ['github'], config: { upstreams: { mock: { url: mock.url } } } }
    await space.helm('install', 'demo', ...(await example('injected', values)))
    const admit = (spec, metadata, where = 'agents') =>
      cluster.api(`/api/v1/namespaces/${where}/pods?dryRun=All`, {
        metadata: { name: 'a', ...LABELLED, ...metadata },
        spec: { ...SPEC, ...spec },
      })
    const names = (list = []) => list.map((it) => it.name)

    // Policies take a moment to apply.
    await eventually(() => expect(admit({}, {}, 'elsewhere')).rejects.toThrow('did not get it'))
    await eventually(async () => expect(names((await admit()).spec.initContainers)).toEqual(['remit']))
    expect((await admit({}, { labels: {} })).spec.initContainers).toBeUndefined()
    const setup = { ...AGENT, name: 'setup' }
    const job = await admit({ restartPolicy: 'Never', initContainers: [setup] })
    expect(names(job.spec.initContainers)).toEqual(['setup', 'remit-check', 'remit'])
    expect((await admit(job.spec, { labels: job.metadata.labels })).spec).toEqual(job.spec)

    const worker = { ...AGENT, name: 'worker', env: [{ name: 'OWN', value: 'kept' }] }
    const annotations = { 'remit-gateway/containers': 'agent' }
    const { containers } = (await admit({ containers: [AGENT, worker] }, { annotations })).spec
    expect(containers.map((it) => [names(it.env), names(it.volumeMounts)])).toEqual([
      [['REMIT_URL', 'REMIT_TOKEN_FILE'], ['remit-identity']],
      [['OWN'], []],
    ])

    const withAgent = (fields) => ({ containers: [{ ...AGENT, ...fields }] })
    const mounting = (name) => withAgent({ volumeMounts: [{ name, mountPath: '/x' }] })
    const impostor = { initContainers: [{ ...AGENT, name: 'remit', restartPolicy: 'Always' }] }
    for (const [message, spec, metadata] of [
      ['did not get it', {}, { labels: { 'remit-gateway/inject': 'demo' } }],
      ['did not get it', impostor],
      ['is not the Remit sidecar', impostor, { labels: job.metadata.labels }],
      ['would open the Remit sidecar', { shareProcessNamespace: true }],
      ['could go round it', mounting('remit-state')],
      ['could go round it', { initContainers: [{ ...mounting('remit-state').containers[0], name: 'remit-check' }] }],
      ['could go round it', { ...mounting('v'), volumes: [{ name: 'v', secret: { secretName: 'github' } }] }],
      ['could go round it', withAgent({ envFrom: [{ secretRef: { name: 'github' } }] })],
    ])
      await expect(admit(spec, metadata)).rejects.toThrow(message)
    await cluster.api('/api/v1/namespaces/elsewhere/pods', { metadata: { name: 'late' }, spec: SPEC })
    const labelLater = cluster.api('/api/v1/namespaces/elsewhere/pods/late', { metadata: LABELLED }, 'PATCH')
    await expect(labelLater).rejects.toThrow('did not get it')

    // The guide's Deployment, with its sidecar run here, on tokens that the API server signs for its pod.
    await cluster.api('/apis/apps/v1/namespaces/agents/deployments', WORKLOAD)
    await eventually(async () => expect(await space.list('pods')).toHaveLength(1))
    const [pod] = await space.list('pods')
    const local = await mountLocally(cluster, pod, gatewayOf(pod.spec))
    const project = async (volume, file) => {
      const { audience } = pod.spec.volumes.find((it) => it.name === volume).projected.sources[0].serviceAccountToken
      const boundObjectRef = { kind: 'Pod', apiVersion: 'v1', name: pod.metadata.name }
      const spec = { audiences: audience ? [audience] : [], boundObjectRef }
      const { status } = await cluster.api('/api/v1/namespaces/agents/serviceaccounts/default/token', { spec })
      writeFileSync(local(file), status.token)
      return local(file)
    }
    await project('remit-cluster', '/run/remit-cluster/token')
    copyFileSync(cluster.path('apiserver.crt'), local('/run/remit-cluster/ca.crt'))
    const configFile = local('/etc/remit/remit.yaml')
    const config = readFileSync(configFile, 'utf8').replace('https://kubernetes.default.svc/', `${cluster.server}/`)
    writeFileSync(configFile, config.replace('0.0.0.0', '127.0.0.1'))
    await serve({ configFile })

    const env = {
      REMIT_URL: pod.spec.containers[0].env[0].value,
      REMIT_TOKEN_FILE: await project('remit-identity', '/run/remit-token'),
      TEST: JSON.stringify({ upstream: 'mock', tool: 'read', grant: { tools: ['mock/read'] } }),
    }
    const node = (...args) => run(process.execPath, args, { env })
    expect((await node(join(ROOT, 'helm/examples/call.mjs'), 'mock', 'write')).stdout).toContain('allows only read')
    expect(await node(join(CHART, 'files/helm-test.mjs'))).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^allowed: mock\/read\nrefused: /),
    })
    expect(mock.got().map((it) => it.message.params.name)).toEqual(['read'])
  })
}
