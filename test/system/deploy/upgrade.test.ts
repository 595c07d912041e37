// The Helm values of release 0.1.0 must still render, into a configuration that this build loads.
import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { parse, parseAllDocuments } from 'yaml'
import { ROOT } from '../../../build/tools.ts'
import { loadConfig } from '../../../gateway/index.ts'
import { generateKey } from '../../../gateway/token/keys.ts'
import { writeSetup } from '../../support/gateway.ts'
import { CHART, gatewayOf, HELM, helm, SHAPES, succeed } from './helm.ts'

const RELEASE = join(ROOT, 'test/upgrade/0.1.0/helm')

function chartArguments(shape, dir) {
  // `helm upgrade --reuse-values` brings the old chart's defaults with it.
  if (shape !== 'embedded')
    return [CHART, '-f', join(RELEASE, 'default-values.yaml'), '-f', join(RELEASE, `${shape}-values.yaml`)]
  const chart = join(dir, 'my-agent')
  cpSync(join(RELEASE, 'my-agent'), chart, { recursive: true })
  cpSync(CHART, join(chart, 'charts/remit'), { recursive: true })
  const manifest = join(chart, 'Chart.yaml')
  writeFileSync(manifest, readFileSync(manifest, 'utf8').replace('version: 0.1.0', 'version: "*"'))
  return [chart]
}

test.skipIf(!HELM).each(SHAPES)('the %s values of 0.1.0 render a gateway with their limits', async (shape) => {
  const { dir, configFile } = writeSetup()
  const text = await succeed(helm(['template', 'demo', ...chartArguments(shape, dir)]))
  const objects = parseAllDocuments(text).map((it) => it.toJS())
  const gateway = gatewayOf(objects.find((it) => it?.spec?.template).spec.template.spec)
  expect(gateway.image).toMatch(/^registry.example\/remit:/)

  const rendered = objects.find((it) => it?.metadata.name.endsWith('remit-config')).data['remit.yaml']
  // Each mounted secret becomes a file in the test's folder.
  const local = rendered.replace(/\/run\/secrets\/([\w./-]+)/g, (_, name) => {
    if (name.endsWith('jwks.json')) return join(dir, 'jwks.json')
    const path = join(dir, name.replaceAll('/', '-'))
    const secret = name.startsWith('remit-store') ? 'redis://127.0.0.1:1' : 'a-token'
    writeFileSync(path, name.startsWith('remit-keys') ? JSON.stringify(generateKey()) : secret)
    return path
  })
  writeFileSync(configFile, local)
  const config = loadConfig(configFile, {})
  expect(Object.keys(config.upstreams)).toEqual([shape === 'job' ? 'files' : 'github'])
  expect(config.store.url !== undefined).toBe(shape === 'shared')
  if (shape !== 'deployment') return
  expect(config.subagents).toMatchObject({ max_launches: 5, max_age: 900 })
  expect(parse(rendered).policy.dir).toBeDefined()
  expect(text).toContain('main-is-protected')
})
