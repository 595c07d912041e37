import type { AgentView, RunDetail } from '../../runs/directory.ts'
import { askAdmin } from '../admin-client.ts'
import type { AdminOptions } from '../options.ts'
import { oneLine, print, printJson } from '../output.ts'
import { printTable } from '../table.ts'
import { clip, relativeTime } from '../wording.ts'

export async function fetchRun(reference: string, options: AdminOptions): Promise<RunDetail> {
  return (await askAdmin<{ run: RunDetail }>(options, 'GET', ['runs', reference])).run
}

export async function show(reference: string, options: AdminOptions): Promise<void> {
  const run = await fetchRun(reference, options)
  if (options.json) {
    printJson({ run })
    return
  }
  printTable([
    ['run', `${run.run} (${run.id})`],
    ['user', run.user],
    ['instruction', run.instruction ?? '-'],
    ['status', `${run.status}, started ${relativeTime(run.started_at)}`],
    ...run.narrowings.map(({ id, grant, by, lifted_at }) => [
      `narrowing ${id}`,
      `${JSON.stringify(grant)} by ${by}${lifted_at ? ', lifted' : ''}`,
    ]),
    [],
  ])
  for (const [i, prefix] of branches(run.agents).entries())
    print(prefix + oneLine(describe(run.agents[i] as AgentView)))
}

/** The lines of the tree to the left of each agent. Going from the bottom up shows who has a sibling below. */
function branches(agents: AgentView[]): string[] {
  let continues: boolean[] = []
  const prefixes = agents.toReversed().map(({ path }) => {
    const depth = path.length - 1
    const trunks = path.slice(1, -1).map((_, i) => (continues[i + 1] ? '│  ' : '   '))
    const prefix = depth === 0 ? '' : trunks.join('') + (continues[depth] ? '├─ ' : '└─ ')
    continues = continues.slice(0, depth)
    continues[depth] = true
    return prefix
  })
  return prefixes.reverse()
}

function describe({
  path,
  type,
  number,
  status,
  expires_at,
  task,
  grant,
  self_grant,
  calls,
  own_calls,
  narrowings,
  labels = [],
  quarantine,
}: AgentView): string {
  const name = `${number ? `#${number} ` : ''}${path.at(-1)}${type ? ` (${type})` : ''}`
  const facts = [
    status === 'active' && expires_at ? `active, ends ${relativeTime(expires_at)}` : status,
    grant && JSON.stringify(grant),
    self_grant && `self ${JSON.stringify(self_grant)}`,
    (calls || own_calls) && `${calls || own_calls} spent`,
    narrowings.length > 0 && `under ${narrowings.join(', ')}`,
    quarantine && 'in quarantine',
    ...labels.map(({ label, call }) => `[${label}, from ${call}]`),
    task && `"${clip(task, 80)}"`,
  ]
  return [name, ...facts.filter(Boolean)].join('  ')
}
