import type { JSX } from 'preact'
import type { AgentRow, RunPage } from '../observe/shapes.ts'
import { linkTo } from './address.ts'
import { type Propose, removeLabel } from './changes.ts'
import { InOrder, JsonText } from './text.tsx'
import { plain } from './wording.ts'

/** What the chosen agent was asked to do, what binds it, and what it has read. */
export function AgentBrief({
  page,
  agent,
  propose,
}: {
  page: RunPage
  agent: AgentRow
  propose: Propose
}): JSX.Element {
  return (
    <div class="brief">
      {agent.task && <p dir="auto">{plain(agent.task)}</p>}
      <p class="quiet">
        {agent.access_from && <InOrder text={`Access is ${agent.access}, set by ${plain(agent.access_from)}. `} />}
        {agent.grant && (
          <code>
            <JsonText text={plain(agent.grant)} />
          </code>
        )}
      </p>
      {agent.quarantine && <p class="quiet">It is in quarantine: its labels do not reach its ancestors.</p>}
      {agent.labels?.map(({ label, agent: reader, call, decision }) => (
        <p key={label} class="line">
          <bdi class="tag accent">{label}</bdi>
          <a class="link clip" href={linkTo({ run: page.run.id, agent: agent.key, decision })}>
            <InOrder text={plain(`from ${call}, read by ${reader}`)} />
          </a>
          {page.changeable && page.run.status !== 'ended' && (
            <button
              type="button"
              class="link"
              aria-label={`Remove ${label}`}
              onClick={() => propose(removeLabel(page.run.id, label))}
            >
              Remove
            </button>
          )}
        </p>
      ))}
    </div>
  )
}
