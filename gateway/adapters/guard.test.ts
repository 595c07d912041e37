import { expect, test, vi } from 'vitest'
import { Orchestrator, runAs } from '../sdk/index.ts'
import { generateKey } from '../token/keys.ts'
import { Guard } from './guard.ts'

test.for(['save_note', 'reader'])('%s does not run while the gateway is down', async (name) => {
  const fetch = () => Promise.reject(new Error('down'))
  const orchestrator = new Orchestrator({
    issuer: 'i',
    privateKey: generateKey(),
    gateway: 'http://gateway.example',
    fetch,
  })
  const run = await orchestrator.startRun({ user: 'u', grant: { access: 'destructive' } })
  const work = vi.fn()
  const call = runAs(run, () => new Guard({ subagents: { reader: {} } }).run({ name, input: { task: 'Read' } }, work))
  await expect(call).rejects.toMatchObject({ code: 'gateway-unavailable' })
  expect(work).not.toHaveBeenCalled()
})

test('a mistyped option is an error, and not a sub-agent without its grant', () => {
  expect(() => new Guard({ subAgents: {} })).toThrow('subAgents: unknown option')
})
