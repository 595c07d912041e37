import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import { stringifyExact } from '../json/exact.ts'
import { INVISIBLE } from '../model/invisible.ts'
import type { HeldRow } from '../observe/shapes.ts'
import { linkTo } from './address.ts'
import { Arguments, isLong } from './arguments.tsx'
import { answer, type Propose, withdraw } from './changes.ts'
import { useLive } from './live.ts'
import { AgentPath, InOrder, Value } from './text.tsx'
import { count, exact, runName, span } from './wording.ts'

interface Props {
  call: HeldRow
  now: number
  propose: Propose
  /** The page around it does not say whose run it is in. */
  alone?: boolean
}

type Sent = Pick<HeldRow, 'arguments' | 'cut'>

const STATUS: Record<string, [label: string, tone: string]> = {
  pending: ['Waiting for you', 'ask'],
  approved: ['Approved', 'allow'],
  used: ['Approved and used', 'allow'],
  denied: ['Denied', 'deny'],
  expired: ['Expired', 'over'],
  revoked: ['Revoked with its agent', 'over'],
  withdrawn: ['Withdrawn', 'over'],
}

/** Who asks, why, and exactly what will run. */
export function ApprovalCard({ call, now, propose, alone }: Props): JSX.Element {
  const { data, error } = useLive<{ approval: Sent }>(call.cut ? `approvals/${call.id}` : undefined, { once: true })
  const sent = call.cut ? data?.approval : call
  const pending = call.status === 'pending'
  const [label, tone] =
    pending && !call.answerable ? ['Waiting', 'ask'] : (STATUS[call.status] ?? [call.status, 'over'])
  return (
    <article class={`card approval ${tone}`} aria-label={`Approval ${call.id}`}>
      <header>
        <p class="line">
          <span class="tag">{label}</span>
          {call.by && (
            <span>
              by <Value text={exact(call.by)} />
            </span>
          )}
          {(pending || call.answerable) && <span class="quiet">expires in {span(call.expires_at - now)}</span>}
          <a class="link permalink" href={linkTo({ approval: call.id })}>
            {call.id}
          </a>
        </p>
        <h2>
          <Value text={exact(call.agent.at(-1) ?? '')} /> {pending ? 'wants' : 'asked'} to run{' '}
          <code>
            <InOrder text={exact(call.action)} />
          </code>
        </h2>
      </header>
      <Context call={call} alone={alone} />
      <div class="sent">
        {sent ? <Arguments value={sent.arguments} /> : <p class="quiet">{error ?? 'Loading the call…'}</p>}
      </div>
      <footer>
        {call.obstacles.map((text) => (
          <p key={text} class="notice deny" role="note">
            {text}
          </p>
        ))}
        {sent && <Cautions {...sent} />}
        {pending && call.answerable && <Answers call={call} propose={propose} read={sent !== undefined} />}
        {pending && !call.answerable && <p class="quiet">Answering takes the approver role.</p>}
        {!pending && call.answerable && (
          <button type="button" class="button withdraw" onClick={() => propose(withdraw(call))}>
            Withdraw
          </button>
        )}
      </footer>
    </article>
  )
}

function Context({ call, alone }: Pick<Props, 'call' | 'alone'>): JSX.Element {
  const said = (text: string | undefined): JSX.Element | undefined => (text ? <Value text={exact(text)} /> : undefined)
  const run = <Value text={runName(call.run)} />
  const rows: [string, JSX.Element | false | undefined][] = [
    [
      'For',
      alone && (
        <>
          {said(call.user)}, in{' '}
          {call.run_visible ? (
            <a class="link" href={linkTo({ run: call.run_id })}>
              {run}
            </a>
          ) : (
            run
          )}
        </>
      ),
    ],
    ['They asked', alone && said(call.instruction)],
    [
      'Agent',
      <>
        <AgentPath path={call.agent} show={exact} /> <span class="type">{said(call.type)}</span>
      </>,
    ],
    ["Parent's task", said(call.parent_task)],
    ['Its task', said(call.task)],
    ...call.reasons.map(({ message }): [string, JSX.Element] => ['Held because', <InOrder text={exact(message)} />]),
    ['Reason given', said(call.reason)],
  ]
  return (
    <dl class="pairs context">
      {rows.map(
        ([name, value]) =>
          value && (
            <div>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  )
}

/** What the eye could miss, said beside the buttons. */
function Cautions({ arguments: sent, cut }: Sent): JSX.Element {
  const text = stringifyExact(sent) ?? ''
  const long = Object.entries(typeof sent === 'object' ? (sent ?? {}) : {}).filter(([, value]) => isLong(value))
  const hidden = text.match(INVISIBLE)?.length ?? 0
  const notes = [
    long.length > 0 &&
      `Too long to see at once: ${exact(long.map(([name]) => name).join(', '))}. Scroll it, or show it all.`,
    hidden > 0 && `It holds ${count(hidden, 'invisible character')}, written out above in the form \\u{…}.`,
    text.includes('[masked:') && 'Sensitive values are masked here. The call is sent with them.',
  ]
  // An approval that release 0.1.0 cut is one string, with no count.
  const isCut = cut !== undefined || typeof sent === 'string'
  return (
    <>
      {isCut && (
        <p class="notice deny" role="note">
          This call is cut short: {cut ? count(cut, 'character') : 'some characters'} that it sends cannot be shown.
        </p>
      )}
      {notes.map(
        (note) =>
          note && (
            <p class="notice ask" role="note">
              <InOrder text={note} />
            </p>
          ),
      )}
    </>
  )
}

/** Nothing can be approved until its arguments are on the page. */
function Answers({ call, propose, read }: Pick<Props, 'call' | 'propose'> & { read: boolean }): JSX.Element {
  const [reason, setReason] = useState('')
  // The second click of a double click would land on the next call, once that has moved up.
  const reply = (approve: boolean, scope: 'call' | 'agent') => (event: MouseEvent) => {
    if (event.detail < 2) propose(answer(call, { approve, scope, reason }))
  }
  return (
    <div class="answers">
      <input
        aria-label="Reason"
        placeholder="Reason (optional). The agent sees it."
        maxLength={1000}
        dir="auto"
        value={reason}
        onInput={(event) => setReason(event.currentTarget.value)}
      />
      <button type="button" class="button primary" disabled={!read} onClick={reply(true, 'call')}>
        Approve once
      </button>
      <button type="button" class="button" disabled={!read} onClick={reply(true, 'agent')}>
        Approve for agent
      </button>
      <button type="button" class="button danger" onClick={reply(false, 'call')}>
        Deny
      </button>
    </div>
  )
}
