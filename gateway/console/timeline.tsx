import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { AgentRow, Entry, RunPage, Timeline } from '../observe/shapes.ts'
import { moveInList, tabStop } from './keys.ts'
import { useLive } from './live.ts'
import { ending, OutcomeMark, outcomeName } from './outcome.tsx'
import { earlierDay, plain, timeOfDay } from './wording.ts'

interface Props {
  page: RunPage
  agent?: AgentRow
  showAll(): void
  open(n: number): void
}

export function TimelineView({ page, agent, showAll, open }: Props): JSX.Element {
  const [flagged, setFlagged] = useState(false)
  const query = new URLSearchParams({ flagged: String(flagged), ...(agent && { agent: agent.key }) })
  const path = `console/runs/${page.run.id}/timeline?${query}`
  return (
    <section class="card panel" aria-label="Timeline">
      <div class="panel-head">
        <h2>Timeline</h2>
        <span class="quiet clip">{agent ? plain(agent.path.join(' › ')) : 'every agent, newest first'}</span>
        <div class="buttons">
          {agent && (
            <button type="button" class="toggle" onClick={showAll}>
              Every agent
            </button>
          )}
          <button type="button" class="toggle" aria-pressed={flagged} onClick={() => setFlagged(!flagged)}>
            Refused or held
          </button>
        </div>
      </div>
      {agent && (
        <div class="brief">
          {agent.task && <p dir="auto">{plain(agent.task)}</p>}
          <p class="quiet">
            {agent.access_from && `Access is ${agent.access}, set by ${plain(agent.access_from)}. `}
            {agent.grant && <code>{plain(agent.grant)}</code>}
          </p>
        </div>
      )}
      <Entries key={path} path={path} now={page.now} open={open} />
    </section>
  )
}

/** One page at a time, so that a run of any length costs the same. */
function Entries({ path, now, open }: { path: string; now: number; open: Props['open'] }): JSX.Element {
  const [starts, setStarts] = useState<number[]>([])
  const [visited, setVisited] = useState<number>()
  const { data } = useLive<Timeline>(starts.length > 0 ? `${path}&before=${starts.at(-1)}` : path)
  const entries = data?.entries ?? []
  const places = entries.map(({ n }) => n)
  const stop = tabStop(places, visited)
  const turnTo = (next: number[]) => (event: MouseEvent) => {
    ;(event.currentTarget as HTMLElement).closest('.scroll')?.scrollTo(0, 0)
    setStarts(next)
  }
  return (
    <div class="scroll">
      <ul class="timeline" onKeyDown={moveInList}>
        {entries.map((entry) => (
          <li key={entry.n} class={entry.outcome}>
            <button
              type="button"
              class="entry"
              data-row
              tabIndex={entry.n === stop ? 0 : -1}
              onFocus={() => setVisited(entry.n)}
              onClick={() => open(entry.n)}
            >
              <EntryLine entry={entry} now={now} />
            </button>
          </li>
        ))}
      </ul>
      {data && entries.length === 0 && <p class="empty">Nothing of this kind is in this gateway's history.</p>}
      {(data?.more || starts.length > 0) && (
        <p class="empty buttons">
          <button type="button" class="button" disabled={starts.length === 0} onClick={turnTo(starts.slice(0, -1))}>
            Newer
          </button>
          <button type="button" class="button" disabled={!data?.more} onClick={turnTo([...starts, places.at(-1) ?? 0])}>
            Older
          </button>
        </p>
      )}
    </div>
  )
}

function EntryLine({ entry, now }: { entry: Entry; now: number }): JSX.Element {
  const { at, outcome, observed, approved, agent, action, gist, rule } = entry
  return (
    <>
      <time class="cell" dateTime={new Date(at).toISOString()}>
        <span>{timeOfDay(at)}</span>
        <span>{earlierDay(at, now)}</span>
      </time>
      <OutcomeMark entry={entry} />
      <span class="cell">
        <span class="line">
          <strong class="actor clip">{outcome === 'admin' ? 'Operator' : plain(agent ?? '')}</strong>
          <code class="clip">{plain(action)}</code>
        </span>
        {gist && <span class="under clip">{plain(gist)}</span>}
      </span>
      <span class="cell end">
        {rule && (
          <span class={`tag clip ${outcome === 'deny' ? 'deny' : 'ask'}`} title={plain(entry.message ?? '')}>
            {plain(rule)}
          </span>
        )}
        <span class="under">{observed || entry.prompted ? outcomeName(entry) : ending(entry)}</span>
        {approved && <span class="under">approved</span>}
      </span>
    </>
  )
}
