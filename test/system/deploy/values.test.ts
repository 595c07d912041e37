import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { ROOT, TOOLS } from '../../../build/tools.ts'
import { VERSION } from '../../../gateway/version.ts'
import { CHART, example, HELM, helm, policyAgainst, render, SHAPES, succeed } from './helm.ts'

const read = (path) => readFileSync(join(ROOT, path), 'utf8')

test("the chart has the package's version, and the image the OPA that the tests use", () => {
  expect(parse(read('helm/remit/Chart.yaml')).appVersion).toBe(VERSION)
  expect(read('Dockerfile')).toContain(`/opa:${TOOLS.opa.spec.split('=')[1]}-static`)
})

describe.skipIf(!HELM)('what is rendered', () => {
  test.each([...SHAPES, 'injected', 'full'])('the %s example passes helm lint', async (shape) => {
    expect(await succeed(helm(['lint', '--strict', ...(await example(shape))]))).toContain('0 chart(s) failed')
  })

  test.each(['deployment', 'job', 'embedded'])(
    'the %s sidecar starts first, and keeps all but health to itself',
    async (shape) => {
      const { pod, gateway, agent, config, find } = await render(shape, { signingKeys: { secretName: 'keys' } })
      const first = shape === 'job' ? [expect.objectContaining({ name: 'remit-check' })] : []
      expect(pod.initContainers).toEqual([...first, gateway])
      expect(gateway).toMatchObject({ restartPolicy: 'Always', startupProbe: { httpGet: { path: '/readyz' } } })
      expect([config.listen, config.admin.listen, config.health.listen]).toEqual([
        '127.0.0.1:8787',
        '127.0.0.1:8788',
        '0.0.0.0:8789',
      ])
      expect(gateway.ports.map((it) => it.containerPort)).toEqual([8789])
      expect(find('Service')).toBeUndefined()
      expect(gateway.volumeMounts.map((it) => it.mountPath)).toContain('/run/secrets/keys')
      expect(agent.volumeMounts ?? []).toEqual([])
      expect(agent.env).toContainEqual({ name: 'REMIT_URL', value: 'http://127.0.0.1:8787' })
      expect(pod.automountServiceAccountToken).toBe(false)
    },
  )

  test("the shared shape's Service, budget, autoscaler, policy and monitor all find its pods", async () => {
    const { find, workload, gateway } = await render('shared', {
      podMonitor: { enabled: true, labels: { release: 'metrics' } },
    })
    const selector = { 'remit-gateway/instance': 'demo-remit' }
    expect(workload.spec.template.metadata.labels).toMatchObject(selector)
    expect(find('Service').spec).toMatchObject({
      selector,
      sessionAffinity: 'None',
      ports: [{ targetPort: 'remit-mcp' }],
    })
    expect(find('PodDisruptionBudget').spec.selector.matchLabels).toEqual(selector)
    expect(find('NetworkPolicy').spec.podSelector.matchLabels).toEqual(selector)
    const gateways = [{ podSelector: { matchLabels: selector } }]
    expect(find('NetworkPolicy').spec.ingress).toContainEqual({ ports: [{ port: 8787 }], from: gateways })
    expect(find('HorizontalPodAutoscaler').spec.scaleTargetRef.name).toBe(workload.metadata.name)
    expect(find('PodMonitor')).toMatchObject({
      metadata: { labels: { release: 'metrics' } },
      spec: { selector: { matchLabels: selector }, podMetricsEndpoints: [{ port: 'remit-health' }] },
    })
    expect(gateway.ports.map((it) => it.name)).toEqual(['remit-health', 'remit-mcp'])
  })

  test('stdio servers fit the memory limit, Secrets are private, and the log stays out of the status', async () => {
    const upstreams = { second: { command: 'b' }, own: { command: 'c', max_processes: 20 } }
    const { config, pod, gateway } = await render('job', { config: { upstreams } })
    const caps = Object.entries(config.upstreams).map(([name, it]) => [name, it.max_processes])
    expect(Object.fromEntries(caps)).toEqual({ files: 4, second: 4, own: 20 })
    const larger = await render('job', { gateway: { resources: { limits: { memory: '1.5Gi' } } } })
    expect(larger.config.upstreams.files.max_processes).toBe(24)
    expect(pod.volumes.flatMap((it) => it.secret?.defaultMode ?? [])).toEqual([0o440])
    expect(gateway).toMatchObject({ terminationMessagePolicy: 'File', securityContext: { runAsGroup: 0 } })
  })

  test('each key that a gateway reads only as it starts replaces the pods', async () => {
    const source = read('gateway/runtime/startup-keys.ts').match(/STARTUP_KEYS = \[(.*?)\]/s)[1]
    const template = read('helm/remit/templates/_config.tpl').match(/"remit.startupChecksum".*?sha256sum/s)[0]
    for (const key of source.match(/[\w.]+/g))
      expect(template).toContain(key.startsWith('decision_log') ? 'decision_log' : key.split('.').at(-1))
  })

  test('a cluster that cannot inject still refuses labelled pods', async () => {
    const text = await succeed(helm(['template', ...(await example('injected'))]))
    expect(text.match(/(?<=^kind: )\w+AdmissionPolicy$/gm)).toEqual(['ValidatingAdmissionPolicy'])
  })

  test('with config.tls, the agent is given an https URL', async () => {
    const tls = { cert_file: '/run/secrets/tls/tls.crt', key_file: '/run/secrets/tls/tls.key' }
    const { agent } = await render('deployment', { config: { tls }, secrets: ['github', 'tls'] })
    expect(agent.env).toEqual([{ name: 'REMIT_URL', value: 'https://127.0.0.1:8787' }])
  })

  test('files arrive byte for byte, and configuration that the chart has never heard of passes through', async () => {
    const text = `\ufeff  # é {{ .Release.Name }} "\\ 🙂\r\n${policyAgainst('a').replaceAll('\n', '\r\n')}\n\n`
    const more = { later: { size: 10_000_000, words: ['no', '1.10', 'a: b\nc'] }, agents: { '*': {} } }
    const { find, config } = await render('job', { policies: { 'a.rego': text }, files: { 1: text }, config: more })
    expect(find('ConfigMap', '-policies').data).toEqual({ 'a.rego': text })
    expect(find('ConfigMap', '-config').data[1]).toBe(text)
    expect(config).toMatchObject(more)
  })

  test.each([
    [{ runsNeverSpanPods: true }],
    [{ store: { secretName: 'store' }, signingKeys: { secretName: 'keys' } }],
    [
      {
        config: { store: { url: 'redis://:${file:/run/secrets/github/password}@valkey' } },
        signingKeys: { secretName: 'keys' },
      },
    ],
  ])('several replicas render with %j', async (values) => {
    expect((await render('deployment', { replicas: 3, ...values })).workload.spec.replicas).toBe(3)
  })
})

