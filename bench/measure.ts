import { execFile } from 'node:child_process'
import { mkdtempSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { findProgram, ROOT } from '../build/tools.ts'
import type { Contender } from './contenders.ts'
import { cpuOf } from './processes.ts'
import { ANSWER, callBody, HEADERS, SCRATCH } from './workload.ts'

export interface Load {
  target: Contender
  /** Used in turn. */
  tokens: string[]
  body?: string
  /** What every answer must hold. */
  expected?: string
  connections?: number
}

export interface Sample {
  /** Microseconds of the contender's CPU for each call. */
  cpu: number
  rate: number
  /** Microseconds. */
  p50: number
  p99: number
}

export interface Plan {
  seconds: number
  rounds: number
}

/** Fails if any answer is wrong, since a contender that refuses everything would look fast. */
export async function sample(
  { target, tokens, body = callBody(), expected = ANSWER, connections = 32 }: Load,
  seconds: number,
): Promise<Sample> {
  const wrk = findProgram('wrk')
  if (!wrk) throw new Error('wrk is missing. On Debian: apt-get install wrk nginx libnginx-mod-http-js')
  const file = join(mkdtempSync(join(SCRATCH, 'load-')), 'load.txt')
  const headers = Object.entries({ ...HEADERS, ...target.headers }).map(([name, value]) => `${name}: ${value}`)
  writeFileSync(file, [expected, body, ...headers, ...tokens].join('\n'))
  const args = [
    '-t1',
    `-c${connections}`,
    `-d${seconds}s`,
    '--timeout',
    '30s',
    '-s',
    join(ROOT, 'bench/load.lua'),
    target.url,
    '--',
    file,
  ]
  const before = cpuOf(target.pids)
  const { stdout } = await promisify(execFile)(wrk, args)
  const cpu = cpuOf(target.pids) - before
  const { calls, microseconds, wrong, p50, p99 } = JSON.parse(stdout.trim().split('\n').at(-1) ?? '')
  if (wrong > 0 || calls === 0) throw new Error(`${target.name} got ${wrong} of ${calls} answers wrong`)
  return { cpu: cpu / calls, rate: (calls * 1e6) / microseconds, p50, p99 }
}

/** V8 optimizes code after so many calls, which a round of fixed length does not reach on a busy machine. */
export async function warmUp(loads: Load[], calls = 5000): Promise<void> {
  const seconds = 3
  const warm = async (load: Load): Promise<void> => {
    for (let made = 0; made < calls; ) made += (await sample(load, seconds)).rate * seconds
  }
  await Promise.all(loads.map(warm))
}

/** Medians, after a round to warm up. The loads take turns, so that a slow moment on the machine falls on all alike. */
export async function compare(loads: Load[], { seconds, rounds }: Plan): Promise<Sample[]> {
  const samples: Sample[][] = loads.map(() => [])
  for (let round = 0; round <= rounds; round++) {
    for (const [i, load] of loads.entries()) samples[i]?.push(await sample(load, seconds))
  }
  return samples.map(([, ...kept]) => {
    const of = (key: keyof Sample): number => median(kept.map((it) => it[key]))
    return { cpu: of('cpu'), rate: of('rate'), p50: of('p50'), p99: of('p99') }
  })
}

export async function answerOf({ url, headers }: Contender, token: string, body: string): Promise<string> {
  return (
    await fetch(url, { method: 'POST', body, headers: { ...HEADERS, ...headers, authorization: `Bearer ${token}` } })
  ).text()
}

/** One that allows everything would look fast too. */
export async function proveItChecks(target: Contender, token: string): Promise<void> {
  const answers = [
    await answerOf(target, token, callBody({ repo: 'secrets' })),
    await answerOf(target, `${token.slice(0, -8)}AAAAAAAA`, callBody()),
  ]
  if (answers.some((it) => it.includes(ANSWER))) throw new Error(`${target.name} let a forbidden call through`)
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN
}

export function printTable(title: string, rows: (string | number | undefined)[][]): void {
  const cell = (it: string | number | undefined): string =>
    typeof it === 'number' ? Math.round(it).toLocaleString('en-US') : (it ?? '')
  const [head, ...body] = rows.map((row) => `| ${row.map(cell).join(' | ')} |`)
  console.log([`\n### ${title}\n`, head, `${'|---'.repeat(rows[0]?.length ?? 0)}|`, ...body].join('\n'))
}

export function ratio(a: number | undefined, b: number | undefined): string {
  return (Number(a) / Number(b)).toFixed(2)
}
