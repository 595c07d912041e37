import type { JSX } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { Overview } from '../observe/shapes.ts'
import { useLive, useOutside } from './live.ts'
import { RunList } from './run-list.tsx'
import { RunView } from './run-view.tsx'
import { setToken } from './session.ts'

const runInAddress = (): string | undefined => /\brun=([0-9a-f]{32})\b/.exec(location.hash)?.[1]

export function Shell(): JSX.Element {
  const [search, setSearch] = useState('')
  const { data, error } = useLive<Overview>(`console/runs?${new URLSearchParams({ search })}`)
  const chosen = useOutside('hashchange', runInAddress)
  const first = data?.runs[0]?.id
  const pending = data?.runs.reduce((sum, run) => sum + run.pending, 0) ?? 0
  // Pinned in the address, so that a busier run never takes the page from under a click.
  useEffect(() => {
    if (!chosen && first) location.replace(`#run=${first}`)
  }, [chosen, first])
  useEffect(() => {
    document.title = pending > 0 ? `(${pending}) Remit` : 'Remit'
  }, [pending])

  return (
    <div class="shell">
      <nav class="side" aria-label="Runs">
        <div class="brand">
          <img src="mark.svg" alt="" width="26" height="26" />
          <strong>Remit</strong>
          <span class={`status ${error ? 'offline' : 'active'}`}>{error ? 'stale' : 'live'}</span>
        </div>
        <input
          type="search"
          aria-label="Find a run"
          placeholder="Find a run, user or request"
          maxLength={200}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        {data && <RunList overview={data} chosen={chosen} searching={search !== ''} />}
        <div class="side-foot">
          <span>{data && `Version ${data.version}`}</span>
          <button type="button" class="link" onClick={() => setToken(null)}>
            Sign out
          </button>
        </div>
      </nav>
      <main>
        {error && (
          <p class="notice deny" role="alert">
            {error} Trying again.
          </p>
        )}
        {data?.notices.map((notice) => (
          <p key={notice} class="notice ask">
            {notice}
          </p>
        ))}
        {chosen && <RunView key={chosen} id={chosen} knownError={error} />}
        {!chosen && data && !first && (
          <div class="welcome">
            <h1>No runs yet</h1>
            <p class="quiet">A run appears here, with what its user asked for, as soon as an agent makes a call.</p>
          </div>
        )}
      </main>
    </div>
  )
}
