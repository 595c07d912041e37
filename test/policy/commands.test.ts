import { generateKeyPairSync } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { parse } from 'yaml'
import { folder, opa, open, policyCommand, rego, write } from './support.ts'

describe('policy init', () => {
  test.each([
    '# mine\r\nissuers: []   # kept\r\nupstreams: {}',
    '{\n  "issuers": [],\n  "upstreams": {}\n}\n',
    '# mine\nissuers: []\nupstreams: {}\n...\n',
  ])('adds the policy to %j', async (text) => {
    const dir = folder({ 'remit.yaml': text })
    const config = join(dir, 'remit.yaml')
    await policyCommand('init', join(dir, 'policies'), '-c', config)
    const after = readFileSync(config, 'utf8')
    expect(parse(after)).toEqual({ issuers: [], upstreams: {}, policy: { dir: 'policies' } })
    expect(after.includes('# mine')).toBe(text.includes('# mine'))
    await expect(policyCommand('init', join(dir, 'policies'), '-c', config)).rejects.toThrow(
      'already holds policy.rego',
    )
  })
})

test('a mistake under policy: is named, and no other folder is tested in its place', async () => {
  const config = join(folder({ 'remit.yaml': 'policy: { dirr: rules }\n' }), 'remit.yaml')
  await expect(policyCommand('test', '-c', config)).rejects.toThrow(/under policy: dirr: unknown key; did you mean dir/)
})

test.each([['init'], ['test'], ['eval', '--log', 'log.jsonl']])(
  'policy %s reads the file in REMIT_CONFIG, and does not quote a line that may hold a credential',
  async (...args) => {
    const dir = folder({ 'other.yaml': 'upstreams:\n  a: { headers: { Key: "s3cret-value" } url: x\n' })
    vi.stubEnv('REMIT_CONFIG', join(dir, 'other.yaml'))
    onTestFinished(() => vi.unstubAllEnvs())
    const { message } = await policyCommand(...args, ...(args[0] === 'init' ? [dir] : [])).catch((error) => error)
    expect(message).toContain('other.yaml:2:')
    expect(message).not.toContain('s3cret')
  },
)

describe.skipIf(!opa)('policy test and build', () => {
  test('the first policy passes its tests, and builds the same signed bundle that a gateway accepts', async () => {
    const { privateKey, publicKey } = generateKeyPairSync('ed25519')
    const dir = folder({
      'remit.yaml': 'upstreams: { a: { url: "${NOT_SET}" } }\n',
      key: JSON.stringify(privateKey.export({ format: 'jwk' })),
      'key.pub': publicKey.export({ type: 'spki', format: 'pem' }),
    })
    const flags = ['-c', join(dir, 'remit.yaml')]
    await policyCommand('init', join(dir, 'rules'), ...flags)
    expect(await policyCommand('test', ...flags, '--opa', opa)).toEqual({
      code: 0,
      output: '2 passed with opa and in WASM, 0 failed, 0 skipped\n',
    })

    const [path, again] = [join(dir, 'a.tar.gz'), join(dir, 'b.tar.gz')]
    const build = (output) =>
      policyCommand('build', ...flags, '--opa', opa, '--signing-key', join(dir, 'key'), '-o', output, '--json')
    const { revision } = JSON.parse((await build(path)).output)
    await build(again)
    expect(readFileSync(again).equals(readFileSync(path))).toBe(true)
    const { source, denials } = await open({ kind: 'file', path, publicKeyFile: join(dir, 'key.pub') })
    expect(source.status()).toEqual({ revision })
    expect(denials({ tool: { access: 'write' }, arguments: { branch: 'main' } })).toEqual(['Push to a branch instead.'])
  })

  test('a test that passes only with opa fails, even under a repeated name or as one case', async () => {
    const dir = folder({
      'policy.rego': rego('format(verb) := sprintf(verb, [1])'),
      'policy_test.rego': `package remit.policy
        test_same if format("%v") == "1"
        test_same if format("%#v") == "1"
        test_cases[verb] if { some verb in ["%d", "%#v"]; format(verb) == "1" }
        test_wrong if { print("why"); false }
        test_mock if time.now_ns() == 5 with time.now_ns as 5
        todo_test_later if false`,
    })
    const { code, output } = await policyCommand('test', dir, '--opa', opa, '--json')
    const results = JSON.parse(output).tests.map((it) => [it.line, it.opa, it.wasm, it.detail])
    expect(code).toBe(1)
    expect(results.sort()).toEqual([
      [2, 'pass', 'pass', undefined],
      [3, 'pass', 'fail', expect.stringContaining('%#v')],
      [4, 'pass', 'fail', expect.stringContaining('%#v')],
      [5, 'fail', 'skip', 'why'],
      [6, 'pass', 'pass', undefined],
      [7, 'skip', 'skip', undefined],
    ])
  })
})

