import { beforeAll, describe, expect, test, vi } from 'vitest'
import { admissionCases } from './admission-cases.ts'
import { API_SERVER, ETCD, startCluster } from './cluster.ts'
import { example, gatewayOf, HELM, helm, policyAgainst, SHAPES, succeed } from './helm.ts'

const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 250 })

describe.skipIf(!HELM || !ETCD || !API_SERVER)('on a real API server, under Pod Security restricted', () => {
  let cluster
  beforeAll(async () => {
    cluster = await startCluster()
    return cluster.stop
  })

  async function namespace(name) {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' }
    await cluster.api('/api/v1/namespaces', { metadata: { name, labels } })
    await eventually(() => cluster.api(`/api/v1/namespaces/${name}/serviceaccounts/default`))
    const list = async (kind, group = 'api/v1') => (await cluster.api(`/${group}/namespaces/${name}/${kind}`)).items
    return {
      list,
      // No node would run the check's pod. admission-cases.ts runs it.
      helm: (...args) => succeed(helm([...args, '--no-hooks', '--namespace', name], cluster)),
      /** The configurations that the pods were made for. Each is reported ready, so that a rollout moves on. */
      async checksums() {
        const pods = await list('pods')
        const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] }
        for (const { metadata } of pods)
          await cluster.api(`/api/v1/namespaces/${name}/pods/${metadata.name}/status`, { status }, 'PATCH')
        return [...new Set(pods.map((it) => gatewayOf(it.spec).env[0].value))]
      },
      data: async (suffix) => (await list('configmaps')).find((it) => it.metadata.name.endsWith(suffix)).data,
    }
  }

  admissionCases(() => cluster, namespace)

  test.each(SHAPES)('the %s shape installs, upgrades, rolls back and uninstalls', async (shape) => {
    const space = await namespace(shape)
    const values = (file, config = {}) => example(shape, { policies: { 'policy.rego': policyAgainst(file) }, config })
    const uids = async () => (await space.list('pods')).map((it) => it.metadata.uid).sort()
    const generations = async () => {
      const kinds = [
        ['deployments', 'apis/apps/v1'],
        ['statefulsets', 'apis/apps/v1'],
        ['jobs', 'apis/batch/v1'],
      ]
      const all = await Promise.all(kinds.map((it) => space.list(...it)))
      return all.flat().map(({ metadata }) => [metadata.uid, metadata.generation])
    }

    await space.helm('install', 'demo', ...(await values('a.txt')))
    // The shared example's second pod is the autoscaler's doing.
    await eventually(async () => expect(await uids()).toHaveLength(shape === 'shared' ? 2 : 1))
    const [first] = await space.checksums()
    const before = [await uids(), await generations()]

    await space.helm('upgrade', 'demo', ...(await values('b.txt', { audience: 'reloaded' })))
    expect((await space.data('-config'))['remit.yaml']).toContain('audience: reloaded')
    expect(await space.data('-policies')).toEqual({ 'policy.rego': policyAgainst('b.txt') })
    expect([await uids(), await generations()]).toEqual(before)

    await space.helm('upgrade', 'demo', ...(await values('b.txt', { run_retention: '7d' })))
    expect((await space.data('-config'))['remit.yaml']).toContain('run_retention: 7d')
    await eventually(async () => expect(await space.checksums()).toEqual([expect.not.stringContaining(first)]))

    await space.helm('rollback', 'demo', '1')
    expect((await space.data('-config'))['remit.yaml']).not.toContain('run_retention')
    expect(await space.data('-policies')).toEqual({ 'policy.rego': policyAgainst('a.txt') })
    await eventually(async () => expect(await space.checksums()).toEqual([first]))

    await space.helm('uninstall', 'demo')
    await eventually(async () => expect(await uids()).toEqual([]))
    expect(await space.list('configmaps')).toEqual([])
  })

  test('pods overlap in an upgrade only where that is safe, and a release can change either way', async () => {
    const space = await namespace('strategy')
    const strategyWith = async (values) => {
      await space.helm('upgrade', '--install', 'demo', ...(await example('deployment', values)))
      return (await space.list('deployments', 'apis/apps/v1'))[0].spec.strategy.type
    }
    const store = { store: { secretName: 'store' }, signingKeys: { secretName: 'keys' } }
    expect(await strategyWith({})).toBe('Recreate')
    expect(await strategyWith(store)).toBe('RollingUpdate')
    expect(await strategyWith({ ...store, state: { existingClaim: 'state' } })).toBe('Recreate')
  })

  test('a pod that breaks the standard is refused, though Helm reports success, and the notes say how to see it', async () => {
    const space = await namespace('refused')
    const values = { gateway: { securityContext: { allowPrivilegeEscalation: true } } }
    const notes = await space.helm('install', 'demo', ...(await example('deployment', values)))
    expect(notes).toContain('STATUS: deployed')
    expect(notes).toContain('kubectl -n refused get events --field-selector reason=FailedCreate')
    await eventually(async () => {
      const [event] = await space.list('events?fieldSelector=reason%3DFailedCreate')
      expect(event?.message).toContain('violates PodSecurity "restricted:latest"')
    })
    expect(await space.list('pods')).toEqual([])
  })

  test('a release whose name starts with a digit has a Service, and answers to its name', async () => {
    const space = await namespace('digit')
    const notes = await space.helm('install', '1st', ...(await example('shared')))
    const [{ metadata }] = await space.list('services')
    expect(notes).toContain(`http://${metadata.name}.digit.svc:8787`)
    expect((await space.data('-config'))['remit.yaml']).toContain(`- ${metadata.name}.digit.svc\n`)
  })

  test('a release with the longest name and every optional object is accepted', async () => {
    const space = await namespace('options')
    const values = {
      state: { existingClaim: 'state' },
      gateway: { env: [{ name: 'TZ', value: 'UTC' }], envFrom: [{ secretRef: { name: 'more' } }] },
      pod: { labels: { team: 'a' }, annotations: { note: 'b' }, nodeSelector: { pool: 'agents' } },
      networkPolicy: {
        enabled: true,
        ingress: [{ ports: [{ port: 3000 }] }],
        egress: [{ ports: [{ port: 443 }] }],
      },
    }
    await space.helm('install', 'x'.repeat(53), ...(await example('job', values)))
    await eventually(async () => expect(await space.list('pods')).toHaveLength(1))
    const [{ spec }] = await space.list('networkpolicies', 'apis/networking.k8s.io/v1')
    const ports = (rules) => rules.flatMap((rule) => rule.ports.map((it) => it.port))
    expect([ports(spec.ingress), ports(spec.egress)]).toEqual([
      [8789, 3000],
      [53, 53, 443],
    ])
    const [pod] = await space.list('pods')
    expect(pod.metadata.labels).toMatchObject({ ...spec.podSelector.matchLabels, team: 'a' })
  })
})
