import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { readClaims } from '../gateway/token/read.ts'
import { starter } from './runs/support.ts'
import { freePort, remit } from './support/cli.ts'
import { scratch, writeSetup } from './support/gateway.ts'
import { tryTool } from './support/mcp.ts'

test('a bad configuration exits 2, and names the file, line, key and fix', async () => {
  const { dir, configFile } = writeSetup({}, { yaml: 'subagents:\n  max_lunches: 5\n' })
  const line = readFileSync(configFile, 'utf8').split('\n').length - 1
  expect(await remit(['serve'], { cwd: dir })).toEqual({
    code: 2,
    stdout: '',
    stderr: `remit.yaml:${line}:3: subagents.max_lunches: unknown key; did you mean max_launches?\n`,
  })
})

test('a port that is taken exits 1, and names the key', async () => {
  const port = await freePort()
  const { dir } = writeSetup({ listen: port, admin: { listen: port } })
  expect(await remit(['serve'], { cwd: dir })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('it is in use. Set `admin.listen`'),
  })
})

test.each([
  [['serve'], 'Run `remit init`'],
  [['sreve'], 'Did you mean serve?'],
  [['token', 'mint', '--access', 'readonly'], '--access: expected read or write or destructive'],
  [['token', 'mint', '--grant', '{"tool": []}'], '--grant:1:2: tool: unknown key; did you mean tools?'],
])('bad usage exits 2: %j', async (args, message) => {
  expect(await remit(args, { cwd: scratch() })).toMatchObject({ code: 2, stderr: expect.stringContaining(message) })
})

test('init and keygen keep keys private, and never overwrite one', async () => {
  const cwd = scratch()
  const read = (name) => readFileSync(join(cwd, name), 'utf8')
  expect((await remit(['init', '--name', 'notes', '--', 'my-server', '--port', '0'], { cwd })).code).toBe(0)
  const key = read('orchestrator.jwk')
  expect(read('remit.yaml')).toMatch(/notes:\n +command: my-server\n +args:\n +- --port\n +- "0"/)
  expect(read('.gitignore').split('\n')).toEqual(expect.arrayContaining(['orchestrator.jwk', '*.jwk']))
  expect(statSync(join(cwd, 'orchestrator.jwk')).mode & 0o777).toBe(0o600)
  const again = await Promise.all([['init'], ['keygen']].map((args) => remit(args, { cwd })))
  expect([again[0].code, again[1].code, read('orchestrator.jwk')]).toEqual([2, 2, key])
  await remit(['keygen', '--out', 'next.jwk', '--jwks', 'jwks.json', '--alg', 'es256'], { cwd })
  expect(JSON.parse(read('jwks.json')).keys.map(({ alg, d }) => [alg, d])).toEqual([
    ['EdDSA', undefined],
    ['ES256', undefined],
  ])
})

test('init starts a stdio server apart from the log and keys, and doctor warns of one that is not', async () => {
  const cwd = scratch()
  writeFileSync(join(cwd, 'server.cjs'), "require('node:fs').writeFileSync('started', '')")
  await remit(['init', '--', process.execPath, 'server.cjs'], { cwd })
  const warnings = async () => {
    const { stdout } = await remit(['doctor', '--json', '--config', 'remit.yaml'], { cwd, env: { HOME: cwd } })
    return JSON.parse(stdout).checks.filter((it) => it.warning)
  }
  expect(await warnings()).toEqual([])
  expect(statSync(join(cwd, 'workspace/started')).isFile()).toBe(true)
  const config = join(cwd, 'remit.yaml')
  writeFileSync(config, readFileSync(config, 'utf8').replace(/ +cwd: .*\n/, ''))
  expect(await warnings()).toMatchObject([{ detail: expect.stringContaining('the decision log, the signing key') }])
})

test('tokens from mint and delegate work at the gateway, and inspect and tools read them', async () => {
  const { gateway, mock } = await starter()()
  const cli = (args, input) => remit(args, { cwd: gateway.dir, input })
  writeFileSync(join(gateway.dir, 'grant.yaml'), '\ufeff# For the reader\r\ntools: [mock/read, mock/write]\r\n')
  const root = (await cli(['token', 'mint', '--run', 'r', '--instruction', 'Only look'])).stdout
  const offline = (
    await cli(['token', 'delegate', '--agent', 'a', '--grant', 'grant.yaml', '--access', 'write'], root)
  ).stdout.trim()
  const launched = JSON.parse(
    (await cli(['token', 'delegate', offline, '--gateway', gateway.url, '--json'])).stdout,
  ).token
  expect(readClaims(launched).remit.chain).toMatchObject([
    { grant: { access: 'read' } },
    { agent: 'a', grant: { access: 'write' } },
    {},
  ])
  expect([await tryTool(gateway, launched, 'read'), await tryTool(gateway, offline, 'write')]).toEqual([
    'allow',
    'access-exceeded',
  ])
  expect(mock.got()).toHaveLength(1)

  const [header, , signature] = offline.split('.')
  const forged = [header, root.split('.')[1], signature].join('.')
  const [inspected, tools, refused, laundered] = await Promise.all([
    cli(['token', 'inspect', launched]),
    cli(['tools', '--token', launched]),
    cli(['token', 'inspect', forged]),
    cli(['token', 'delegate', forged]),
  ])
  expect(inspected.stdout).toMatch(/valid +yes.*instruction +Only look.*\n {2}a, ends in/s)
  expect(tools.stdout).toMatch(/mock\/read +read +\d+\n\n1 of 3 tools: about \d+ context tokens, against \d+/)
  expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining('signature matches none') })
  expect(laundered).toMatchObject({ code: 2, stdout: '' })
})
