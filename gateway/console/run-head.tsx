import type { JSX } from 'preact'
import type { NarrowingRow, RunPage } from '../observe/shapes.ts'
import { endRun, lift, makeReadOnly, type Propose } from './changes.ts'
import { InOrder, JsonText } from './text.tsx'
import { ago, json, plain, runName, STANDING } from './wording.ts'

const NARROWED_BY: Record<string, string> = { user: "the user's words", root: 'the root agent', admin: 'an operator' }
const LONG_INSTRUCTION = 240

const isReadOnly = ({ grant }: NarrowingRow): boolean => grant.access === 'read' && Object.keys(grant).length === 1

export function RunHead({
  page: { run, narrowings, now, changeable: mayChange },
  propose,
}: {
  page: RunPage
  propose: Propose
}): JSX.Element {
  const inForce = narrowings.filter(({ lifted }) => !lifted)
  const changeable = mayChange && run.status !== 'ended'
  const instruction = plain(run.instruction ?? '')
  return (
    <header class="run-head">
      <div class="title">
        <h1 class="clip" dir="auto">
          {runName(run.run)}
        </h1>
        <span class={`status ${run.status}`}>{STANDING[run.status]}</span>
        {run.revoked_by && (
          <span>
            by <bdi>{plain(run.revoked_by)}</bdi>
          </span>
        )}
        {run.started_at && <span class="quiet">started {ago(run.started_at, now)}</span>}
        {changeable && (
          <div class="buttons">
            {!inForce.some(isReadOnly) && (
              <button type="button" class="button" onClick={() => propose(makeReadOnly(run.id))}>
                Make read-only
              </button>
            )}
            <button type="button" class="button danger" onClick={() => propose(endRun(run.id))}>
              End run
            </button>
          </div>
        )}
      </div>
      <div class="card request">
        <figure>
          <figcaption title={`Vouched for by ${plain(run.issuer)}`}>
            <strong>
              <bdi>{plain(run.user)}</bdi>
            </strong>{' '}
            asked
          </figcaption>
          {instruction ? (
            <blockquote dir="auto" class={instruction.length > LONG_INSTRUCTION ? 'long' : undefined}>
              {instruction}
            </blockquote>
          ) : (
            <p class="quiet">This run's tokens carry no instruction.</p>
          )}
        </figure>
        <dl class="totals">
          <Total label="allowed" value={run.allowed} />
          <Total label="refused" value={run.denied} tone="deny" />
          <Total label="held" value={run.held} tone="ask" />
        </dl>
        {inForce.length > 0 && (
          <ul class="narrowings" aria-label="Narrowings">
            {inForce.map((it) => (
              <li key={it.id}>
                <span class="tag accent">narrowing {it.id}</span>
                <span>
                  <Limit {...it} />, set by {NARROWED_BY[it.by] ?? it.by}
                  {it.words && (
                    <>
                      : <q dir="auto">{plain(it.words)}</q>
                    </>
                  )}
                </span>
                {changeable && (
                  <button
                    type="button"
                    class="link"
                    aria-label={`Lift ${it.id}`}
                    onClick={() => propose(lift(run.id, it))}
                  >
                    Lift
                  </button>
                )}
              </li>
            ))}
          </ul>
        )}
      </div>
    </header>
  )
}

function Limit(narrowing: NarrowingRow): JSX.Element {
  const { summary, grant } = narrowing
  if (isReadOnly(narrowing)) return <strong>Read-only</strong>
  if (!summary)
    return (
      <code>
        <JsonText text={json(grant)} />
      </code>
    )
  return (
    <strong title={json(grant)}>
      <InOrder text={plain(summary.charAt(0).toUpperCase() + summary.slice(1))} />
    </strong>
  )
}

function Total({ label, value, tone }: { label: string; value: number; tone?: string }): JSX.Element {
  return (
    <div class={value > 0 ? tone : undefined}>
      <dt>{label}</dt>
      <dd>{value.toLocaleString()}</dd>
    </div>
  )
}
