import { spawn } from 'node:child_process'
import { generateKeyPairSync, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { Agent, request } from 'undici'
import { vi } from 'vitest'
import { freePort } from '../../support/cli.ts'
import { tool } from '../../support/tools.ts'

export const ETCD = tool('etcd')
export const API_SERVER = tool('kube-apiserver')

const CONTROLLERS = 'deployment,replicaset,statefulset,job,serviceaccount,garbagecollector,horizontalpodautoscaling'

/** A real control plane. It has no kubelet, so pods are admitted or refused and never run, unless a node joins it. */
export async function startCluster({ host = '127.0.0.1', port, withNodes = false } = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'remit-cluster-'))
  const path = (name) => join(dir, name)
  const children = []
  const start = (program, flags) => {
    const log = openSync(path(`${basename(program)}.log`), 'w')
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`)
    children.push(spawn(program, args, { env: {}, stdio: ['ignore', log, log] }))
  }
  const stop = async () => {
    await Promise.all(children.map((child) => child.kill('SIGKILL') && once(child, 'exit')))
    rmSync(dir, { recursive: true, force: true })
  }

  const [etcd, peer] = [await freePort(), await freePort()]
  port ??= await freePort()
  const token = randomUUID()
  const server = `https://${host}:${port}`
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  writeFileSync(path('accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }))
  writeFileSync(path('tokens.csv'), `${token},admin,1,system:masters\n`)
  const kubeconfig = path('kubeconfig')
  const settings = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster: { server, 'certificate-authority': path('apiserver.crt') } }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  }
  writeFileSync(kubeconfig, JSON.stringify(settings), { mode: 0o600 })

  start(ETCD, {
    'data-dir': path('etcd'),
    'listen-client-urls': `http://127.0.0.1:${etcd}`,
    'advertise-client-urls': `http://127.0.0.1:${etcd}`,
    'listen-peer-urls': `http://127.0.0.1:${peer}`,
  })
  start(API_SERVER, {
    'etcd-servers': `http://127.0.0.1:${etcd}`,
    'bind-address': host,
    'advertise-address': host,
    'secure-port': port,
    'endpoint-reconciler-type': 'none',
    'cert-dir': dir,
    'token-auth-file': path('tokens.csv'),
    'authorization-mode': 'RBAC',
    'feature-gates': 'MutatingAdmissionPolicy=true',
    'runtime-config': 'admissionregistration.k8s.io/v1beta1=true',
    'kubelet-preferred-address-types': 'InternalIP',
    'service-account-issuer': 'https://kubernetes.default.svc.cluster.local',
    'service-account-key-file': path('accounts.key'),
    'service-account-signing-key-file': path('accounts.key'),
    'service-cluster-ip-range': '10.96.0.0/24',
  })

  const api = async (route, body, method = body ? 'POST' : 'GET') => {
    const dispatcher = new Agent({ connect: { ca: readFileSync(path('apiserver.crt')) } })
    try {
      const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json'
      const headers = { authorization: `Bearer ${token}`, 'content-type': type }
      const response = await request(server + route, { dispatcher, method, headers, body: JSON.stringify(body) })
      const text = await response.body.text()
      if (response.statusCode >= 300) throw new Error(`${route}: HTTP ${response.statusCode}: ${text}`)
      return text.startsWith('{') ? JSON.parse(text) : text
    } finally {
      await dispatcher.close()
    }
  }
  try {
    await vi.waitFor(() => api('/readyz'), { timeout: 120_000, interval: 500 })
  } catch (error) {
    const log = readFileSync(path('kube-apiserver.log'), 'utf8').slice(-2000)
    await stop()
    throw new Error(`The API server did not start:\n${log}`, { cause: error })
  }
  start(join(dirname(API_SERVER), 'kube-controller-manager'), {
    kubeconfig,
    controllers: withNodes ? '*' : CONTROLLERS,
    'root-ca-file': path('apiserver.crt'),
    'horizontal-pod-autoscaler-sync-period': '1s',
    'leader-elect': false,
    'secure-port': 0,
  })
  if (withNodes)
    start(join(dirname(API_SERVER), 'kube-scheduler'), { kubeconfig, 'leader-elect': false, 'secure-port': 0 })
  return { api, kubeconfig, server, token, path, stop }
}
