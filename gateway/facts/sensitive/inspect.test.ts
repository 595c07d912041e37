import fc from 'fast-check'
import { expect, it } from 'vitest'
import { inspect } from './index.ts'

const MASK = '[masked:secret]'
const email = 'ada@corp.io'
const real = ['q7ZtK2mW', 'x9RbV4nL'].join('')
const card = Number(['45391827', '36455096'].join(''))

it('returns a clean value itself', () => {
  const value = { repo: 'cli', n: [1, null, true], page_token: real, max_tokens: 9, progressToken: real }
  expect(inspect(value)).toEqual({ findings: [], masked: value, maskedPointers: [] })
  expect(inspect(value).masked).toBe(value)
})

it('reads through UTF-16, and keeps apart values that a NUL separates', () => {
  const wide = (text) => Buffer.from(text, 'utf16le').toString()
  expect(inspect(wide(`password=${real}\nport=1`)).masked).toBe(`${wide('password=')}${MASK}${wide('\nport=1')}`)
  expect(inspect(`HOME=/root\0${email}\0TERM=xterm`).masked).toBe('HOME=/root\0[masked:email]\0TERM=xterm')
})

it('reports each class once a place, and leaves the original alone', () => {
  const value = { 'a/b': [`${email} ${email} ${card}`], n: card }
  const copy = structuredClone(value)
  expect(inspect(value)).toEqual({
    findings: [
      { class: 'email', pointer: '/a~1b/0' },
      { class: 'card', pointer: '/a~1b/0' },
      { class: 'card', pointer: '/n' },
    ],
    masked: { 'a/b': ['[masked:email] [masked:email] [masked:card]'], n: '[masked:card]' },
    maskedPointers: ['/a~1b/0', '/n'],
  })
  expect(value).toEqual(copy)
})

it('masks keys, keeping every member and keeping them out of pointers', () => {
  const result = inspect({ [email]: { n: card }, 'bob@corp.io': 2, '[masked:email]': 3 })
  expect(Object.values(result.masked)).toEqual([{ n: '[masked:card]' }, 2, 3])
  expect(result.findings).toContainEqual({ class: 'card', pointer: '/[masked:email]#2/n' })
  expect(JSON.stringify(result)).not.toContain('corp.io')
})

it('keeps __proto__ as data', () => {
  const { masked } = inspect(JSON.parse(`{"__proto__":{"to":"${email}"}}`))
  expect(JSON.stringify(masked)).toBe('{"__proto__":{"to":"[masked:email]"}}')
})

it.each([
  'password',
  'PASSWD',
  'clientSecret',
  'api_key',
  'X-Api-Key',
  'token',
  'Authorization',
  'privateKey',
  'Cookie',
])('always masks %s, but finds only a real value', (key) => {
  for (const value of ['${TOKEN}', 'changeme', 12, { kind: 'none' }]) {
    expect(inspect({ [key]: value })).toEqual({ findings: [], masked: { [key]: MASK }, maskedPointers: [`/${key}`] })
  }
  for (const value of [real, [real], `Bearer ${real}`]) {
    expect(inspect({ [key]: value }).findings).toEqual([{ class: 'secret', pointer: `/${key}` }])
  }
})

it('reads what a key or a sibling says of a value', () => {
  const value = [
    { name: 'DB_PASSWORD', value: real },
    { kty: 'OKP', d: real },
    { ssn: 536284917, phone: '4158672931' },
  ]
  expect(inspect(value).masked).toEqual([
    { name: 'DB_PASSWORD', value: MASK },
    { kty: 'OKP', d: MASK },
    { ssn: '[masked:ssn]', phone: '[masked:phone]' },
  ])
})

it('masks only literals and JWTs with tokensOnly', () => {
  const { masked } = inspect({ password: 'a', card, email, [real]: real }, { tokensOnly: true, literals: [real] })
  expect(masked).toEqual({ password: 'a', card, email, [MASK]: MASK })
})

it('bounds both lists without losing a class or a place', () => {
  const { findings, maskedPointers } = inspect({ to: Array(500).fill(email), n: card, token: real })
  expect(findings.length).toBeLessThanOrEqual(100)
  expect(new Set(findings.map((finding) => finding.class))).toEqual(new Set(['email', 'card', 'secret']))
  expect(maskedPointers).toEqual(['/to', '/n', '/token'])
})

it('points to the parent of a huge key', () => {
  expect(inspect({ a: { ['k'.repeat(5000)]: [email], b: email } }).maskedPointers).toEqual(['/a', '/a/b'])
})

it('hides a value wherever it stands in any JSON, and points to places that exist', () => {
  const { tree } = fc.letrec((tie) => ({
    tree: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(fc.constant(email), fc.jsonValue({ maxDepth: 0 })),
      fc.array(tie('tree')),
      fc.dictionary(fc.oneof(fc.constantFrom(email, 'token', '__proto__', '~/'), fc.string()), tie('tree')),
    ),
  }))
  fc.assert(
    fc.property(tree, (value) => {
      const result = inspect(value)
      expect(JSON.stringify(result)).not.toContain(email)
      expect(result.findings.some((found) => found.class === 'email')).toBe(JSON.stringify(value).includes(email))
      expect(result.maskedPointers.length > 0).toBe(!Object.is(result.masked, value))
      for (const pointer of [...result.maskedPointers, ...result.findings.map((found) => found.pointer)]) {
        const steps = pointer.split('/').slice(1)
        const at = steps.reduce((node, step) => node[step.replaceAll('~1', '/').replaceAll('~0', '~')], result.masked)
        expect(at).toBeDefined()
      }
    }),
    { seed: 1, numRuns: 300 },
  )
})
