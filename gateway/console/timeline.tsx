import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { AgentRow, Entry, RunPage, Timeline } from '../observe/shapes.ts'
import { go, useAddress } from './address.ts'
import { AgentBrief } from './agent-brief.tsx'
import type { Propose } from './changes.ts'
import { moveInList, tabStop } from './keys.ts'
import { useLive } from './live.ts'
import { ending, OutcomeMark, outcomeName } from './outcome.tsx'
import { AgentPath, InOrder } from './text.tsx'
import { earlierDay, plain, timeOfDay } from './wording.ts'

interface Props {
  page: RunPage
  agent?: AgentRow
  propose: Propose
}

export function TimelineView({ page, agent, propose }: Props): JSX.Element {
  const flagged = useAddress().flagged !== undefined
  const query = new URLSearchParams({ flagged: String(flagged), ...(agent && { agent: agent.key }) })
  const path = `console/runs/${page.run.id}/timeline?${query}`
  return (
    <section class="card panel" aria-label="Timeline">
      <div class="panel-head">
        <h2>Timeline</h2>
        <span class="quiet clip">{agent ? <AgentPath path={agent.path} /> : 'every agent, newest first'}</span>
        <div class="buttons">
          {agent && (
            <button type="button" class="toggle" onClick={() => go({ agent: '', before: '' })}>
              Every agent
            </button>
          )}
          <button
            type="button"
            class="toggle"
            aria-pressed={flagged}
            onClick={() => go({ flagged: flagged ? '' : '1', before: '' })}
          >
            Refused or held
          </button>
        </div>
      </div>
      {agent && <AgentBrief page={page} agent={agent} propose={propose} />}
      <Entries key={path} path={path} now={page.now} />
    </section>
  )
}

/** One page at a time, so that a run of any length costs the same. */
function Entries({ path, now }: { path: string; now: number }): JSX.Element {
  const starts = useAddress().before?.split('.').map(Number) ?? []
  const [visited, setVisited] = useState<number>()
  const { data } = useLive<Timeline>(starts.length > 0 ? `${path}&before=${starts.at(-1)}` : path)
  const entries = data?.entries ?? []
  const places = entries.map(({ n }) => n)
  const stop = tabStop(places, visited)
  const turnTo = (next: number[]) => (event: MouseEvent) => {
    ;(event.currentTarget as HTMLElement).closest('.scroll')?.scrollTo(0, 0)
    go({ before: next.join('.') })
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
              onClick={() => go({ decision: entry.id ?? String(entry.n) })}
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
          <strong class="actor clip" dir="auto">
            {plain(outcome === 'admin' ? (entry.by ?? 'Operator') : (agent ?? ''))}
          </strong>
          <code class="clip">
            <InOrder text={plain(action)} />
          </code>
        </span>
        {gist && (
          <span class="under clip">
            <InOrder text={plain(gist)} />
          </span>
        )}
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
