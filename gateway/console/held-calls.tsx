import type { JSX } from 'preact'
import type { RunPage } from '../observe/shapes.ts'
import { Arguments } from './arguments.tsx'
import { answer, type Propose } from './changes.ts'
import { plain, span } from './wording.ts'

/** The oldest. The rest follow as these are answered. */
const SHOWN = 3

export function HeldCalls({ page: { held, now }, propose }: { page: RunPage; propose: Propose }): JSX.Element {
  return (
    <section class="held" aria-label="Waiting for approval">
      {held.slice(0, SHOWN).map((call) => {
        // The second click of a double click would land on the next call, once that has moved up.
        const reply = (approve: boolean, scope: 'call' | 'agent') => (event: MouseEvent) => {
          if (event.detail < 2) propose(answer(call, approve, scope))
        }
        return (
          <article key={call.id} class="card">
            <div>
              <p class="line">
                <span class="tag ask">Waiting for you</span>
                <span class="quiet">expires in {span(call.expires_at - now)}</span>
              </p>
              <h2>
                <bdi title={plain(call.agent.join(' › '))}>{plain(call.agent.at(-1) ?? '')}</bdi> wants to run{' '}
                <code>{plain(call.action)}</code>
              </h2>
              {call.reasons.map(({ rule, message }) => (
                <p key={rule + message} class="quiet">
                  {plain(message)}
                </p>
              ))}
            </div>
            <Arguments value={call.arguments} />
            <div class="buttons">
              <button type="button" class="button primary" onClick={reply(true, 'call')}>
                Approve once
              </button>
              <button type="button" class="button" onClick={reply(true, 'agent')}>
                Approve for agent
              </button>
              <button type="button" class="button danger" onClick={reply(false, 'call')}>
                Deny
              </button>
            </div>
          </article>
        )
      })}
      {held.length > SHOWN && <p class="quiet">{held.length - SHOWN} more are waiting behind these.</p>}
    </section>
  )
}
