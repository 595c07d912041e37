import type { JSX } from 'preact'
import { useEffect } from 'preact/hooks'
import type { Overview } from '../observe/shapes.ts'
import { AccountsPage } from './accounts.tsx'
import { type Address, go, isWhole, linkTo, useAddress } from './address.ts'
import { ApprovalsPage } from './held-calls.tsx'
import { useLive } from './live.ts'
import { Problem } from './problem.tsx'
import { RunList } from './run-list.tsx'
import { RunView } from './run-view.tsx'
import { setToken } from './session.ts'
import { InOrder, Value } from './text.tsx'
import { plain } from './wording.ts'

export function Shell(): JSX.Element {
  const address = useAddress()
  const { search = '', run, approval, page } = address
  const { data, error } = useLive<Overview>(`console/runs?${new URLSearchParams({ search })}`)
  const undecided = !run && !approval && !page && !search && isWhole(address)
  const first = data?.runs[0]?.id
  const pending = data?.pending ?? 0
  // The first run is pinned in the address, so that a busier one never takes the page from under a click.
  useEffect(() => {
    if (undecided && (first || pending > 0)) go(first ? { run: first } : { page: 'approvals' }, true)
  }, [undecided, first, pending])
  useEffect(() => {
    document.title = pending > 0 ? `(${pending}) Remit` : 'Remit'
  }, [pending])
  const tab = (name: string, label: string, badge = 0): JSX.Element => (
    <a class={`tab ${name}-tab`} href={linkTo({ page: name })} aria-current={page === name}>
      {label} {badge > 0 && <span class="tag ask">{badge}</span>}
    </a>
  )

  return (
    <div class={`shell ${page === 'runs' ? 'listing' : ''}`}>
      <nav class="side" aria-label="Runs">
        <div class="brand">
          <img src="mark.svg" alt="" width="26" height="26" />
          <strong>Remit</strong>
          <span class={`status ${error ? 'offline' : data ? 'active' : ''}`}>
            {error ? 'stale' : data ? 'live' : 'connecting'}
          </span>
        </div>
        <div class="tabs">
          {tab('runs', 'Runs')}
          {tab('approvals', 'Approvals', pending)}
          {data?.accounts && tab('accounts', 'Accounts')}
        </div>
        <input
          type="search"
          aria-label="Find a run"
          placeholder="Find a run, user, request or id"
          maxLength={200}
          value={search}
          onInput={(event) => go({ search: event.currentTarget.value }, true)}
        />
        {data?.found && (
          <a class="found link" href={`#${data.found.address}`}>
            <InOrder text={plain(data.found.label)} />
          </a>
        )}
        {data && <RunList overview={data} chosen={run} search={search} />}
        <div class="side-foot">
          <span class="clip" title={data && `${data.operator.roles.join(', ') || 'user'}, on Remit ${data.version}`}>
            <Value text={plain(data?.operator.name ?? '')} />
          </span>
          <button type="button" class="link" onClick={() => setToken(null)}>
            Sign out
          </button>
        </div>
      </nav>
      <main>
        <Problem error={error && `${error} Trying again.`} />
        {data?.notices.map((notice) => (
          <p key={notice} class="notice ask">
            {notice}
          </p>
        ))}
        <Content address={address} overview={data} error={error} />
      </main>
    </div>
  )
}

function Content({
  address,
  overview,
  error,
}: {
  address: Address
  overview?: Overview
  error?: string
}): JSX.Element | null {
  const { run, approval, page, search } = address
  if (!isWhole(address))
    return (
      <Welcome
        title="This link is incomplete"
        text="It was cut short or mistyped. Ask for it again, or choose a run."
      />
    )
  if (approval || page === 'approvals') return <ApprovalsPage key={approval} id={approval} knownError={error} />
  if (run) return <RunView key={run} id={run} knownError={error} />
  if (!overview) return null
  if (page === 'accounts') return <AccountsPage overview={overview} knownError={error} />
  if (overview.runs.length > 0 || search)
    return <Welcome title="Choose a run" text="Its agents and their calls show here." />
  const text = 'A run appears here, with what its user asked for, as soon as an agent makes a call.'
  return <Welcome title="No runs yet" text={text} />
}

function Welcome({ title, text }: { title: string; text: string }): JSX.Element {
  return (
    <div class="welcome">
      <h1>{title}</h1>
      <p class="quiet">{text}</p>
    </div>
  )
}
