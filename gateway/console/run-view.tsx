import type { JSX } from 'preact'
import type { RunPage } from '../observe/shapes.ts'
import { go, useAddress } from './address.ts'
import { AgentTree } from './agent-tree.tsx'
import { DecisionDrawer } from './decision-drawer.tsx'
import { HeldCalls } from './held-calls.tsx'
import { useLive } from './live.ts'
import { Problem } from './problem.tsx'
import { useProposals } from './proposals.tsx'
import { RunHead } from './run-head.tsx'
import { TimelineView } from './timeline.tsx'

export function RunView({ id, knownError }: { id: string; knownError?: string }): JSX.Element {
  const { data: page, error } = useLive<RunPage>(`console/runs/${id}`)
  const { agent: key, decision } = useAddress()
  const [propose, proposals] = useProposals()
  const agent = page?.agents.find((it) => it.key === key)
  return (
    <>
      <Problem
        error={error ?? (page && key && !agent ? 'This run has no such agent.' : undefined)}
        known={knownError}
      />
      {page && (
        <>
          <RunHead page={page} propose={propose} />
          <HeldCalls held={[...page.held, ...page.standing]} now={page.now} propose={propose} />
          <div class="panels">
            <AgentTree page={page} propose={propose} />
            <TimelineView page={page} agent={agent} propose={propose} />
          </div>
          {decision && <DecisionDrawer key={decision} id={decision} page={page} onClose={() => go({ decision: '' })} />}
        </>
      )}
      {proposals}
    </>
  )
}
