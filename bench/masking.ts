// What masking costs, by the kind of text. Usage: npx tsx bench/masking.ts
import { randomBytes } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from '../build/tools.ts'
import { maskText } from '../gateway/facts/sensitive/index.ts'

const pages = readdirSync(join(ROOT, 'docs')).filter((it) => it.endsWith('.md'))
const manual = pages.map((it) => readFileSync(join(ROOT, 'docs', it), 'utf8')).join('\n')
const credentials = (count: number): string[] => Array.from({ length: count }, () => randomBytes(20).toString('hex'))

const CASES: [name: string, text: string, literals?: string[]][] = [
  ['this manual', manual],
  ['the same, with 100 credentials', manual, credentials(100)],
  ['the same, with 10,000', manual, credentials(10_000)],
  ['`token=` repeated', 'token='.repeat(100_000)],
]

for (const [name, text, literals] of CASES) {
  const times = Array.from({ length: 9 }, () => {
    const began = performance.now()
    maskText(text, { literals })
    return performance.now() - began
  })
  const median = times.sort((a, b) => a - b)[4] ?? Number.NaN
  console.log(`${name}: ${Math.round((median * 1e6) / text.length)} ms a megabyte`)
}
