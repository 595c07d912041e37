import { rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import fc from 'fast-check'
import { SignJWT, UnsecuredJWT } from 'jose'
import { describe, expect, onTestFinished, test } from 'vitest'
import { scratch } from '../../test/support/gateway.ts'
import { Masker } from '../audit/masker.ts'
import { GATEWAY_ISSUER } from '../token/claims.ts'
import { generateKey, importSigningKey } from '../token/keys.ts'
import { Authenticator } from './authenticator.ts'
import { openIssuer } from './issuer.ts'
import { fixedKeys } from './key-set.ts'

const NOW = 1_800_000_000
const [key, other, gatewayKey] = [generateKey(), generateKey(), generateKey()].map(importSigningKey)
const root = { agent: 'main', exp: NOW + 3600, grant: { access: 'read' } }
const remit = { v: 1, run: 'r', chain: [root] }
const log = { info() {}, warn() {}, error() {} }

// With jose alone, as any JWT library could.
function sign(claims = {}, header = {}, signer = key) {
  return new SignJWT({ iss: 'a', aud: 'remit', sub: 'u', iat: NOW, exp: NOW + 60, remit, ...claims })
    .setProtectedHeader({ alg: signer.alg, typ: 'remit+jwt', kid: signer.kid, ...header })
    .sign(signer.privateKey)
}

function setUp(a = fixedKeys([key.publicJwk]), time = { now: NOW }) {
  const issuers = new Map([
    ['a', a],
    ['b', fixedKeys([other.publicJwk])],
    [GATEWAY_ISSUER, fixedKeys([gatewayKey.publicJwk])],
  ])
  const authenticator = new Authenticator({
    audience: 'remit',
    issuers,
    masker: new Masker('masked', []),
    clock: () => time.now * 1000,
  })
  const verdict = async (token) =>
    authenticator.authenticate(await token).then(
      () => 'valid',
      (error) => error.message,
    )
  return { authenticator, verdict, time }
}

test.each(['EdDSA', 'ES256', 'RS256'])('accepts %s, with a kid or without', async (alg) => {
  const signer = importSigningKey(generateKey(alg))
  const { authenticator, verdict } = setUp(fixedKeys([key.publicJwk, signer.publicJwk]))
  expect((await authenticator.authenticate(await sign({}, {}, signer))).principal).toMatchObject({
    issuer: 'a',
    user: 'u',
    run: 'r',
    chain: [root],
  })
  expect(await verdict(sign({ aud: ['x', 'remit'], email: 'other claims are fine' }, { kid: undefined }, signer))).toBe(
    'valid',
  )
})

const withGrant = (grant) => ({ remit: { ...remit, chain: [root, { agent: 'c', exp: NOW + 60, grant }] } })

test.each([
  ['another typ', () => sign({}, { typ: 'JWT' }), 'typ remit+jwt'],
  ['no typ', () => sign({}, { typ: undefined }), 'typ remit+jwt'],
  ['another audience', () => sign({ aud: 'github' }), 'audience'],
  ['no audience', () => sign({ aud: undefined }), 'audience'],
  ['an unknown issuer', () => sign({ iss: 'c' }), 'issuer'],
  ["another issuer's key", () => sign({}, {}, other), 'signature'],
  [
    "the gateway's name under an issuer's key",
    () => sign({ iss: GATEWAY_ISSUER, remit: { ...remit, root_iss: 'a' } }),
    'signature',
  ],
  ['no signature', () => new UnsecuredJWT({ iss: 'a' }).encode(), 'algorithms'],
  [
    'HS256 keyed with the public key',
    () => sign({}, {}, { alg: 'HS256', privateKey: Buffer.from(key.publicJwk.x, 'base64url') }),
    'algorithms',
  ],
  ['no expiry', () => sign({ exp: undefined }), 'exp: missing'],
  ['an expiry of this very second', () => sign({ exp: NOW }), 'expired'],
  ['an iat 31 s ahead', () => sign({ iat: NOW + 31 }), 'ahead'],
  ['an nbf 31 s ahead', () => sign({ nbf: NOW + 31 }), 'ahead'],
  ['another version', () => sign({ remit: { ...remit, v: 2 } }), 'remit.v'],
  ['no run', () => sign({ remit: { ...remit, run: undefined } }), 'remit.run'],
  ['an empty chain', () => sign({ remit: { ...remit, chain: [] } }), 'remit.chain'],
  [
    'a root that states no access',
    () => sign({ remit: { ...remit, chain: [{ ...root, grant: {} }] } }),
    'must state its access',
  ],
  ['an unknown grant field', () => sign(withGrant({ tool: [] })), 'did you mean tools?'],
  [
    'an unknown operator',
    () => sign(withGrant({ args: [{ tools: ['*'], where: { '/a': { regex: '.' } } }] })),
    'regex: unknown key',
  ],
  [
    'a condition on __proto__',
    () => sign(withGrant({ args: [{ tools: ['*'], where: JSON.parse('{"__proto__":{"max":1}}') }] })),
    'Pointer',
  ],
  ['over 8 KiB', () => sign({ padding: 'x'.repeat(8192) }), '8192'],
])('refuses %s', async (_, token, message) => {
  expect(await setUp().verdict(token())).toContain(message)
})

test('iat and nbf get 30 seconds', async () => {
  expect(await setUp().verdict(sign({ iat: NOW + 30, nbf: NOW + 30 }))).toBe('valid')
})

test("root_iss counts under the gateway's keys only", async () => {
  const { authenticator, verdict } = setUp()
  const claims = { remit: { ...remit, root_iss: 'b' } }
  expect((await authenticator.authenticate(await sign(claims))).principal).toMatchObject({
    issuer: 'a',
    signedByGateway: false,
  })
  const signed = await sign({ ...claims, iss: GATEWAY_ISSUER }, {}, gatewayKey)
  expect((await authenticator.authenticate(signed)).principal).toMatchObject({ issuer: 'b', signedByGateway: true })
  expect(await verdict(sign({ iss: GATEWAY_ISSUER, remit: { ...remit, root_iss: 'gone' } }, {}, gatewayKey))).toContain(
    'no longer listed',
  )
})

test('a cached token does not outlive its expiry', async () => {
  const { verdict, time } = setUp()
  const token = await sign()
  expect(await verdict(token)).toBe('valid')
  time.now += 60
  expect(await verdict(token)).toContain('expired')
})

test('no edit of a token, and no other text, crashes it or passes as something else', async () => {
  const { authenticator } = setUp()
  const token = await sign()
  const original = await authenticator.authenticate(token)
  const edited = fc
    .tuple(fc.nat(token.length), fc.nat(3), fc.string({ unit: 'binary', maxLength: 3 }))
    .map(([at, cut, text]) => token.slice(0, at) + text + token.slice(at + cut))
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url')
  const headers = fc.record(
    { alg: fc.constantFrom('EdDSA', 'none', 7), kid: fc.jsonValue(), crit: fc.jsonValue() },
    { requiredKeys: [] },
  )
  const forged = fc
    .tuple(fc.oneof(headers, fc.jsonValue()), fc.oneof(fc.constant({ iss: 'a' }), fc.jsonValue()))
    .map((it) => `${it.map(encode).join('.')}.AAAA`)
  const property = fc.asyncProperty(fc.oneof(edited, forged, fc.string()), async (text) => {
    const result = await authenticator.authenticate(text).catch((error) => error)
    if (result instanceof Error) expect(result.code).toBe('invalid-token')
    else expect(result.principal).toEqual(original.principal)
  })
  await fc.assert(property, { seed: 2, numRuns: 1000 })
})

describe('rotation', () => {
  const jwks = (...keys) => JSON.stringify({ keys: keys.map((it) => it.publicJwk) })

  async function open(settings) {
    const time = { now: NOW }
    const source = await openIssuer(
      { issuer: 'a', max_stale: 30, refresh: 0.1, ...settings },
      () => time.now * 1000,
      log,
    )
    onTestFinished(() => source.close())
    return { source, ...setUp(source, time) }
  }

  test('from a file: a new key works at once, and a withdrawn one ends its cached tokens', async () => {
    const file = join(scratch(), 'jwks.json')
    writeFileSync(file, jwks(key))
    const { verdict } = await open({ jwks_file: file })
    const [old, fresh] = [await sign(), await sign({}, {}, other)]
    expect(await verdict(old)).toBe('valid')
    writeFileSync(file, `\ufeff${jwks(key, other)}\r\n`)
    expect(await verdict(fresh)).toBe('valid')
    writeFileSync(file, jwks(other))
    await expect.poll(() => verdict(old), { timeout: 10_000 }).toContain('signature')
    rmSync(file)
    await expect.poll(() => verdict(fresh), { timeout: 10_000 }).toContain('no keys')
  })

  test('from a URL: it sends its token, rotates, and keeps the last good keys only for max_stale', async () => {
    const served = { body: jwks(key), status: 200, authorization: undefined }
    const server = createServer((request, response) => {
      served.authorization = request.headers.authorization
      response.writeHead(served.status).end(served.body)
    })
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
    onTestFinished(() => server.close())
    const token_file = join(scratch(), 'token')
    writeFileSync(token_file, 'cluster-token\n')
    const { source, verdict, time } = await open({
      jwks_url: `http://127.0.0.1:${server.address().port}/jwks`,
      token_file,
    })
    const [old, fresh] = [await sign(), await sign({}, {}, other)]
    expect([await verdict(old), served.authorization]).toEqual(['valid', 'Bearer cluster-token'])
    served.body = jwks(other)
    expect(await verdict(fresh)).toBe('valid')
    expect(await verdict(old)).toContain('signature')
    served.status = 500
    await expect.poll(() => source.error(), { timeout: 10_000 }).toContain('HTTP 500')
    expect(await verdict(fresh)).toBe('valid')
    time.now += 31
    expect(await verdict(fresh)).toContain('no keys')
  })
})

test('a token that has fallen out of the cache is still held to its expiry, its signature and the keys', async () => {
  let keys = fixedKeys([key.publicJwk]).keys()
  const { authenticator, verdict, time } = setUp({ keys: () => keys, refresh: async () => {} })
  const [short, long] = [await sign(), await sign({ exp: NOW + 600 })]
  const first = await authenticator.authenticate(long)
  expect(await verdict(short)).toBe('valid')
  const crowdOut = async () => {
    for (let i = 0; i < 320; i++)
      expect(await verdict(sign({ exp: NOW + 600, pad: `${i}`.padEnd(5000) }))).toBe('valid')
  }
  await crowdOut()
  const again = await authenticator.authenticate(long)
  expect(again).not.toBe(first)
  expect(again.principal).toEqual(first.principal)
  expect(await verdict(short.replace(/[^.]+$/, long.split('.')[2]))).toMatch(/matches none/)
  time.now += 61
  expect(await verdict(short)).toMatch(/expired/)
  await crowdOut()
  keys = fixedKeys([other.publicJwk]).keys()
  expect(await verdict(long)).toMatch(/matches none/)
})
