import { rootCertificates } from 'node:tls'
import { expect, test } from 'vitest'
import { trustedAt } from './tokens.ts'

const [UPSTREAM, SERVER] = ['https://mcp.example', 'https://login.example']
const trusted = (settings) => [UPSTREAM, SERVER].map((it) => trustedAt(it, { url: `${UPSTREAM}/mcp`, ...settings }))

test('a private CA for an upstream or its authorization server leaves the public ones to the other', () => {
  expect(trusted({ auth: { oauth: {} } })).toEqual([undefined, undefined])
  expect(trusted({ ca: 'own', auth: { oauth: {} } })).toEqual(['own', [...rootCertificates, 'own']])
  expect(trusted({ auth: { oauth: {}, ca: 'own' } })).toEqual([[...rootCertificates, 'own'], 'own'])
  expect(trusted({ ca: 'a', auth: { oauth: {}, ca: 'b' } })).toEqual([
    ['a', 'b'],
    ['b', 'a'],
  ])
  expect(trusted({ ca: 'a', auth: { client_credentials: {}, ca: 'b' } })).toEqual(['b', 'b'])
})