test.skipIf(!opa)('policy eval --log lists what would change, and where masking leaves doubt', async () => {
  const allowed = { outcome: 'allow', reasons: [] }
  const denied = (rule, source) => ({ outcome: 'deny', reasons: [{ rule, message: 'No.', source }] })
  const call = (decision_id, args, result, extra = {}) => {
    const tool = { server: 's', name: 't', access: 'write' }
    const input = { kind: 'tool', agent: { id: 'main', depth: 0 }, tool, arguments: args }
    return JSON.stringify({ decision_id, input, result, ...extra })
  }
  const chain = [{ agent: 'main' }, { agent: 'x', type: 'banned' }]
  const lines = [
    call('newly-denied', { branch: 'main' }, allowed),
    call('newly-allowed', { branch: 'dev' }, denied('old', 'policy')),
    call('stock', { branch: 'dev' }, denied('access-exceeded', 'chain[0].grant')),
    call('masked-and-read', { branch: '[masked:secret]' }, allowed, { masked: ['/input/arguments/branch'] }),
    call('masked-not-read', { body: '[masked:secret]' }, allowed, { masked: ['/input/arguments/body'] }),
    call('digest', undefined, allowed, { erased: ['/input/arguments'] }),
    call('first-call', {}, allowed),
    JSON.stringify({
      delegation_of: 'first-call',
      delegation: { via: 'first-call', agent: 'x', type: 'banned', number: 1, chain },
    }),
    '{"outcome_of":"first-call"}',
    '{"decision_id":"cut sh',
  ]
  const dir = folder()
  write(dir, {
    'log.jsonl': `\ufeff${lines.join('\r\n')}`,
    'p/policy.rego': rego(
      'deny contains "a" if input.arguments.branch == "main"\ndeny contains "b" if input.launch.type == "banned"',
    ),
  })
  const { output } = await policyCommand(
    'eval',
    '--log',
    join(dir, 'log.jsonl'),
    '--policy',
    join(dir, 'p'),
    '--opa',
    opa,
    '--json',
  )
  const report = JSON.parse(output)
  expect(report).toMatchObject({ replayed: 8, changed: 3, uncertain: 2, unreadable: 1 })
  expect(report.decisions.map((it) => [it.decision_id, it.would_be, ...it.uncertain])).toEqual([
    ['newly-denied', 'deny'],
    ['newly-allowed', 'allow'],
    ['masked-and-read', 'allow', '/input/arguments/branch is masked in the log'],
    ['digest', 'allow', '/input/arguments is masked in the log'],
    ['first-call', 'deny'],
  ])
})

test.skipIf(!opa)('policy eval --log replays the configured bundle', async () => {
  const input = { kind: 'tool', agent: { id: 'main', depth: 0 }, tool: { server: 's', name: 't', access: 'read' } }
  const dir = folder({
    'remit.yaml': 'policy: { bundle: bundle.tar.gz }\n',
    'p/policy.rego': rego('deny contains "No." if input.tool.name == "t"'),
    'log.jsonl': JSON.stringify({ decision_id: 'a', input, result: { outcome: 'allow', reasons: [] } }),
  })
  await policyCommand('build', join(dir, 'p'), '--opa', opa, '-o', join(dir, 'bundle.tar.gz'))
  const { output } = await policyCommand('eval', '--log', join(dir, 'log.jsonl'), '-c', join(dir, 'remit.yaml'))
  expect(output).toContain('would change 1 of 1')
})
