import { MAX_PAGE, type RunList, type RunSummary } from '../../runs/directory.ts'
import { askAdmin } from '../admin-client.ts'
import type { AdminOptions } from '../options.ts'
import { print, printJson } from '../output.ts'
import { printTable } from '../table.ts'
import { clip, relativeTime, usage } from '../wording.ts'

interface ListOptions extends AdminOptions {
  limit?: string
  after?: string
  user?: string
}

const TABLE_ROWS = 100

export async function list(options: ListOptions): Promise<void> {
  const { runs, next } = await fetchRuns(options)
  const rows = runs.map((run) => [
    run.id.slice(0, 12),
    clip(run.run, 40),
    clip(run.user, 40),
    run.status + (run.narrowings.some((it) => !it.lifted_at) ? ', narrowed' : ''),
    relativeTime(run.started_at),
    String(run.subagents),
    clip(run.instruction ?? '', 60),
  ])
  if (options.json) printJson({ runs, next })
  else if (runs.length === 0) print(options.user || options.after ? 'No such run.' : 'No run has made a call yet.')
  else printTable([['ID', 'RUN', 'USER', 'STATUS', 'STARTED', 'SUB-AGENTS', 'INSTRUCTION'], ...rows])
  if (next && !options.json) print(`There are older runs. For the next page, add --after ${next}`)
}

/** A program that reads the JSON gets every run unless it sets a limit, since it may not know of pages. */
async function fetchRuns(options: ListOptions): Promise<RunList> {
  if (options.limit !== undefined && !/^[1-9]\d*$/.test(options.limit))
    throw usage('--limit: expected a whole number above 0.')
  const limit = Number(options.limit ?? (options.json ? Infinity : TABLE_ROWS))
  const runs: RunSummary[] = []
  let next = options.after
  do {
    const query = new URLSearchParams({ limit: String(Math.min(limit - runs.length, MAX_PAGE)) })
    if (next) query.set('after', next)
    if (options.user) query.set('user', options.user)
    const page = await askAdmin<RunList>(options, 'GET', ['runs'], undefined, `?${query}`)
    for (const run of page.runs) runs.push(run)
    next = page.next
  } while (next && runs.length < limit)
  return { runs, next }
}
