import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { AgentRow, RunPage } from '../observe/shapes.ts'
import { go, useAddress } from './address.ts'
import { AgentLine } from './agent-line.tsx'
import { branchesOf, descendantsOf } from './branches.ts'
import { type Propose, revoke } from './changes.ts'
import { moveInList, tabStop } from './keys.ts'
import { count } from './wording.ts'

interface Props {
  page: RunPage
  propose: Propose
}

/** Rows are drawn in pages of this many, and filters reach them all. */
const PAGE = 100
const FILTERS_FROM = 10

export function AgentTree({ page: { run, agents, now, changeable }, propose }: Props): JSX.Element {
  const { agent: chosen, find = '', troubled } = useAddress()
  const words = find.toLowerCase().split(/\s+/)
  const onlyRefused = troubled !== undefined
  const [shown, setShown] = useState(PAGE)
  const [visited, setVisited] = useState<string>()
  const keep = ({ path, type = '', task = '', denied, held }: AgentRow): boolean =>
    (!onlyRefused || denied + held > 0) &&
    words.every((word) => `${path.at(-1)}\n${type}\n${task}`.toLowerCase().includes(word))
  const all = branchesOf(agents, keep)
  const branches = all.slice(0, shown)
  const keys = branches.map(({ agent }) => agent.key)
  const stop = tabStop(keys, visited)
  const revocable = ({ status }: AgentRow): boolean =>
    changeable && run.status !== 'ended' && (status === 'active' || status === 'unadmitted')

  return (
    <section class="card panel" aria-label="Delegation">
      <div class="panel-head">
        <h2>Delegation</h2>
        <span class="quiet">{count(agents.length, 'agent')}</span>
        {(agents.length > FILTERS_FROM || find || onlyRefused) && (
          <div class="buttons">
            <input
              type="search"
              aria-label="Find an agent"
              placeholder="Find an agent"
              value={find}
              onInput={(event) => go({ find: event.currentTarget.value }, true)}
            />
            <button
              type="button"
              class="toggle"
              aria-pressed={onlyRefused}
              onClick={() => go({ troubled: onlyRefused ? '' : '1' })}
            >
              Refused or held
            </button>
          </div>
        )}
      </div>
      <div class="scroll">
        <div class="columns" aria-hidden="true">
          <span>Agent and task</span>
          <span>Access</span>
          <span>Remaining</span>
          <span>Calls</span>
        </div>
        <ul class="tree" onKeyDown={moveInList}>
          {branches.map((branch) => {
            const { agent } = branch
            const end = (): void => propose(revoke(run.id, agent.path, descendantsOf(agents, agent)))
            return (
              <AgentLine
                key={agent.key}
                branch={branch}
                now={now}
                chosen={agent.key === chosen}
                tabIndex={agent.key === stop ? 0 : -1}
                onFocus={() => setVisited(agent.key)}
                onChoose={() => go({ agent: agent.key === chosen ? '' : agent.key, before: '' })}
                onRevoke={revocable(agent) ? end : undefined}
              />
            )
          })}
        </ul>
        {all.length === 0 && <p class="empty">No agent to show.</p>}
        {all.length > shown && (
          <p class="empty">
            <button type="button" class="button" onClick={() => setShown(shown * 3)}>
              Show more ({(all.length - shown).toLocaleString()} left)
            </button>
          </p>
        )}
      </div>
    </section>
  )
}
