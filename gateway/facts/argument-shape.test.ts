import fc from 'fast-check'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { examine, findTwinKeys } from './argument-shape.ts'

const check = (value, schema) => examine({ value, json: JSON.stringify(value) }, schema)
const faultIn = (args, schema) => check(args, schema).fault
const taking = (a, more) => ({ type: 'object', properties: { a }, ...more })
const [STRING, NUMBER] = [{ type: 'string' }, { type: 'number' }]

test.each([
  [STRING, 'x', ['x'], '/a is of type array, but the tool takes string'],
  [{ type: 'integer' }, 2, 2.5, '/a is of type number, but the tool takes integer'],
  [{ type: ['string', 'null'] }, null, 1, 'takes string or null'],
  [{ anyOf: [STRING, { type: 'null' }] }, null, 1, 'takes string or null'],
  [{ ...STRING, nullable: true }, null, false, 'of type boolean'],
  [{ enum: [1, 2] }, 3.5, '1', 'takes number'],
  [{ const: 'x' }, 'y', 1, 'takes string'],
  [{ $ref: '#/$defs/a%20b~1c' }, 1, 'x', 'takes number'],
  [{ allOf: [{}, { $ref: '#/$defs/a b~1c' }] }, 1, 'x', 'takes number'],
  [{ items: STRING }, ['x'], ['x', 1], '/a/1 is of type number'],
  [{ prefixItems: [STRING], items: NUMBER }, ['x', 1, 2], ['x', 1, 'y'], '/a/2 is'],
  [{ items: [STRING], additionalItems: NUMBER }, ['x', 1], ['x', 'y'], '/a/1 is'],
  [{ additionalProperties: STRING }, { http_proxy: '', HTTP_PROXY: '' }, { 'x/y': 1 }, '/a/x~1y is'],
  [{ oneOf: [{ type: 'null' }, taking(STRING), taking(NUMBER)] }, { a: 1 }, { a: true }, '/a/a is of type boolean'],
  [{ $ref: '#' }, { a: { a: {} } }, { a: { a: 1 } }, '/a/a/a is'],
  [taking(STRING), { b: 1 }, { A: 'x' }, '/a/A differs from "a" only in letter case'],
  [true, [{ key: 1 }, { KEY: 1 }], [{ key: 1, '\u212aey': 2 }], 'differs from "key"'],
])('%j takes %j and not %j', (schema, good, bad, fault) => {
  const whole = taking(schema, { $defs: { 'a b/c': NUMBER } })
  expect(faultIn({ a: good }, whole)).toBeUndefined()
  expect(faultIn({ a: bad }, whole)).toContain(fault)
})

test('what the upstream can enforce by itself, or the check does not know, passes', () => {
  const schema = taking(
    { type: 'text', $ref: 'https://schemas.example/a' },
    { required: ['b'], additionalProperties: false },
  )
  expect(faultIn({ a: 1, c: 1 }, schema)).toBeUndefined()
  expect(faultIn({ a: 1, A: 2 }, { properties: { a: NUMBER, A: NUMBER } })).toBeUndefined()
  expect(faultIn({ a: 1 }, { allOf: [{ $ref: '#' }] })).toBeUndefined()
})

test('two spellings of one argument are refused with no schema, and under a map', () => {
  for (const schema of [undefined, { additionalProperties: NUMBER }])
    expect(faultIn({ b: 1, B: 2 }, schema)).toContain('letter case')
})

test('null passes for what may be left out, and the arguments are also given without it', () => {
  const row = { type: 'object', properties: { id: NUMBER, note: STRING }, required: ['id'] }
  const properties = { rows: { items: row }, cursor: STRING, page: { ...NUMBER, default: null }, b: { type: 'null' } }
  const schema = { type: 'object', properties, required: ['page'] }
  const json = '{"rows":[{"id":1},{"id":9007199254740993,"note":null}],"cursor":null,"page":null,"b":null}'
  expect(examine({ value: JSON.parse(json), json }, schema)).toEqual({
    withoutNulls: '{"rows":[{"id":1},{"id":9007199254740993}],"b":null}',
  })
  expect(faultIn({ rows: [{ id: null }] }, schema)).toContain('/rows/0/id is of type null')
  expect(check({ cursor: 'x' }, schema)).toEqual({})
})

test('the keys of a map are data, at any depth', async () => {
  const env = { no_proxy: 'a', NO_PROXY: 'a' }
  for (const map of [
    { additionalProperties: true },
    { type: 'object' },
    { type: ['object', 'null'] },
    { propertyNames: STRING },
  ])
    expect(faultIn({ a: { ...env, jobs: [{ env }] } }, taking(map))).toBeUndefined()
  expect(faultIn({ a: { A: 'x' } }, taking(taking(STRING, { additionalProperties: true })))).toContain('letter case')
  const nested = { value: { env }, json: '' }
  expect([await findTwinKeys(nested, false), await findTwinKeys(nested, true)]).toEqual([
    undefined,
    expect.stringContaining('/env/'),
  ])
})

test('it agrees with zod on the types that zod states, and never throws on any schema', () => {
  const item = z.object({ id: z.int().optional(), tags: z.array(z.string()).optional() })
  const model = z.object({ a: z.union([z.string(), z.array(item), item]).nullable() })
  const schema = z.toJSONSchema(model, { io: 'input', reused: 'ref' })
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('x', 1, 1.5, null, true),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('id', 'tags'), tie('value')),
    ),
  }))
  const keywords = fc.constantFrom('type', 'properties', 'items', 'prefixItems', 'anyOf', 'allOf', '$ref', 'enum', 'a')
  const anySchema = fc.anything({
    key: keywords,
    values: [fc.constantFrom('#', '#/a', '#/%', 'string', 'array', null, 1)],
    maxDepth: 4,
  })
  const property = fc.property(value, anySchema, (a, odd) => {
    const { fault, withoutNulls } = check({ a }, schema)
    expect(fault === undefined).toBe(model.safeParse(withoutNulls ? JSON.parse(withoutNulls) : { a }).success)
    expect(['string', 'undefined']).toContain(typeof faultIn({ a }, odd))
  })
  fc.assert(property, { seed: 7, numRuns: 1000 })
})

test('a long array is checked to its end, and a schema that branches without end is refused', () => {
  const rows = taking({ items: { anyOf: [{ type: 'null' }, taking(NUMBER)] } })
  expect(faultIn({ a: [...Array(300_000).fill({ a: 1 }), { a: 'x' }] }, rows)).toContain('/a/300000/a is')
  const branching = { allOf: Array.from({ length: 40 }, () => ({ anyOf: [{}, {}] })) }
  expect(faultIn({}, branching)).toContain('too intricate')
})

test('a verdict does not depend on the calls that were checked before it', () => {
  const schema = { type: 'object', properties: { n: { type: 'number' }, next: { $ref: '#' } } }
  const nested = (depth, n) => (depth === 0 ? { n } : { next: nested(depth - 1, n) })
  for (const depth of [0, 3, 120, 2, 120, 0]) {
    expect(faultIn(nested(depth, 1), schema)).toBeUndefined()
    expect(faultIn(nested(depth, '1'), schema)).toContain(`${'/next'.repeat(depth)}/n is of type string`)
  }
})
