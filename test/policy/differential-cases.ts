// Operands for the differential test, as JSON text so that a number keeps its digits.
import { readFileSync } from 'node:fs'
import fc from 'fast-check'

const q = JSON.stringify
const { builtins } = JSON.parse(readFileSync(new URL('../../policies-rego/capabilities.json', import.meta.url), 'utf8'))
const oneOf = (text, separator = ' ') => fc.constantFrom(...text.split(separator))
const joined = (pieces, maxLength = 5) => fc.array(pieces, { maxLength }).map((it) => it.join(''))
const textOf = (...args) => joined(...args).map(q)
const listOf = (item, maxLength = 4) => fc.array(item, { maxLength }).map((it) => `[${it}]`)
const setOf = (item) => listOf(item).map((it) => `{"set":${it}}`)

const letters = fc.constantFrom(...'aabAB1 ./,-\n\t\r\0"\\<$(éÉßİıſΣǅ😀\u00a0\u0085\u2028\ufeff\u007f', 'ab')
const string = fc.oneof(textOf(letters), textOf(oneOf('a b é'), 3))
const number = fc.oneof(
  fc.integer({ min: -3, max: 8 }).map(String),
  fc.integer({ min: -99_999, max: 99_999 }).map((it) => String(it / 100)),
  oneOf('0.5 -0.5 2.5 0.1 0.2 0.3 1.15 100 1e2 1E3 2e-7 2.0 2.50 4294967296 -2147483649 9007199254740993'),
  oneOf('9223372036854775807 18446744073709551617 1e30 0.30000000000000000001 123456789.125'),
)
const key = oneOf('"a" "b" "c" "0" "a/b" "é" ""')
const objectOf = (value) =>
  fc
    .uniqueArray(fc.tuple(key, value), { maxLength: 3, selector: ([name]) => name })
    .map((it) => `{${it.map((entry) => entry.join(':'))}}`)
const scalar = fc.oneof(string, key, number, oneOf('null true false'))
const shallow = fc.oneof(scalar, listOf(scalar, 2), objectOf(scalar))
const json = fc.oneof(scalar, listOf(shallow), objectOf(shallow))
const anything = fc.oneof(json, setOf(shallow))

function ofType({ type, of, dynamic, static: fixed }) {
  if (type === 'any') return of ? fc.oneof(...of.map(ofType)) : anything
  const inner = (it) => (it && (it.type !== 'any' || it.of) && it.type !== 'set' ? ofType(it) : shallow)
  if (type === 'array') return fixed ? fc.tuple(...fixed.map(ofType)).map((it) => `[${it}]`) : listOf(inner(dynamic))
  if (type === 'set') return setOf(inner(of))
  if (type === 'object') return objectOf(inner(dynamic?.value))
  return { string, number, boolean: oneOf('true false'), null: fc.constant('null') }[type]
}

const small = fc.integer({ min: -2, max: 6 }).map(String)
const pattern = textOf(
  oneOf(
    'a b . * + ? ( ) (?<n> (?P<m> (?i) (?s) (?: [ ] [^a] [(?<] ^ $ \\b \\d \\w \\s \\pL \\C \\Q \\E \\z | {2} é É \0 \n',
  ),
)
const address = oneOf(
  '10.0.0.1 10.0.0.0/8 10.1.0.0/16 10.0.0.1/32 0.0.0.0/0 ::/0 ::1 ::1/128 ::ffff:10.0.0.1 ::ffff:a00:1 ::ffff:10.0.0.0/104 ' +
    '::ffff:0:0/95 ::10.0.0.1 010.0.0.1 10.0.0.0/08 10.0.0.0/33 fe80::1%eth0 fe80::/10 FE80::1 10.0.0 2001:db8::/32',
).map(q)
const base64 = textOf(oneOf('YQ YWI YWJj = == \n w6k Pz8/ Pz8_ Pj4+ Pj4- ! YR'), 4)
const jsonText = fc.oneof(
  json.map(q),
  textOf(oneOf('{ } [ ] "a" : , 1 0 . - e true nul \\ " \n \\ud800 \t 10.0.0.1 "a":1')),
)
const quantity = textOf(oneOf('1 0 5 . - + e E 3 k K Ki ki M m Mi MB b B iB G Gi " x'), 4)
const uri = fc
  .tuple(
    oneOf('https:// HTTP:// file:// // mongodb:// mailto: a:/  :'),
    joined(oneOf('a B.example @ : 80 [::1] [fe80::1%25en0] [1.2.3.4] é %41 %C3%A9 \\ u:p@'), 3),
    joined(fc.oneof(oneOf('/ / a .. %2F %2f %20 % é ? # & = ; * ( + [ |'), fc.constantFrom(' ', '\n'))),
  )
  .map((it) => q(it.join('')))
