// What an operator's policy adds to a call, and how long a slow one holds the serving thread.
//
//   npm run build && npx tsx bench/policy.ts
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { requireTool } from '../build/tools.ts'
import { DEFAULT_BOUNDS } from '../gateway/policy/operator/settings.ts'
import { loadOnce } from '../gateway/policy/operator/source.ts'

const POLICY = `package remit.policy

default allow := true

deny contains "Push to a branch." if input.arguments.branch == "main"

deny contains "Never." if {
	r := numbers.range(1, input.arguments.size)
	some a in r
	some b in r
	some c in r
	a == b
	b == c
	c == 0
}
`
const dir = mkdtempSync(join(tmpdir(), 'remit-bench-'))
writeFileSync(join(dir, 'policy.rego'), POLICY)
const origin = { kind: 'dir' as const, path: dir, opa: requireTool('opa') }
const { serving } = (await loadOnce({ origin, pollMs: 1000, bounds: DEFAULT_BOUNDS })).policy
rmSync(dir, { recursive: true })

const chain = [{ agent: 'main', grant: { access: 'write' } }]
const inputWith = (args: object): string =>
  JSON.stringify({ kind: 'tool', user: 'user-17', chain, tool: { server: 'git', name: 'push' }, arguments: args })

function cpuMicroseconds(count: number, work: () => unknown): number {
  const before = process.cpuUsage()
  for (let i = 0; i < count; i++) work()
  const { user, system } = process.cpuUsage(before)
  return (user + system) / count
}

const quick = inputWith({ branch: 'topic' })
const evaluateQuick = (): unknown => serving.evaluate('light', quick)
cpuMicroseconds(50_000, evaluateQuick)
console.log(`a quick rule: ${cpuMicroseconds(50_000, evaluateQuick).toFixed(1)} µs of CPU`)

const slow: unknown[] = []
const held = cpuMicroseconds(20, () => slow.push(serving.evaluate('heavy', inputWith({ size: 2000 }))))
console.log(`each of 20 calls to an endless rule holds the serving thread for ${(held / 1000).toFixed(1)} ms of CPU`)
await Promise.allSettled(slow)
