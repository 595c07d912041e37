import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { writeSetup } from '../../test/support/gateway.ts'
import { generateKey } from '../token/keys.ts'
import { credentialsOf } from './credentials.ts'
import { loadConfig } from './load.ts'

const ISSUERS = 'issuers:\n  - { issuer: a, jwks_file: jwks.json }\n'
const BASE = `${ISSUERS}upstreams:\n  github:\n    url: https://mcp.example/mcp\n`

function load(content, env = {}, files = {}) {
  const { dir, configFile } = writeSetup()
  for (const [name, text] of Object.entries({ 'remit.yaml': content, ...files })) writeFileSync(join(dir, name), text)
  try {
    return JSON.parse(JSON.stringify(loadConfig(configFile, env)).replaceAll(dir, '.'))
  } catch (error) {
    expect(error.code).toBe('invalid-config')
    return error.message.replaceAll(`${dir}/`, '')
  }
}

test('issuers and upstreams are enough, and paths are relative to the file', () => {
  expect(load(BASE)).toMatchObject({
    listen: { host: '127.0.0.1', port: 8787 },
    audience: 'remit',
    issuers: [{ jwks_file: './jwks.json' }],
    state_dir: './.remit',
    mode: 'enforce',
    subagents: { max_per_run: 1000, max_depth: 3, unstated_writes: 'ask' },
  })
})

test.each([
  [`${BASE}subagent: {}\n`, 'remit.yaml:6:1: subagent: unknown key; did you mean subagents?'],
  [`${BASE}    Headers: {}\n`, 'remit.yaml:6:5: upstreams.github.Headers: unknown key; did you mean headers?'],
  [
    `${BASE}subagents:\n  maxLaunches: 5\n`,
    'remit.yaml:7:3: subagents.maxLaunches: unknown key; did you mean max_launches?',
  ],
  [`${BASE}subagents:\n  max_age: soon\n`, 'remit.yaml:7:3: subagents.max_age: expected a duration'],
  [`${BASE}subagents:\n  max_launches:\n`, 'remit.yaml:7:3: subagents.max_launches: expected a number'],
  [`${BASE}mode: Observe\n`, 'remit.yaml:6:1: mode: expected enforce or observe; did you mean observe?'],
  [`${BASE}observe: [revoked]\n`, 'remit.yaml:6:11: observe[0]: this rule is always enforced; remove it'],
  [
    `${BASE}agents:\n  x:\n    grant: { deny_tools: [push] }\n`,
    'remit.yaml:8:27: agents.x.grant.deny_tools[0]: expected server/name',
  ],
  [
    `${BASE}agents:\n  x:\n    grant: { delegate: { max_dept: 1 } }\n`,
    'agents.x.grant.delegate.max_dept: unknown key; did you mean max_depth?',
  ],
  [`${BASE}agents:\n  *: {}\n`, 'remit.yaml:7:6: a value that starts with * must be quoted'],
  [`${BASE}    command: x\n`, 'remit.yaml:4:3: upstreams.github: give either url'],
  [
    `${BASE}    headers: { A: "\${NOPE}" }\n`,
    'remit.yaml:6:16: upstreams.github.headers.A: the environment variable NOPE is not set; set it',
  ],
  [`${BASE}    headers: { A: \${X} }\n`, 'a value with a variable must be quoted'],
  [`${BASE}listen: 1\nlisten: 2\n`, 'remit.yaml:7:1: this key is given twice'],
  [`${BASE}\tlisten: 1\n`, 'remit.yaml:6:'],
  [
    `${BASE}store: { url: "redis://valkey" }\n`,
    'remit.yaml:6:10: store.url: gateways that share a store must share keys too',
  ],
  [`${ISSUERS}upstreams: { a: { command: npx -y x } }\n`, 'upstreams.a.command: expected a program alone'],
  [BASE.replace('jwks.json', 'nope.json'), 'remit.yaml:2:18: issuers[0].jwks_file: cannot read nope.json'],
  [BASE.replace('jwks.json', 'orchestrator.jwk'), 'is a private key; publish only its public half'],
  ['', 'remit.yaml:1:1: issuers: missing; add it, as a list'],
  [Buffer.from(`# caf\xe9\n${BASE}`, 'latin1'), 'save it as UTF-8'],
])('names the file, line, key and fix: %#', (text, message) => {
  expect(load(text)).toContain(message)
})

