import type { JSX } from 'preact'
import type { AccountRow, Overview } from '../observe/shapes.ts'
import { disconnect } from './changes.ts'
import { useLive } from './live.ts'
import { Problem } from './problem.tsx'
import { useProposals } from './proposals.tsx'
import { Value } from './text.tsx'
import { ago, plain, span } from './wording.ts'

/** Who has connected which upstream. The gateway never sends a credential itself. */
export function AccountsPage({ overview, knownError }: { overview: Overview; knownError?: string }): JSX.Element {
  // Listing opens every stored credential, so it is done on arrival and after a change, not each second.
  const { data, error } = useLive<{ credentials: AccountRow[] }>('credentials', { polls: false })
  const [propose, proposals] = useProposals()
  const { now, operator } = overview
  return (
    <div class="page">
      <h1>Connected accounts</h1>
      <Problem error={error} known={knownError} />
      {data && (
        <ul class="card rows" aria-label="Connected accounts">
          {data.credentials.map((it) => (
            <li key={it.id + it.upstream + it.connected_at}>
              <span class="tag accent">{plain(it.upstream)}</span>
              <span class="grow">
                <strong title={`Vouched for by ${plain(it.issuer)}`}>
                  <Value text={plain(it.user)} />
                </strong>{' '}
                <span class="quiet">
                  connected {ago(it.connected_at * 1000, now)}
                  {remark(it, now)}
                </span>
              </span>
              {operator.roles.includes('admin') && (
                <button type="button" class="button danger" onClick={() => propose(disconnect(it))}>
                  Disconnect
                </button>
              )}
            </li>
          ))}
          {data.credentials.length === 0 && <li class="empty">Nobody has connected an account.</li>}
        </ul>
      )}
      {proposals}
    </div>
  )
}

function remark({ current, expires_at }: AccountRow, now: number): string {
  if (!current) return ', and unused since the upstream was changed'
  if (expires_at === undefined) return ''
  return expires_at * 1000 > now ? `, expires in ${span(expires_at * 1000 - now)}` : ', expired'
}
