import { expect, test } from 'vitest'
import { freePort, remit } from '../support/cli.ts'
import { writeSetup } from '../support/gateway.ts'
import { tryTool } from '../support/mcp.ts'
import { startReceiver } from '../support/receiver.ts'
import { starter } from './support.ts'

// With no admin token in the configuration, so that the commands find the one that the gateway made.
async function start() {
  const { gateway, mock } = await starter()({ admin: { listen: `127.0.0.1:${await freePort()}` } })
  return { gateway, mock, cli: (...args) => remit(args, { cwd: gateway.dir }) }
}

test('remit runs shows the tree, narrows, lifts and revokes', async () => {
  const { gateway, cli } = await start()
  const run = await gateway.startRun({ run: 'standup', instruction: 'Sum up\u001b[2J\nthe bugs' })
  const lead = await run.delegate({ agent: 'lead', type: 'Plan', task: 'Split the work' })
  const reader = await lead.delegate({ agent: 'reader' })
  await lead.delegate({ agent: 'writer' })
  await run.delegate({ agent: 'checker' })

  expect((await cli('runs', 'list')).stdout).toMatch(/standup +user-17 +active .* 4 +Sum up\\u001b\[2J the bugs/)
  expect((await cli('runs', 'narrow', 'standup', '--access', 'read')).code).toBe(0)
  expect(await tryTool(gateway, run, 'write')).toBe('access-exceeded')
  expect((await cli('runs', 'lift', 'standup')).stdout).toContain('Lifted n1')
  expect(await tryTool(gateway, run, 'write')).toBe('allow')
  expect(await cli('runs', 'revoke', 'standup', 'leed')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has no agent leed'),
  })
  await cli('runs', 'revoke', 'standup', 'lead')
  expect(await tryTool(gateway, reader, 'read')).toBe('revoked')

  const tree = (await cli('runs', 'show', 'standup')).stdout.split('\n\n')[1]
  expect(tree.replace(/, ends in [\dhms ]+[hms]/g, '').split('\n')).toEqual([
    'main  active  {"access":"destructive"}',
    '├─ #1 lead (Plan)  ended  "Split the work"',
    '│  ├─ #1 reader  ended',
    '│  └─ #2 writer  ended',
    '└─ #2 checker  active',
    '',
  ])
  expect(gateway.records().flatMap((it) => it.admin?.action ?? [])).toEqual(['narrow', 'lift', 'revoke'])
})

test('remit approvals lists, approves and denies', async () => {
  const { gateway, mock, cli } = await start()
  const agent = await (await gateway.startRun({ instruction: 'Take care of the stale bugs' })).delegate()
  for (const issue of [1, 2]) await tryTool(gateway, agent, 'write', { issue })
  const { stdout } = await cli('approvals', 'list')
  expect(stdout).toMatch(/user said +Take care of the stale bugs/)
  const idOf = (issue) =>
    stdout
      .split('\n\n')
      .find((it) => it.includes(`mock/write {"issue":${issue}}`))
      .match(/ap-\w+/)[0]
  await Promise.all([cli('approvals', 'approve', idOf(1)), cli('approvals', 'deny', idOf(2))])
  expect(await Promise.all([1, 2].map((issue) => tryTool(gateway, agent, 'write', { issue })))).toEqual([
    'allow',
    'approval-denied',
  ])
  expect(mock.got()).toHaveLength(1)
})

test('they say so when no gateway is running', async () => {
  const { dir } = writeSetup({ admin: { listen: `127.0.0.1:${await freePort()}`, token: 'x' } })
  expect(await remit(['runs', 'list'], { cwd: dir })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Is `remit serve` running?'),
  })
})

test('a 200 that is not from a gateway is not reported as a change', async () => {
  const { url } = await startReceiver([200])
  const env = { REMIT_ADMIN_URL: url, REMIT_ADMIN_TOKEN: 'any' }
  expect(await remit(['runs', 'unlabel', 'standup', 'private'], { env })).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('not as Remit does'),
  })
})
