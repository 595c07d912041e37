import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { unpackTar } from 'modern-tar'
import { expect, test } from 'vitest'
import { BoundedEngine } from './operator/bounded-engine.ts'
import { DEFAULT_BOUNDS } from './operator/settings.ts'

test("a program that embeds Remit keeps opa-wasm's built-ins, and Remit keeps its own", async () => {
  const bundle = readFileSync(join(import.meta.dirname, '../../test/upgrade/0.1.0/bundle.tar.gz'))
  const wasm = (await unpackTar(gunzipSync(bundle))).find((it) => it.header.name.endsWith('policy.wasm')).data
  const module = await WebAssembly.compile(wasm)
  const decide = (policy) => {
    policy.setData({ protected: ['main'] })
    return JSON.stringify(policy.evaluate({ arguments: { branch: 'main' } }))
  }
  const ours = await BoundedEngine.load(
    { wasm, data: '{"protected":["main"]}' },
    { ...DEFAULT_BOUNDS, timeoutMs: 20_000 },
  )
  const theirs = createRequire(import.meta.url)('@open-policy-agent/opa-wasm').loadPolicySync(module)
  expect(decide(theirs)).toContain('Leave main alone.')
  const input = '{"arguments":{"branch":"main"}}'
  expect(JSON.stringify(ours.evaluate('remit/policy', [input]))).toContain('Leave main alone.')
})
