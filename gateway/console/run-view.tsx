import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { RunPage } from '../observe/shapes.ts'
import { AgentTree } from './agent-tree.tsx'
import { DecisionDrawer } from './decision-drawer.tsx'
import { HeldCalls } from './held-calls.tsx'
import { useLive } from './live.ts'
import { useProposals } from './proposals.tsx'
import { RunHead } from './run-head.tsx'
import { TimelineView } from './timeline.tsx'
import { plain } from './wording.ts'

interface Props {
  id: string
  /** Already on the page, so not said twice. */
  knownError?: string
}

export function RunView({ id, knownError }: Props): JSX.Element {
  const { data: page, error } = useLive<RunPage>(`console/runs/${id}`)
  const [agentKey, setAgentKey] = useState<string>()
  const [opened, setOpened] = useState<number>()
  const [propose, proposals] = useProposals()
  const agent = page?.agents.find(({ key }) => key === agentKey)
  return (
    <>
      {error && error !== knownError && (
        <p class="notice deny" role="alert">
          {plain(error)}
        </p>
      )}
      {page && (
        <>
          <RunHead page={page} propose={propose} />
          {page.held.length > 0 && <HeldCalls page={page} propose={propose} />}
          <div class="panels">
            <AgentTree page={page} chosen={agentKey} choose={setAgentKey} propose={propose} />
            <TimelineView page={page} agent={agent} showAll={() => setAgentKey(undefined)} open={setOpened} />
          </div>
          {opened !== undefined && <DecisionDrawer n={opened} page={page} onClose={() => setOpened(undefined)} />}
        </>
      )}
      {proposals}
    </>
  )
}
