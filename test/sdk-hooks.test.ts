// The hook that `remitOptions` gives the Claude Agent SDK, called as the SDK calls it.
import { expect, test } from 'vitest'
import { remitOptions } from '../gateway/adapters/claude-agent-sdk.ts'
import { verdictOf } from './hosts/support.ts'
import { scratch, startGateway } from './support/gateway.ts'

test('narrowing a run binds its query, and ending the run revokes the host token', async () => {
  const gateway = await startGateway({})
  const run = await gateway.startRun({ grant: { access: 'destructive' } })
  const [hook] = (await remitOptions(run)).hooks.PreToolUse[0].hooks
  const event = { hook_event_name: 'PreToolUse', session_id: 's1', cwd: scratch(), tool_name: 'Bash' }
  const use = async (command, id) => verdictOf(await hook({ ...event, tool_input: { command }, tool_use_id: id }))
  expect(await use('touch a', 'first')).toBe('allow')
  await run.narrow({ access: 'read' })
  expect(await use('touch a', 'second')).toBe('access-exceeded')
  await run.end()
  expect(await use('ls', 'third')).toBe('revoked')
})
