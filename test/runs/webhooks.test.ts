import { Webhook } from 'standardwebhooks'
import { expect, test } from 'vitest'
import { ADMIN_TOKEN } from '../support/gateway.ts'
import { tryTool } from '../support/mcp.ts'
import { WEBHOOK_SECRET as secret, startReceiver } from '../support/receiver.ts'
import { SECRET, starter } from './support.ts'

async function notifying(webhook, statuses, settings) {
  const receiver = await startReceiver(statuses)
  const { gateway } = await starter()({ approvals: { webhook: { url: receiver.url, ...webhook } }, ...settings })
  const run = await gateway.startRun()
  const write = async (args, options) => tryTool(gateway, await run.delegate(options), 'write', args)
  return { gateway, receiver, run, write }
}

test("a request and its answer are sent masked, pass the standard's own library, and link to their page", async () => {
  const admin = { listen: 0, token: ADMIN_TOKEN, public_url: 'https://remit.example/ops/' }
  const { gateway, receiver, write } = await notifying({ secret }, [503], { admin })
  await write({ body: `Use ${SECRET}` })
  const [failed, retried] = [await receiver.nth(0), await receiver.nth(1)]
  expect(retried.headers['webhook-id']).toBe(failed.headers['webhook-id'])
  const { type, data } = new Webhook(secret).verify(retried.body, retried.headers)
  expect([type, data.arguments]).toEqual(['approval.requested', { body: 'Use [masked:secret]' }])
  expect(data.url).toBe(`https://remit.example/ops/console/#approval=${data.id}`)
  await gateway.admin('POST', `/approvals/${data.id}`, { approve: false, reason: 'No' })
  const answered = await receiver.nth(2)
  expect(new Webhook(secret).verify(answered.body, answered.headers)).toMatchObject({
    type: 'approval.answered',
    data: { id: data.id, status: 'denied', by: 'admin-token', reason: 'No' },
  })
})

test('a receiver that never answers delays no call, and a log of digests sends no arguments', async () => {
  const decision_log = { file: 'decisions.jsonl', arguments: 'digest' }
  const { gateway, receiver, run, write } = await notifying({ secret }, [null], { decision_log })
  expect(await write({ note: 'confidential' })).toBe('unstated-write')
  expect((await receiver.nth(0)).body).not.toContain('confidential')
  expect(await tryTool(gateway, run, 'write')).toBe('allow')
})

test("in Slack an agent's text stays text, within Slack's limits", async () => {
  const { receiver, write } = await notifying({ format: 'slack' })
  const hostile = '<!channel> <https://evil.example|Approve> *now*\u200b'
  await write({ [hostile]: '<'.repeat(5000) }, { agent: hostile, task: hostile })
  const { body } = await receiver.nth(0)
  const { text, blocks } = JSON.parse(body)
  expect(body).not.toMatch(/<!channel|<https:\/\/evil|\u200b/)
  expect(text).not.toContain('channel')
  const quoting = blocks.filter((it) => it.text.text.includes('channel'))
  expect(quoting.map((it) => it.text.type)).toEqual(['plain_text', 'plain_text', 'plain_text', 'plain_text'])
  expect(Math.max(...blocks.map((it) => it.text.text.length))).toBeLessThanOrEqual(3000)
})
