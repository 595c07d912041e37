import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { HeldList, HeldRow } from '../observe/shapes.ts'
import { linkTo } from './address.ts'
import { ApprovalCard } from './approval-card.tsx'
import { type Propose, rulesOf, withdraw } from './changes.ts'
import { useLive } from './live.ts'
import { Problem } from './problem.tsx'
import { useProposals } from './proposals.tsx'
import { Value } from './text.tsx'
import { plain, span } from './wording.ts'

/** A card may read long arguments, so cards are drawn this many at a time. */
const PAGE = 25

/** The calls that wait, oldest first, and the answers that stand for a whole agent. */
export function HeldCalls({ held, now, ...card }: HeldList & { propose: Propose; alone?: boolean }): JSX.Element {
  const [shown, setShown] = useState(PAGE)
  const waiting = held.filter(({ status }) => status === 'pending')
  const standing = held.filter(({ status }) => status !== 'pending')
  return (
    <>
      {waiting.length > 0 && (
        <section class="held" aria-label="Waiting for approval">
          {waiting.slice(0, shown).map((call) => (
            <ApprovalCard key={call.id} call={call} now={now} {...card} />
          ))}
          {waiting.length > shown && (
            <button type="button" class="button" onClick={() => setShown(shown + PAGE)}>
              Show more ({waiting.length - shown} left)
            </button>
          )}
        </section>
      )}
      {standing.length > 0 && (
        <ul class="card rows" aria-label="Standing answers">
          {standing.map((call) => (
            <Standing key={call.id} call={call} now={now} propose={card.propose} />
          ))}
        </ul>
      )}
    </>
  )
}

function Standing({ call, now, propose }: { call: HeldRow; now: number; propose: Propose }): JSX.Element {
  const approved = call.status === 'approved'
  return (
    <li>
      <span class={`tag ${approved ? 'allow' : 'deny'}`}>{approved ? 'Standing approval' : 'Standing denial'}</span>
      <span class="grow">
        Each call of <Value text={plain(call.agent.at(-1) ?? '')} /> that {rulesOf(call)} holds{' '}
        {approved ? 'goes through' : 'is refused'} for another {span(call.expires_at - now)}.{' '}
        <a class="link" href={linkTo({ approval: call.id })}>
          By <Value text={plain(call.by ?? 'an operator')} />
        </a>
      </span>
      {call.answerable && (
        <button type="button" class="button" onClick={() => propose(withdraw(call))}>
          Withdraw
        </button>
      )}
    </li>
  )
}

/** Every run's approvals, or with `id` the page of one, to which notifications link. */
export function ApprovalsPage({ id, knownError }: { id?: string; knownError?: string }): JSX.Element {
  const { data, error } = useLive<HeldList>(id ? `console/approvals/${id}` : 'console/approvals')
  const [propose, proposals] = useProposals()
  const one = id && data?.held[0]
  return (
    <div class="page">
      <h1 class={id ? 'spoken' : undefined}>{id ? 'Approval' : 'Approvals'}</h1>
      <Problem error={error} known={knownError} />
      {data && one && <ApprovalCard call={one} now={data.now} propose={propose} alone />}
      {data && !id && <HeldCalls {...data} propose={propose} alone />}
      {data?.held.length === 0 && <p class="card empty">Nothing is waiting.</p>}
      {proposals}
    </div>
  )
}
