import type { JSX } from 'preact'
import type { Overview } from '../observe/shapes.ts'
import { linkTo } from './address.ts'
import { moveInList, tabStop } from './keys.ts'
import { ago, count, plain, runName, STANDING } from './wording.ts'

interface Props {
  overview: Overview
  chosen?: string
  search: string
}

export function RunList({ overview: { runs, more, now, found }, chosen, search }: Props): JSX.Element {
  const ids = runs.map(({ id }) => id)
  const stop = tabStop(ids, chosen)
  return (
    <ul class="runs" onKeyDown={moveInList}>
      {runs.map((run) => (
        <li key={run.id}>
          <a
            href={linkTo({ run: run.id, search })}
            data-row
            tabIndex={run.id === stop ? 0 : -1}
            aria-current={run.id === chosen}
          >
            <span class="line">
              <span class={`dot ${run.status}`} role="img" aria-label={STANDING[run.status]} />
              <strong class="clip" dir="auto">
                {runName(run.run)}
              </strong>
              <span class="when">{ago(run.last_at, now)}</span>
            </span>
            <span class="asked" dir="auto">
              {plain(run.instruction ?? run.user)}
            </span>
            <span class="line facts">
              <span>{count(run.subagents, 'sub-agent')}</span>
              {run.denied > 0 && <span class="tag deny">{run.denied.toLocaleString()} refused</span>}
              {run.pending > 0 && <span class="tag ask">{run.pending} waiting</span>}
            </span>
          </a>
        </li>
      ))}
      {more && <li class="empty">Search to find older runs.</li>}
      {search && !found && runs.length === 0 && <li class="empty">No run matches.</li>}
    </ul>
  )
}
