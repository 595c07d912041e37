import { expect, test } from 'vitest'
import { openSnapshot } from '../../test/support/snapshot.ts'
import { describeTool } from '../upstream/tool-access.ts'

const tool = (name, brings = undefined) => ({
  kind: 'tool',
  method: 'tools/call',
  server: 'up',
  tool: describeTool('up', name, { readOnlyHint: true }),
  arguments: { value: {}, json: '{}' },
  brings,
})

test('a call that is refused after its commit keeps its label, on which a parallel call may rely', async () => {
  const flows = [{ after: ['private'], tools: ['up/send'] }]
  const { now, disk, principal, callerOf } = await openSnapshot({ flows })
  const caller = callerOf(principal([{ agent: 'main', grant: { access: 'read' } }]))
  const ruleFor = async (action) => (await now.admit(caller, action)).decision.reasons[0]?.rule ?? 'allow'
  expect(await ruleFor(tool('send'))).toBe('allow')

  // The second read comes between the first one's commit and its record, so it finds the label and writes nothing.
  const commit = now.store.commit.bind(now.store)
  let second: string | undefined
  now.store.commit = async (...change) => {
    now.store.commit = commit
    const committed = await commit(...change)
    second = await ruleFor(tool('lookup', ['private']))
    disk.full = true
    return committed
  }
  expect([await ruleFor(tool('lookup', ['private'])), second]).toEqual(['log-unavailable', 'allow'])
  disk.full = false
  expect(await ruleFor(tool('send'))).toBe('flow-not-allowed')
})
