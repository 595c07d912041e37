// The configurations in the manual of release 0.1.0, and the one that its `remit init` wrote, must still load.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { loadConfig } from '../../gateway/index.ts'
import { generateKey } from '../../gateway/token/keys.ts'
import { certificate } from '../mcp/support.ts'
import { startGateway, writeSetup } from '../support/gateway.ts'
import { tryTool } from '../support/mcp.ts'
import { startMock } from '../support/mock-upstream.ts'

const RELEASE = join(import.meta.dirname, '0.1.0')
const example = (name) => parse(readFileSync(join(RELEASE, 'config', name), 'utf8'))

// That example is for `remit setup`, which adds each server's address.
const COMPLETED = { 'hosts-1.yaml': { upstreams: { github: { preset: 'github', url: 'https://mcp.example/mcp' } } } }

test.each(readdirSync(join(RELEASE, 'config')))('the example %s loads', async (name) => {
  const settings = { ...example(name), ...COMPLETED[name] }
  const { dir, configFile } = writeSetup(settings)
  writeFileSync(join(dir, 'gateway.jwk'), JSON.stringify(generateKey()))
  cpSync(join(RELEASE, 'bundle.pub'), join(dir, 'policy.pub'))
  if (settings.tls) {
    const { cert, key } = await certificate()
    writeFileSync(join(dir, 'tls.crt'), cert)
    writeFileSync(join(dir, 'tls.key'), key)
  }
  const config = loadConfig(configFile, { GITHUB_TOKEN: 'a-token' })
  for (const key of Object.keys(settings)) expect(config[key], key).toBeDefined()
  expect(Object.keys(config.upstreams)).toEqual(Object.keys(settings.upstreams ?? {}))
})

test('the examples of limits still bind', async () => {
  const mock = await startMock()
  const subagents = { ...example('limits-1.yaml').subagents, ...example('limits-3.yaml').subagents }
  const limits = { ...example('limits-3.yaml'), ...example('limits-4.yaml'), subagents }
  const gateway = await startGateway({ ...limits, upstreams: { mock: { url: mock.url } } })
  const run = await gateway.startRun()
  const context = { card: ['4539', '1488', '0343', '6467'].join(' ') }
  await expect(run.delegate({ type: 'support', context })).rejects.toMatchObject({ rule: 'pii-to-subagent' })
  const billing = await run.delegate({ type: 'billing', context })
  const migration = await run.delegate({ type: 'migration-runner' })
  for (let i = 0; i < 3; i++) await run.delegate()
  await expect(run.delegate()).rejects.toMatchObject({ rule: 'too-many-subagents' })
  gateway.clock.advance(16 * 60)
  expect(await tryTool(gateway, billing, 'read')).toBe('subagent-too-old')
  expect(mock.got()).toEqual([])
  expect(await tryTool(gateway, migration, 'read')).toBe('allow')
})