const yamlScalar = oneOf(
  'a yes No on y ~ null 1 -0 010 08 0x1F 0o7 0b11 1_000 1.0 .5 1e3 1e21 +1 1:30 2026-01-02 "1" \'a\' é .inf 18446744073709551615 99999999999999999999',
)
const yaml = fc
  .tuple(
    oneOf(
      '§|§: §|k: §\nk: §|- §\n- [§, {a: §}]|a: &x {p: §}\nb: {p: 0, <<: *x, q: §}|a: §\n---\nb: §|a: >\n  §\n  §\n|# §|a: !!str §\r\nb: !x §',
      '|',
    ),
    fc.infiniteStream(yamlScalar),
  )
  .map(([shape, scalars]) => q(shape.replaceAll('§', () => scalars.next().value)))
const path = fc.oneof(textOf(oneOf('/a /b /0 /1 /- /a~1b a / /01'), 2), listOf(fc.oneof(key, small), 2))
// OPA crashes on some changes to a whole document, and on a path through an item that is not a collection.
const place = oneOf('"/a" "/a/b" "/a/c" "/b/0" "/b/2" "/b/3" "/b/-" "/b/01" "/c" "/x/y" "a~1b" ["b",1] ["a","b"]')
const patch = listOf(
  fc
    .tuple(oneOf('add remove replace move copy test other'), place, place, scalar)
    .map(([op, to, from, value]) => `{"op":"${op}","path":${to},"from":${from},"value":${value}}`),
  2,
)
const jwtPart = fc
  .oneof(objectOf(scalar), json, oneOf('{"alg":"none"} {"enc":"x"}'))
  .map((it) => Buffer.from(it).toString('base64url'))
const globPattern = textOf(oneOf('a b * ** ? / . ( ) $ + \\* [ab] [!a] [a-c] {a,b} \n ab'), 4)

/** Where a random string would almost never get past the first check. */
const OPERANDS = [
  [/^glob.match/, globPattern, oneOf('null [] ["/"] ["ab"]'), textOf(oneOf('a a b / . ( ) $ + * \n'), 4)],
  [/^regex.(match|is_valid|split|find)/, pattern, string, small],
  [/^regex.replace/, string, pattern, textOf(oneOf('a $1 $n ${n} $'))],
  [/^net.cidr_(contains|intersects|is_valid)/, address, address],
  [/^base64(url)?.(decode|is_valid)/, base64],
  [/^json.(unmarshal|is_valid)/, jsonText],
  [/^json.patch/, fc.constant('{"a":{"b":1},"b":[1,2],"a/b":null}'), patch],
  [/^json.(filter|remove)/, objectOf(shallow), fc.oneof(listOf(path), setOf(path))],
  [/^object.get/, objectOf(shallow), fc.oneof(key, listOf(fc.oneof(key, small), 2)), scalar],
  [/^to_number/, fc.oneof(number.map(q), textOf(oneOf('+ - 1 0 5 . e E _ Inf x \n'), 4))],
  [/^units/, quantity],
  [/^uri/, uri],
  [/^yaml/, yaml],
  [/^io.jwt.decode/, fc.tuple(jwtPart, jwtPart, oneOf(' YQ YQ== ! a.b')).map((it) => q(it.join('.')))],
  [/^format_int/, number, oneOf('2 8 10 16 3')],
  [/^(union|intersection)$/, fc.constant('{"set":[]}')],
  [/^graph.reachable/, objectOf(listOf(key)), fc.oneof(listOf(key), setOf(key))],
  [/^(substring|array.slice)/, undefined, small, small],
]
// A large operand would fill the memory of both.
const SMALL_ONLY = /^(numbers.range|bits.[lr]sh)/
// The first two read the clock or print. The rest are syntax, or are written as such below.
const NOT_CALLED = /^(time.now_ns|print|internal\.|rego\.metadata|assign$|eq$|walk$)/

