import { posix } from 'node:path'
import { unescape as decode } from 'node:querystring'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { normaliseUri } from './uri.ts'

test.each([
  ['FILE:///open/./a/../b', 'file:///open/b'],
  ['file:///open/%2e%2E/secret', 'file:///secret'],
  ['HTTPS://Docs.Example/%7eA%c3%a9?Q=1', 'https://docs.example/~Aé?Q=1'],
  ['file:///prive%CC%81/my%20file%20%281%29', 'file:///privé/my file (1)'],
  ['https://a.example/%c3%2a%3f%25?q=%26%c3%a9', 'https://a.example/%C3%2A%3F%25?q=%26é'],
  ['repo://Owner/Name/*', 'repo://Owner/Name/*'],
  ['repo://{owner}/{+path}', 'repo://{owner}/{+path}'],
  ['urn:isbn:1', 'urn:isbn:1'],
])('%s is %s', (text, uri) => {
  expect(normaliseUri(text)).toEqual({ uri, ambiguous: false })
})

test.each([
  '..%2Fsecret',
  '%252e%252e/secret',
  '..\\secret',
  '.\t./secret',
  '..;/secret',
  'a?/../../secret',
  '/../secret',
  '../../secret',
  'a%00',
  '%2F/..',
  '..%2F..%2Fa/../secret',
  '%252e/..',
])('file:///open/%s is ambiguous', (tail) => {
  expect(normaliseUri(`file:///open/${tail}`).ambiguous).toBe(true)
})

test('a URI that is found under a prefix stays there, for a URL parser and for a server that only strips the scheme', () => {
  const tail = fc.array(
    fc.constantFrom('/', '/', '..', '..', '.', '%2e', '%2F', '%5c', '\\', '?', '#', 'open', 'a', ' ', '\t'),
  )
  const property = fc.property(tail, (pieces) => {
    const text = `file:///open/${pieces.join('')}`
    const { uri, ambiguous } = normaliseUri(text)
    if (ambiguous || !uri.startsWith('file:///open/')) return
    for (const path of [new URL(text).pathname, text.slice('file://'.length)]) {
      expect(`${posix.resolve(decode(path))}/`).toMatch(/^\/open\//)
    }
  })
  fc.assert(property, { seed: 7, numRuns: 5000 })
})
