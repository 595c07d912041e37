import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { BoundedEngine } from '../../gateway/policy/operator/bounded-engine.ts'
import { hostBuiltins } from '../../gateway/policy/operator/builtins/index.ts'
import { unpack } from '../../gateway/policy/operator/bundle/archive.ts'
import { contentsOf } from '../../gateway/policy/operator/bundle/contents.ts'
import { CALLS } from './builtin-cases.ts'
import { bounds, folder, opa, runOpa } from './support.ts'

const SUPPLIED = Object.keys(hostBuiltins(() => 0n))
// differential.test.ts makes up the operands of these.
const ONLY_RANDOM = /^(uri|units|yaml|io|json)\./
const variables = (count) => Array.from({ length: count }, (_, i) => `a[${i}]`).join(', ')

async function compiled(dir, ...entrypoints) {
  runOpa(dir, 'build', '-t', 'wasm', ...entrypoints.flatMap((it) => ['-e', it]), 'p.rego')
  return BoundedEngine.load(contentsOf(await unpack(readFileSync(join(dir, 'bundle.tar.gz')))), bounds)
}

describe.skipIf(!opa)('host built-ins', () => {
  test('each gives what `opa eval` gives, on good and bad operands', async () => {
    const names = [...new Set(CALLS.map(([name]) => name))]
    expect([...names, 'time.now_ns'].sort()).toEqual(SUPPLIED.filter((name) => !ONLY_RANDOM.test(name)).sort())
    // Operands pass through a function, so that the type checker lets bad ones by.
    // Results are compared as Rego text, which keeps every digit and tells a set from an array.
    const groups = names.map((name) => CALLS.filter((call) => call[0] === name))
    const rules = groups.map((calls, i) => {
      const operands = calls.map(([, ...rest]) => `[${rest.join(', ')}]`).join(',\n')
      const result = `sprintf("%v", [[r | r := ${names[i]}(${variables(calls[0].length - 1)})]])`
      return `r${i} := [text | some a in object.get(input, "none", [${operands}]); text := ${result}]`
    })
    const dir = folder({ 'p.rego': `package p\n${rules.join('\n')}\n`, 'input.json': '{}' })
    const expected = JSON.parse(runOpa(dir, 'eval', '-d', 'p.rego', '-i', 'input.json', '-f', 'raw', 'data.p'))
    const [actual] = (await compiled(dir, 'p')).evaluate('p', ['{}'])
    const differences = groups.flatMap((calls, i) => {
      expect(expected[`r${i}`]).toHaveLength(calls.length)
      return calls.flatMap((call, at) => {
        const [want, got] = [expected[`r${i}`][at], actual[`r${i}`][at]]
        return want === got ? [] : [`${call.join('  ')}: opa ${want}, WASM ${got}`]
      })
    })
    expect(differences).toEqual([])
  })

  test.each([
    ['sprintf("%#v", [1])', 'sprintf: the directive %#v is not supported'],
    ['hex.decode("ff")', 'not UTF-8'],
    ['net.cidr_expand("::/0")', 'addresses'],
    ['time.format([0, "Asia/Tokyo", "MST"])', 'abbreviation'],
  ])('%s cannot be matched, so it throws, and is never a different answer', async (call, message) => {
    const engine = await compiled(folder({ 'p.rego': `package p\nr := ${call}\n` }), 'p')
    expect(() => engine.evaluate('p', ['{}'])).toThrow(message)
  })

  test('the capabilities file and the manual list what the engine can run', async () => {
    const all = JSON.parse(runOpa(folder(), 'capabilities', '--current'))
    const callable = all.builtins.filter(
      (it) => !it.infix && !it.relation && !it.deprecated && !/^(internal|print|rego\.metadata)/.test(it.name),
    )
    const rules = callable.map(
      ({ name, decl }, i) => `r${i} := ${name}(${variables(decl.args?.length ?? 0).replaceAll('a[', 'input[')})`,
    )
    const { missingBuiltins } = await compiled(folder({ 'p.rego': `package p\n${rules.join('\n')}\n` }), 'p')
    const builtins = all.builtins.filter(({ name, deprecated }) => !deprecated && !missingBuiltins.includes(name))
    const shipped = JSON.parse(readFileSync(new URL('../../policies-rego/capabilities.json', import.meta.url), 'utf8'))
    expect(shipped.builtins.map(({ name }) => name)).toEqual(builtins.map(({ name }) => name))
    const manual = readFileSync(new URL('../../docs/policies.md', import.meta.url), 'utf8')
    expect(SUPPLIED.filter((name) => !manual.includes(`\`${name}\``))).toEqual([])
  })
})
