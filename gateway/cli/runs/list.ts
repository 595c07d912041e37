import type { RunSummary } from '../../runs/directory.ts'
import { askAdmin } from '../admin-client.ts'
import type { AdminOptions } from '../options.ts'
import { print, printJson } from '../output.ts'
import { printTable } from '../table.ts'
import { clip, relativeTime } from '../wording.ts'

export async function list(options: AdminOptions): Promise<void> {
  const { runs } = await askAdmin<{ runs: RunSummary[] }>(options, 'GET', ['runs'])
  const rows = runs.map((run) => [
    run.id.slice(0, 12),
    clip(run.run, 40),
    clip(run.user, 40),
    run.status + (run.narrowings.some((it) => !it.lifted_at) ? ', narrowed' : ''),
    relativeTime(run.started_at),
    String(run.subagents),
    clip(run.instruction ?? '', 60),
  ])
  if (options.json) printJson({ runs })
  else if (runs.length === 0) print('No run has made a call yet.')
  else printTable([['ID', 'RUN', 'USER', 'STATUS', 'STARTED', 'SUB-AGENTS', 'INSTRUCTION'], ...rows])
}
