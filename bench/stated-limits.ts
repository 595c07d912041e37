// Scores the reader of limits on labelled prompts: npx tsx bench/stated-limits.ts FILE.json [--show] [--folder DIR]
//
// FILE holds [{text, limits: [{kind, paths?}], lang?}]. Without --folder the reader has no disk to ask.
import { existsSync, readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { readLimits, type StatedLimit } from '../gateway/facts/instruction/index.ts'

interface Label {
  kind: string
  paths?: string[]
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { show: { type: 'boolean' }, folder: { type: 'string' } },
})
const prompts: { text: string; limits: Label[]; lang?: string }[] = positionals.flatMap((file) =>
  JSON.parse(readFileSync(file, 'utf8')),
)
if (prompts.length === 0) throw new Error('Name a JSON file of [{text, limits: [{kind, paths?}]}].')
const options = values.folder ? { folder: resolve(values.folder), exists: existsSync } : { folder: '/project' }

const bare = (path: string): string => path.toLowerCase().replace(/^(?:\.?\/|\*+\/)+|[/*]+$/g, '')
/** "Ask me before you push" is read as a limit on pushing that waits for the user, which answers either label. */
const isKind = (limit: StatedLimit, { kind }: Label): boolean =>
  limit.kind === kind || (kind === 'ask-first' && limit.untilAgreed === true)

function covers(limits: StatedLimit[], label: Label): boolean {
  const same = limits.filter((limit) => isKind(limit, label))
  const names = same
    .flatMap(({ paths = [], grant }) => [...paths, ...(grant?.write_paths ?? grant?.deny_write_paths ?? [])])
    .map(bare)
  const wanted = label.kind.endsWith('-path') ? (label.paths ?? []).map(bare) : []
  return same.length > 0 && wanted.every((path) => names.some((name) => name === path || name.endsWith(`/${path}`)))
}

const rows = new Map<string, { stated: number; read: number; carried: number; enforced: number }>()
const alarms = { free: 0, enforced: 0, asked: 0, limited: 0, extra: 0 }
for (const { text, limits: labels, lang = 'en' } of prompts) {
  const read = readLimits(text, options)
  const carried = read.filter((limit) => limit.grant)
  const enforced = read.filter((limit) => limit.handling === 'enforce')
  const show = (fault: string): void => {
    if (values.show) console.log(fault, JSON.stringify(text), read.map((it) => `${it.kind}:${it.handling}`).join(' '))
  }
  for (const label of labels) {
    if (!covers(label.kind === 'no-new-files' ? read : carried, label)) show(`MISSED ${label.kind}`)
    for (const name of [label.kind, `lang ${lang}`, 'total']) {
      const row = rows.get(name) ?? { stated: 0, read: 0, carried: 0, enforced: 0 }
      rows.set(name, {
        stated: row.stated + 1,
        read: row.read + Number(covers(read, label)),
        carried: row.carried + Number(covers(carried, label)),
        enforced: row.enforced + Number(covers(enforced, label)),
      })
    }
  }
  // The labels have no kind for pull requests and deployments.
  const extra = carried.filter(
    (limit) => (labels.length === 0 || limit.kind !== 'no-publish') && !labels.some((label) => isKind(limit, label)),
  )
  alarms[labels.length > 0 ? 'limited' : 'free']++
  if (extra.length === 0) continue
  alarms[labels.length > 0 ? 'extra' : extra.some((it) => it.handling === 'enforce') ? 'enforced' : 'asked']++
  show(labels.length > 0 ? 'EXTRA' : 'FALSE ALARM')
}

const share = (part: number, all: number): string => `${part} of ${all} (${((100 * part) / (all || 1)).toFixed(1)}%)`
const rank = (name: string): string => (name === 'total' ? '2' : name.startsWith('lang') ? '1' : '0') + name
const sorted = [...rows].sort(([a], [b]) => rank(a).localeCompare(rank(b)))
console.table(
  Object.fromEntries(sorted.map(([name, row]) => [name, { ...row, recall: share(row.carried, row.stated) }])),
)
console.log(
  'A limit is carried when it has a grant, which is enforced or asked about. One that is only read is passed on.',
)
console.log(
  `False alarms, in prompts with no limit: ${share(alarms.enforced + alarms.asked, alarms.free)}, of which ${alarms.asked} only ask`,
)
console.log(`Prompts with limits that got one more: ${share(alarms.extra, alarms.limited)}`)
