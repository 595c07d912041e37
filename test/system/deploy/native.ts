// Does a node's part for a cluster that has none: it runs a pod's `remit` command as a process of the test's own.
import { once } from 'node:events'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { requireTool } from '../../../build/tools.ts'
import { remit } from '../../support/cli.ts'
import { scratch } from '../../support/gateway.ts'

/** Writes a container's ConfigMaps to a folder. `local` turns each path of the pod into one in that folder. */
export async function mountLocally(cluster, { metadata, spec }, container) {
  const root = scratch()
  const local = (text) => text.replace(/(?<![\w/])\/(etc\/remit|run\/remit|run\/secrets|var\/lib\/remit)/g, `${root}$&`)
  for (const { name, mountPath } of container.volumeMounts) {
    mkdirSync(join(root, mountPath), { recursive: true })
    const { configMap } = spec.volumes.find((it) => it.name === name)
    if (!configMap) continue
    const { data = {} } = await cluster.api(`/api/v1/namespaces/${metadata.namespace}/configmaps/${configMap.name}`)
    for (const [file, text] of Object.entries(data)) writeFileSync(join(root, mountPath, file), local(text))
  }
  return local
}

/** Returns a function that waits for a namespace's check pod, runs it, and reports its end and its log as a node would. */
export async function checkRunner(cluster) {
  let log = ''
  const tls = { cert: readFileSync(cluster.path('apiserver.crt')), key: readFileSync(cluster.path('apiserver.key')) }
  const logs = createServer(tls, (_, response) => response.end(log)).listen(0, '127.0.0.1')
  await once(logs, 'listening')
  onTestFinished(() => logs.close().closeAllConnections())
  const addresses = [{ type: 'InternalIP', address: '127.0.0.1' }]
  const status = { addresses, daemonEndpoints: { kubeletEndpoint: { Port: logs.address().port } } }
  await cluster.api('/api/v1/nodes', { metadata: { name: 'logs' }, status })

  return async (namespace) => {
    const route = `/api/v1/namespaces/${namespace}/pods/demo-remit-check`
    const waiting = async () => {
      const pod = await cluster.api(route)
      if (pod.status.phase !== 'Pending') throw new Error('This is the pod of an earlier check')
      return pod
    }
    const pod = await vi.waitFor(waiting, { timeout: 90_000, interval: 250 })
    await cluster.api(`${route}/binding`, { metadata: { name: pod.metadata.name }, target: { name: 'logs' } })
    const [container] = pod.spec.containers
    const local = await mountLocally(cluster, pod, container)
    const PATH = `${join(requireTool('opa'), '..')}:${process.env.PATH}`
    const { code, stdout, stderr } = await remit(container.args.map(local), { env: { PATH } })
    log = stdout + stderr
    await cluster.api(`${route}/status`, { status: { phase: code === 0 ? 'Succeeded' : 'Failed' } }, 'PATCH')
  }
}