describe.skipIf(!HELM)('bad values', () => {
  test('no values at all lists what is required', async () => {
    const { code, stderr } = await helm(['template', CHART])
    expect(code).toBe(1)
    for (const name of ['image.repository', 'config.issuers', 'config.upstreams', 'agent.image'])
      expect(stderr).toContain(`${name}: required`)
  })

  const github = (settings) => ({ config: { upstreams: { github: settings } } })
  const mounting = (volume) => ({
    pod: { volumes: [{ name: 'v', ...volume }] },
    agent: { volumeMounts: [{ name: 'v', mountPath: '/v' }] },
  })

  test.each([
    ['replicas: 2 pods with no shared store', 'deployment', { replicas: 2 }],
    ['replicas: 3 pods with no shared store', 'job', { replicas: 3 }],
    ['replicas: 4 pods with no shared store', 'embedded', { replicas: 4 }],
    ['autoscaling.maxReplicas: 10 pods with no shared store', 'shared', { store: { secretName: '' } }],
    ['autoscaling.minReplicas: more than', 'shared', { autoscaling: { minReplicas: 11 } }],
    ['autoscaling.enabled: only the shared shape', 'job', { autoscaling: { enabled: true } }],
    ['signingKeys.secretName: required with a store', 'shared', { signingKeys: { secretName: '' } }],
    [
      'state.existingClaim: pods cannot share',
      'job',
      { replicas: 2, runsNeverSpanPods: true, state: { existingClaim: 'a' } },
    ],
    ['agent.image: the shared shape runs no agent', 'shared', { agent: { image: 'a' } }],
    ['agent.ports: the gateway uses 8787', 'job', { agent: { ports: [{ containerPort: 8787 }] } }],
    ['ports: mcp, admin and health must all differ', 'job', { ports: { admin: 8787 } }],
    ['config.listen: the chart sets this', 'job', { config: { listen: '0.0.0.0:8787' } }],
    ['config.admin.token: the chart sets this', 'job', { config: { admin: { token: 'text' } } }],
    ['config.policy.bundle: policies is set too', 'deployment', { config: { policy: { bundle: 'b.tar.gz' } } }],
    ['config.tls.listeners: the probes', 'shared', { config: { tls: { listeners: ['main', 'health'] } } }],
    ['config.policy: there is no policy', 'job', { config: { policy: { timeout: '1s' } } }],
    ['policies: no name ends in .rego', 'job', { policies: { 'data.json': '{}' } }],
    ['policies: 900001 bytes', 'job', { policies: { 'a.rego': '#'.repeat(900_001) } }],
    ['files.remit.yaml: the chart writes', 'job', { files: { 'remit.yaml': '' } }],
    ['files.jwks.json: this holds a private key', 'job', { files: { 'jwks.json': '{"keys": [{"d": "a"}]}' } }],
    ['job.parallelism: the chart sets this', 'job', { job: { parallelism: 5 } }],
    [
      'config.issuers[0].jwks_file: there is no a.json',
      'job',
      { config: { issuers: [{ issuer: 'a', jwks_file: 'a.json' }] } },
    ],
    ['secrets: config reads from /run/secrets/github', 'deployment', { secrets: [] }],
    ['gateway.env: config uses ${ADDRESS}', 'deployment', github({ url: '${ADDRESS}' })],
    [
      'config.upstreams.github.headers.Authorization: a credential',
      'shared',
      github({ headers: { Authorization: 'text' } }),
    ],
    ['config.upstreams.github.env.GH_TOKEN: a credential', 'job', github({ env: { GH_TOKEN: 'text' } })],
    [
      'config.policy.headers.X-Api-Key: a credential',
      'job',
      { config: { policy: { bundle: 'https://policies.example/b.tar.gz', headers: { 'X-Api-Key': 'text' } } } },
    ],
    [
      'config.issuers[0].jwks_url: the agent cannot serve the keys',
      'job',
      { config: { issuers: [{ issuer: 'a', jwks_url: 'http://127.0.0.1:3000/jwks.json' }] } },
    ],
    ['podIdentity.grant.access: required', 'job', { podIdentity: { enabled: true } }],
    ['shape: any number of pods may be injected', 'injected', { config: { issuers: [{ issuer: 'a' }] } }],
    ['config.pins: there is no remit.lock', 'full', { config: { pins: 'remit.lock' } }],
    [
      'config.approvals.webhook.secret: a credential',
      'full',
      { config: { approvals: { webhook: { secret: ['a'] } } } },
    ],
    [
      'config.upstreams.github.auth.oauth.client_secret: a',
      'shared',
      github({ auth: { oauth: { client_secret: 'a' } } }),
    ],
    ['pod.hostPID: it would show', 'job', { pod: { hostPID: true } }],
    ['config.store.url: a password', 'job', { config: { store: { url: ['redis://', 'text@valkey'].join(':') } } }],
    [
      'agent.envFrom reads the Secret github',
      'deployment',
      { agent: { envFrom: [{ secretRef: { name: 'github' } }] } },
    ],
    [
      "agent.volumeMounts: remit-state is the gateway's",
      'job',
      { agent: { volumeMounts: [{ name: 'remit-state', mountPath: '/s' }] } },
    ],
    [
      'agent.volumeMounts: v holds the Secret remit-admin',
      'deployment',
      mounting({ secret: { secretName: 'remit-admin' } }),
    ],
    [
      'agent.volumeMounts: v holds the Secret github',
      'deployment',
      mounting({ projected: { sources: [{ secret: { name: 'github' } }] } }),
    ],
    ['pod.shareProcessNamespace: it would show', 'job', { pod: { shareProcessNamespace: true } }],
    ['pod.hostNetwork: it would open', 'job', { pod: { hostNetwork: true } }],
    ['config.drain_timeout ends. Set 130 or more', 'job', { config: { drain_timeout: '2m' } }],
    // These are the schema's, whose wording is Helm's.
    [/shape'?: .*must be one of/, 'job', { shape: 'sidecar' }],
    [/replicaCount.* not allowed/, 'job', { replicaCount: 2 }],
    [/ports[./]mcp/, 'job', { ports: { mcp: 80 } }],
    [/image[./]tag/, 'job', { image: { tag: 1.1 } }],
    [/secrets[./]0/, 'job', { secrets: ['Not_A_Name'] }],
    [/limits\/a\.rego.* not allowed/, 'job', { policies: { 'limits/a.rego': '' } }],
    [/config[./]issuers/, 'job', { config: { issuers: 'text' } }],
  ])('%s', async (message, shape, values) => {
    const { code, stderr } = await helm(['template', ...(await example(shape, values))])
    expect(stderr).toMatch(message)
    expect(code).toBe(1)
  })
})