test('reports every problem at once, and never quotes a value', () => {
  const message = load(`${BASE}    headers: { Authorization: "Bearer s3cret\\n" }\nlisten: nowhere\n`)
  expect(message.split('\n')).toHaveLength(2)
  expect(message).not.toContain('s3cret')
})

test.each([
  ['a BOM and CRLF', `\ufeff${BASE.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${BASE}`, 'utf16le')],
  ['comments and a document marker', `---\n# note\n${BASE}subagents: # nothing yet\n`],
])('a file with %s reads like a clean one', (_, text) => {
  expect(load(text)).toEqual(load(BASE))
})

test('a key that is given in place of its path is never quoted', () => {
  expect(load(`${BASE}signing_keys: ["\${file:orchestrator.jwk}"]\n`)).toBe(
    "remit.yaml:6:16: signing_keys[0]: expected a file's path, not its contents",
  )
})

test('variables and files expand once, in values of any type', () => {
  const text = `${BASE}    headers: { A: "Bearer \${file:token}", B: "\${B} $\${C}" }\nsubagents:\n  max_launches: \${N}\n`
  expect(load(text, { B: '${N}', N: '5' }, { token: 'abc\r\n' })).toMatchObject({
    upstreams: { github: { headers: { a: 'Bearer abc', b: '${N} ${C}' } } },
    subagents: { max_launches: 5 },
  })
})

test('a process gets its arguments and environment as they were typed', () => {
  const { upstreams } = load(
    `${ISSUERS}upstreams:\n  a: { command: ./server, args: [--v, 1.10, 007], env: { DEBUG: True } }\n`,
  )
  expect(upstreams.a).toMatchObject({ command: './server', args: ['--v', '1.10', '007'], env: { DEBUG: 'True' } })
})

test('credentials are told from ordinary values', () => {
  const upstreams = {
    a: {
      url: 'https://a.example/?api_key=in-the-query',
      headers: { authorization: 'Bearer in-a-header', 'x-toolsets': 'issues,repos' },
    },
    b: {
      args: ['--token', 'after-a-flag', '/data/folder', 'postgres://u:in-a-url-too@db'],
      env: { MODE: 'production', X: 'a1b2c3d4e5f6g7h8' },
    },
  }
  expect(credentialsOf({ upstreams, store: {} }).sort()).toEqual([
    'a1b2c3d4e5f6g7h8',
    'after-a-flag',
    'in-a-header',
    'in-a-url-too',
    'in-the-query',
  ])
})

test("a bundle's header and a Slack webhook's address are credentials", () => {
  const slack = 'https://hooks.example/services/T1/B2/abcdef'
  const config = load(
    `${BASE}policy: { bundle: "https://bundles.example/b.tar.gz", headers: { Authorization: Bearer of-the-bundle } }
approvals: { webhook: { url: "${slack}", format: slack } }\n`,
  )
  expect(credentialsOf(config)).toEqual(['of-the-bundle', slack])
})

test('numbers and flags may come from variables, and a header keeps its digits', () => {
  const text = `${BASE}    read_headers: { X-Key: 007 }
store: { url: "valkey://valkey", cluster: "\${ON}", min_replicas: "\${ONE}" }
signing_keys: [gateway.jwk]\n`
  expect(load(text, { ON: 'true', ONE: '1' }, { 'gateway.jwk': JSON.stringify(generateKey()) })).toMatchObject({
    upstreams: { github: { read_headers: { 'x-key': '007' } } },
    store: { cluster: true, min_replicas: 1 },
  })
})
