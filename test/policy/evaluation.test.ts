import { describe, expect, test } from 'vitest'
import { folder, opa, open, openFolder, rego } from './support.ts'

describe.skipIf(!opa)('a policy', () => {
  test('gives reasons from objects, strings and data, sees exact numbers and the time of its input', async () => {
    const { verdict, source } = await openFolder({
      'Policy.REGO': `\ufeff${rego(`
        allow := "yes" if input.user == "odd"
        deny contains {"rule": "listed", "message": sprintf("%v %q %v", [input.arguments, "a", null])} if input.user in data.lists.users
        deny contains "exact" if input.arguments.id == 9007199254740993
        ask contains "Ask." if input.user == "asker"
        warn contains time.format(time.now_ns()) if input.user == "asker"
        hidden if input.tool.name == "secret"`)}`.replaceAll('\n', '\r\n'),
      'lists/any-name.yaml': 'users: [eve]',
      'policy_test.rego': 'not rego at all',
    })
    expect(verdict({ user: 'ann' })).toEqual({ deny: [], ask: [], warn: [] })
    expect(verdict({ user: 'odd' }).deny).toMatchObject([{ rule: 'policy-not-allowed' }])
    expect(verdict({ user: 'eve', arguments: { a: '— 😀' } }).deny).toEqual([
      { rule: 'listed', message: '{"a": "— 😀"} "a" null', source: 'policy' },
    ])
    expect(verdict({ user: 'asker', now: 1_780_000_000 })).toMatchObject({
      ask: [{ rule: 'policy', message: 'Ask.' }],
      warn: [{ message: '2026-05-28T20:26:40Z' }],
    })
    const policy = source.current()
    expect(policy.evaluate('{"arguments":{"id":9007199254740993}}').deny).toHaveLength(1)
    expect(policy.evaluate('{"arguments":{"id":9007199254740992}}').deny).toHaveLength(0)
    const names = Array.from({ length: 600 }, (_, i) => (i % 7 ? 'plain' : 'secret'))
    expect(policy.hidden(names.map((name) => JSON.stringify({ tool: { name } })))).toEqual(
      names.map((it) => it === 'secret'),
    )
  })

  test.each([
    [rego('deny contains "x" if input.tool.nmae == "a"'), /policy\.rego:5: undefined ref: input\.tool\.nmae.*name/],
    [rego('deny contains "x" if uuid.parse(input.user)'), /policy\.rego:5: the built-in uuid\.parse is not/],
    [
      rego('deny contains "x" if input.tool == "a"'),
      /policy\.rego:5: match error: the left is object<.*name.*>, and the right is string/,
    ],
    [
      rego('deny contains "x" if startswith(input.tool, "a")'),
      /has \(object<.*>, string\), and wants \(string, string\)/,
    ],
    [rego('deny[message] { message := "x" }'), /Rego v0. Convert it with: opa fmt --write --v0-v1/],
    [
      rego('deny contains "x" if input.resource.uri in {"file:///caf%C3%A9", "file:///privé"}'),
      /file:\/\/\/privé without/,
    ],
    [rego('deny contains "x" if {'), /policy\.rego:\d+: unexpected eof/],
    ['package remit.policy\n', /No rule is in `package remit.policy`/],
    ['package remit.policy\ndeny contains "x" if input.user == "a"', /default allow := true/],
  ])('is refused at start: %#', async (text, message) => {
    await expect(openFolder({ 'policy.rego': text })).rejects.toMatchObject({
      code: 'invalid-policy',
      message: expect.stringMatching(message),
    })
  })

  test('says how to install a missing opa', async () => {
    const path = folder({ 'policy.rego': rego('') })
    await expect(open({ kind: 'dir', path, opa: `${path}/absent` })).rejects.toThrow('brew install opa')
  })

  const FAULTY = rego(`
    clash := 1 if input.user == "clash"
    clash := 2 if input.user == "clash"
    deny contains "clash" if clash
    deny contains sprintf("%#v", [1]) if input.user == "format"
    deny contains "loop" if { input.user == "loop"; r := numbers.range(1, 2000); some a in r; some b in r; some c in r; a == b; b == c; c == 0 }
    deny contains "memory" if { input.user == "memory"; count(numbers.range(1, 100000000)) == 0 }
    deny contains "world" if regex.match("^world$", input.arguments.text)
    deny contains "glob" if glob.match("wor*", [], input.arguments.text)`)

  function expectCorrect(denials) {
    expect(denials({ arguments: { text: 'no-world' } })).toEqual([])
    expect(denials({ arguments: { text: 'world' } })).toEqual(['glob', 'world'])
    expect(denials({ arguments: { text: 'wor\ud800' } })).toEqual(['glob'])
  }

  test('is still right after 2,000 failures, and after passing its memory bound', async () => {
    const { denials } = await openFolder({ 'policy.rego': FAULTY }, { maxMemoryBytes: 16 << 20 })
    for (let i = 0; i < 1000; i++) {
      expect(() => denials({ user: 'clash' })).toThrow('conflict')
      expect(() => denials({ user: 'format' })).toThrow('%#v')
    }
    expectCorrect(denials)
    expect(() => denials({ user: 'memory' })).toThrow('policy.max_memory_mb (16)')
    expectCorrect(denials)
  })

  test('keeps nothing between calls: 10,000 of 128 KB and one of 2 MB pass through 16 MB', async () => {
    const { denials } = await openFolder({ 'policy.rego': FAULTY }, { maxMemoryBytes: 16 << 20, timeoutMs: 10_000 })
    const blob = 'x'.repeat(128 << 10)
    for (let i = 0; i < 10_000; i++) expect(denials({ arguments: { blob } })).toEqual([])
    expect(denials({ arguments: { blob: 'x'.repeat(2 << 20) } })).toEqual([])
    expectCorrect(denials)
  }, 180_000)

  test('that loops is stopped, and the next call is right', async () => {
    const { denials } = await openFolder({ 'policy.rego': FAULTY }, { timeoutMs: 500 })
    expect(() => denials({ user: 'loop' })).toThrow('policy.timeout (500 ms)')
    expectCorrect(denials)
  })
})
