// npm run bench -- [http stdio start growth extras features isolation valkey peers scale soak refresh runs failover log] [--seconds 3] [--rounds 7] [--minutes 10]

import { cpus } from 'node:os'
import { parseArgs } from 'node:util'
import { compileServers } from './contenders.ts'
import { extras } from './extras.ts'
import { failover } from './failover.ts'
import { features } from './features.ts'
import { growth } from './growth.ts'
import { isolation } from './isolation.ts'
import { log } from './log.ts'
import { peers } from './peers/index.ts'
import { refresh } from './refresh.ts'
import { runs } from './runs.ts'
import { scale } from './scale.ts'
import { http, startUp, stdio } from './side-by-side.ts'
import { soak } from './soak.ts'
import { valkey } from './valkey.ts'

const option = (value: string) => ({ type: 'string', default: value }) as const
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seconds: option('3'),
    rounds: option('7'),
    minutes: option('10'),
    agents: option('100000'),
    'sqlite-runs': option('1000000'),
    'valkey-runs': option('1000000'),
  },
})
const plan = { seconds: Number(values.seconds), rounds: Number(values.rounds) }

const PARTS = new Map<string, () => Promise<void>>([
  ['http', () => http(plan)],
  ['stdio', () => stdio(plan)],
  ['start', startUp],
  ['growth', () => growth(plan)],
  ['extras', () => extras(plan)],
  ['features', () => features(plan)],
  ['peers', () => peers(plan)],
  ['scale', () => scale(plan, Number(values.agents))],
  ['isolation', isolation],
  ['valkey', () => valkey(plan)],
  ['refresh', refresh],
  ['runs', () => runs({ sqlite: Number(values['sqlite-runs']), valkey: Number(values['valkey-runs']) })],
  ['failover', failover],
  ['log', log],
  ['soak', () => soak(Number(values.minutes))],
])

const LONG = ['peers', 'scale', 'soak', 'refresh', 'runs', 'failover', 'log']
const chosen = positionals.length > 0 ? positionals : [...PARTS.keys()].filter((name) => !LONG.includes(name))
const unknown = chosen.find((name) => !PARTS.has(name))
if (unknown) throw new Error(`There is no part called ${unknown}. Choose from: ${[...PARTS.keys()].join(', ')}`)

console.log(
  `Node ${process.version} on ${cpus().length} cores of ${cpus()[0]?.model}; medians of ${plan.rounds} rounds of ${plan.seconds} s`,
)
compileServers()
for (const name of chosen) await PARTS.get(name)?.()
