import { cpSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse, parseAllDocuments } from 'yaml'
import { ROOT } from '../../../build/tools.ts'
import { run } from '../../support/cli.ts'
import { scratch } from '../../support/gateway.ts'
import { tool } from '../../support/tools.ts'

export const HELM = tool('helm')
export const SHAPES = ['deployment', 'job', 'embedded', 'shared']
export const CHART = join(ROOT, 'helm/remit')

/** Helm with none of the user's settings, and no cluster but the one given. */
export function helm(args, { kubeconfig } = {}) {
  const home = scratch()
  const inherited = Object.keys(process.env).filter((name) => name.startsWith('HELM_'))
  const env = {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    HELM_CACHE_HOME: home,
    HELM_CONFIG_HOME: home,
    HELM_DATA_HOME: home,
    KUBECONFIG: kubeconfig ?? join(home, 'none'),
    KUBECACHEDIR: home,
  }
  return run(HELM, args, { env })
}

export async function succeed(running) {
  const { code, stdout, stderr } = await running
  if (code !== 0) throw new Error(`helm exited with ${code}:\n${stdout}${stderr}`)
  return stdout
}

/** Helm's arguments for a shape's example, with more of Remit's values on top. */
export async function example(shape, values = {}) {
  const dir = scratch()
  const file = join(dir, 'values.json')
  writeFileSync(file, JSON.stringify(shape === 'embedded' ? { remit: values } : values))
  if (shape !== 'embedded') return [CHART, '-f', join(CHART, `ci/${shape}-values.yaml`), '-f', file]
  // A copy, because fetching the dependency writes into the chart.
  cpSync(join(ROOT, 'helm'), dir, { recursive: true })
  const chart = join(dir, 'examples/my-agent')
  await succeed(helm(['dependency', 'update', chart]))
  return [chart, '-f', file]
}

export async function render(shape, values, release = 'demo') {
  const text = await succeed(helm(['template', release, '--no-hooks', ...(await example(shape, values))]))
  const objects = parseAllDocuments(text).map((it) => it.toJS())
  const find = (kind, name = '') => objects.find((it) => it?.kind === kind && it.metadata.name.endsWith(name))
  const workload = objects.find((it) => it?.spec?.template)
  const pod = workload.spec.template.spec
  return {
    find,
    workload,
    pod,
    gateway: gatewayOf(pod),
    agent: pod.containers.find((it) => it.name === 'agent'),
    config: parse(find('ConfigMap', '-config').data['remit.yaml']),
  }
}

export function gatewayOf({ initContainers = [], containers }) {
  return [...initContainers, ...containers].find((it) => it.name === 'remit')
}

/** A policy that refuses to read one file. */
export function policyAgainst(file) {
  return `package remit.policy

default allow := true

deny contains {"rule": "file-is-private", "message": "Leave ${file} alone."} if {
\tendswith(input.arguments.path, "/${file}")
}
`
}
