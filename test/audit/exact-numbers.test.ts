import { expect, test } from 'vitest'
import { SECRET, starter } from '../runs/support.ts'
import { remit } from '../support/cli.ts'
import { ADMIN_TOKEN } from '../support/gateway.ts'
import { decisionOf, post } from '../support/mcp.ts'

const NUMBERS = '"id":1234567890123456789,"x":1e999,"y":1.0,"z":[-0,1E2]'

function call(gateway, agent, members) {
  const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write","arguments":{${members}}}}`
  return post(gateway, 'mock', agent, body)
}

test.each([
  ['clean', 'masked', NUMBERS],
  ['masked', 'masked', `${NUMBERS},"note":"${SECRET}"`],
  ['fully logged', 'full', NUMBERS],
])('every reader of %s arguments sees the digits that are forwarded', async (_, mode, members) => {
  const { gateway, mock } = await starter()({ decision_log: { file: 'decisions.jsonl', arguments: mode } })
  const agent = await (await gateway.startRun()).delegate({ agent: 'writer' })
  const { id } = decisionOf((await call(gateway, agent, members)).message).approval
  const admin = async (path) =>
    (await fetch(`${gateway.adminUrl}/admin/v1${path}`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } })).text()
  const env = { REMIT_CONFIG: gateway.configFile, REMIT_ADMIN_URL: gateway.adminUrl }

  const approvals = await admin('/approvals')
  const run = JSON.parse(approvals).approvals[0].run_id
  const [entry] = JSON.parse(await admin(`/console/runs/${run}/timeline`)).entries
  const views = [approvals, await admin(`/console/runs/${run}`), await admin(`/console/entries/${entry.n}`)]
  for (const text of [gateway.logText(), ...views]) expect(text).toContain(NUMBERS)
  const gist = 'id: 1234567890123456789, x: 1e999, y: 1.0'
  expect(entry.gist).toContain(gist)
  if (members !== NUMBERS) {
    expect(gateway.logText()).not.toContain(SECRET)
    const [list, show] = await Promise.all([remit(['approvals', 'list'], { env }), remit(['log', 'show'], { env })])
    expect(list.stdout).toContain(NUMBERS)
    expect(show.stdout).toContain(gist)
  }

  await gateway.admin('POST', `/approvals/${id}`, { approve: true })
  await call(gateway, agent, members)
  expect(mock.got().map((it) => it.body)).toEqual([expect.stringContaining(members)])
})

test('a card number is masked by its own digits, however long and however written', async () => {
  const { gateway } = await starter()()
  await call(gateway, await gateway.startRun(), '"card":4539148803436467008,"other":4539148803436467.0')
  expect(gateway.decisions('tool')[0].input.arguments).toEqual({ card: '[masked:card]', other: '[masked:card]' })
})