export function callsFor(seed, samples) {
  const cases = builtins
    .filter(({ name }) => !NOT_CALLED.test(name))
    .map(({ name, decl: { args = [] } }) => {
      const [, ...special] = OPERANDS.find(([names]) => names.test(name)) ?? []
      const operands = args.map((type, i) => {
        if (SMALL_ONLY.test(name)) return fc.oneof(small, oneOf('2.5 2.0 70 "1" null'))
        if (name === 'json.patch') return special[i]
        const usual = [{ arbitrary: special[i] ?? ofType(type), weight: 12 }, ofType(type)]
        return fc.oneof(...usual, anything)
      })
      return [`${name}(${args.map((_, i) => `a[${i}]`)})`, ...operands]
    })
  const collection = fc.oneof(listOf(shallow), setOf(shallow), objectOf(shallow))
  cases.push(
    ['a[0] in a[1]', shallow, anything],
    ['[[k, v] | some k, v in a[0]]', collection],
    ['[[p, v] | walk(a[0], [p, v])]', json],
    ['a[0][a[1]]', collection, fc.oneof(key, number)],
    ['$"<{a[0]}>"', anything],
    ['union({a[0], a[1]})', setOf(scalar), setOf(scalar)],
    ['intersection({a[0], a[1]})', setOf(key), setOf(key)],
    ['floor(a[0] * a[1]) == a[0] / a[1] * a[1]', number, number],
    ['a[0] + a[1] == a[2]', oneOf('0.1 1.1 1'), oneOf('0.2 2.2 1'), oneOf('0.3 3.3 2')],
  )
  return cases.map(([expression, ...operands]) => ({
    expression,
    rows: fc.sample(fc.tuple(...operands), { seed, numRuns: samples }),
  }))
}

const KEYS = '17 "17" 17.0 1.5 -1 0 "0" 1 "1" "+1" "01" "-1" 1.0 true null "a" 1e0'.split(' ').map((it) => [it])

export const LANGUAGE = {
  data: {
    frozen: { 17: 'found', 1.5: 'half', '-1': 'minus', true: 'yes', a: { 1: 'inner' } },
    list: ['first', { 1: 'second' }],
    teams: { z: { 17: 1 }, m: { 17: 2 }, a: { 1: 3 } },
  },
  cases: [
    'data.frozen[a[0]]',
    'data.frozen.a[a[0]]',
    'data.list[a[0]]',
    'data.list[1][a[0]]',
    'data.frozen[17]',
    'data.list["0"]',
    '[[k, data.teams[k][a[0]]] | data.teams[k]]',
    '[v | v := data.teams[_][a[0]]]',
    '[v | some team in data.teams; v := team[a[0]]]',
    '[v | table := data.frozen; v := table[a[0]]]',
    '[1 | not data.frozen[a[0]]]',
    'object.get(data.frozen, a[0], "none")',
    'a[0] in object.keys(data.frozen)',
    'concat(",", [k | some k, _ in data.frozen])',
    'concat(",", {k | some k, _ in data.teams})',
  ].map((expression) => ({ expression, rows: KEYS })),
}
