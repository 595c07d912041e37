// sdks/python/tests/test_vectors.py runs the same cases.
import { readFileSync } from 'node:fs'
import { decodeJwt } from 'jose'
import { expect, test } from 'vitest'
import { grantSchema } from '../gateway/model/grant.ts'
import { explain, gatewayFetch, Orchestrator, runAs } from '../gateway/sdk/index.ts'
import { generateKey } from '../gateway/token/keys.ts'
import vectors from '../sdks/vectors.json' with { type: 'json' }

const settings = { issuer: 'https://orchestrator.example', privateKey: generateKey(), clock: () => vectors.now * 1000 }
const startRun = (terms, options) =>
  new Orchestrator({ ...settings, ...options }).startRun({ user: 'u', grant: { access: 'read' }, ...terms })

test.for(vectors.tokens)('the token of $run.user', async ({ run, delegations, payload }) => {
  let agent = await startRun(run)
  for (const terms of delegations) agent = await agent.delegate(terms)
  expect(decodeJwt(agent.token)).toEqual({ ...payload, jti: expect.any(String) })
})

test('the vectors use every field of a grant, so that Python cannot fall behind', () => {
  expect(Object.keys(vectors.tokens[1].run.grant).sort()).toEqual(Object.keys(grantSchema.shape).sort())
})

test.for(vectors.durations)('a ttl of %j', async ([ttl, seconds]) => {
  expect((await startRun({ ttl })).chain[0].exp).toBe(vectors.now + seconds)
})

test.for(vectors.bad_delegations)('%j is refused', async (terms) => {
  await expect((await startRun()).delegate(terms)).rejects.toMatchObject({ code: 'invalid-usage' })
})

test.for(vectors.prose)('prose %#', async ([parts, kept]) => {
  expect(decodeJwt((await startRun({ instruction: parts.join('') })).token).remit.instruction).toBe(kept)
})

test.for(vectors.secrets)('the secret in %j is masked', async ([place, secret]) => {
  const { token } = await startRun({ instruction: place.replace('§', secret.join('')) })
  expect(decodeJwt(token).remit.instruction).toBe(place.replace('§', '[masked:secret]'))
})

test("Python has the gateway's patterns for vendors' keys, which `vitest --update` copies", async () => {
  const source = readFileSync(new URL('../gateway/facts/sensitive/vendor-key.ts', import.meta.url), 'utf8')
  const shapes = [...source.matchAll(/ \/(.+)\/\]?,$/gm)].map(([, shape]) => `${shape}\n`)
  expect(shapes.length).toBeGreaterThan(60)
  await expect(shapes.join('')).toMatchFileSnapshot('../sdks/python/src/remit_gateway/key_shapes.txt')
})

test('a token goes only to the gateway', async () => {
  const { gateway, with_token, without } = vectors.addresses
  const fetch = async (_, init) => new Headers(init?.headers).get('authorization')
  const run = await startRun({}, { gateway, fetch })
  const sentTo = (url) => runAs(run, () => gatewayFetch(url))
  for (const url of with_token) expect(await sentTo(url), url).toBe(`Bearer ${run.token}`)
  for (const url of without) expect(await sentTo(url), url).toBeNull()
})

test.for(vectors.explanations)('explanation %#', ([decision, text]) => {
  expect(explain(decision)).toBe(text)
})
