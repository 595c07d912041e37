import type { JSX } from 'preact'
import type { AgentRow } from '../observe/shapes.ts'
import type { Branch } from './branches.ts'
import { InOrder } from './text.tsx'
import { plain, STANDING, span } from './wording.ts'

interface Props {
  branch: Branch
  now: number
  chosen: boolean
  tabIndex: number
  onFocus(): void
  onChoose(): void
  onRevoke?: () => void
}

const STRIP_LENGTH = 14
const UNSTATED = { ask: 'asks to write', deny: 'no MCP writes' }

export function AgentLine({ branch, now, chosen, tabIndex, onFocus, onChoose, onRevoke }: Props): JSX.Element {
  const { agent, guides, parent } = branch
  const name = plain(agent.path.at(-1) ?? '')
  const task = plain(agent.task ?? (guides.length === 0 ? 'Acts for the user' : 'No task stated'))
  return (
    <li class={agent.status}>
      <button type="button" data-row tabIndex={tabIndex} aria-pressed={chosen} onFocus={onFocus} onClick={onChoose}>
        <span class="who">
          {guides.map((guide) => (
            <span class={`guide ${guide}`} />
          ))}
          <span class={`node ${parent ? 'parent' : ''}`}>
            <span class={`dot ${agent.status}`} />
          </span>
          <span class="cell">
            <span class="line">
              <strong class="clip" dir="auto">
                {name}
              </strong>
              {agent.type && (
                <span class="type clip" dir="auto">
                  {plain(agent.type)}
                </span>
              )}
              {agent.labels && (
                <span class="tag accent clip" title="The labels of what it has read">
                  <InOrder text={agent.labels.map(({ label }) => label).join(', ')} />
                </span>
              )}
            </span>
            {guides.length > 0 && <span class="spoken">under {plain(agent.path.at(-2) ?? '')}</span>}
            <span class="under clip" title={task} dir="auto">
              {task}
            </span>
          </span>
        </span>
        <Access agent={agent} />
        <Left agent={agent} now={now} />
        <Calls agent={agent} />
      </button>
      {onRevoke && (
        <button
          type="button"
          class="button revoke"
          tabIndex={tabIndex}
          aria-label={`Revoke ${name}`}
          onClick={onRevoke}
        >
          Revoke
        </button>
      )}
    </li>
  )
}

function Access({ agent: { access, access_from, claimed, unstated } }: { agent: AgentRow }): JSX.Element {
  return (
    <span class="cell" title={access_from && `Set by ${plain(access_from)}`}>
      <span class={`access ${access ?? ''}`}>{access ?? 'unknown'}</span>
      <span class="under">{claimed ? `claims ${claimed}` : unstated && UNSTATED[unstated]}</span>
    </span>
  )
}

function Left({
  agent: { status, expires_at, budget, revoked_by },
  now,
}: {
  agent: AgentRow
  now: number
}): JSX.Element {
  return (
    <span class="cell">
      <span>{status === 'active' && expires_at ? span(expires_at - now) : STANDING[status]}</span>
      {revoked_by && (
        <span class="under clip" title={plain(revoked_by)}>
          by <bdi>{plain(revoked_by)}</bdi>
        </span>
      )}
      {status === 'active' && budget && (
        <span class={`under ${budget.left === 0 ? 'deny' : ''}`} title={`${budget.left} calls left of ${budget.max}`}>
          {budget.left} of {budget.max} calls
        </span>
      )}
    </span>
  )
}

/** Refusals stand taller as well as differing in colour. */
function Calls({ agent: { recent, allowed, denied, held } }: { agent: AgentRow }): JSX.Element {
  return (
    <span class="cell">
      <span class="strip" aria-hidden="true">
        {[...recent.slice(-STRIP_LENGTH)].map((outcome) => (
          <i class={outcome} />
        ))}
      </span>
      <span class="under clip">
        {denied + held === 0 && `${allowed.toLocaleString()} allowed`}
        {denied > 0 && <span class="deny">{denied.toLocaleString()} refused </span>}
        {held > 0 && <span class="ask">{held.toLocaleString()} held</span>}
      </span>
    </span>
  )
}
