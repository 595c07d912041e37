import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { remit } from './support/cli.ts'
import { scratch, startGateway } from './support/gateway.ts'

test("an orchestrator reads its instruction, enforces it, and briefs a sub-agent in the user's words", async () => {
  const gateway = await startGateway({})
  const instruction = "Fix the build, but don't push and leave package.json alone"
  const root = await gateway.startRun({ instruction, grant: { access: 'destructive' } })
  const { limits, summary } = await root.readLimits({ folder: '/srv/app' })
  expect(summary).toBe('Enforced: no pushing, no changes to package.json.')
  for (const { grant } of limits) await root.narrow(grant)

  const child = await root.delegate({ task: 'Fix the build', grant: { access: 'destructive' } })
  const ruleOf = async (tool, args) => (await child.decide(tool, args)).reasons[0]?.rule
  expect(await ruleOf('host/Bash', { command: 'git push' })).toBe('effect-not-granted')
  expect(await ruleOf('host/Write', { file_path: '/srv/app/package.json' })).toBe('path-not-granted')
  expect(await ruleOf('host/Write', { file_path: '/srv/app/index.js' })).toBeUndefined()
  const briefing = await child.briefing()
  expect(briefing).toContain(JSON.stringify(instruction))
  expect(briefing).toContain('/srv/app/package.json')

  await expect(root.readLimits({ folder: 'app' })).rejects.toThrow('absolute folder')
  await expect((await gateway.startRun()).readLimits({ instruction: 'x'.repeat(16_385) })).rejects.toThrow(
    'instruction',
  )
})

test('a limit binds from the middle of an instruction that is too long for the token', async () => {
  const gateway = await startGateway({})
  const filler = 'The build is red on the main branch. '.repeat(60)
  const grant = { access: 'destructive' }
  const root = await gateway.startRun({ instruction: `${filler}Do not push. ${filler}\ud83d`, grant })
  await root.enforceLimits()
  expect((await root.decide('host/Bash', { command: 'git push' })).reasons[0]?.rule).toBe('effect-not-granted')
  const tooLong = await gateway.startRun({ instruction: filler.repeat(8), grant })
  await expect(tooLong.enforceLimits()).rejects.toMatchObject({ code: 'invalid-usage' })
})

test('remit limits shows what a prompt would do, and offers standing rules apart from it', async () => {
  const cwd = scratch()
  mkdirSync(join(cwd, 'backend'))
  writeFileSync(join(cwd, 'CLAUDE.md'), '\ufeff# Rules\r\n- Never push.\r\n- Do not add new dependencies.\r\n')
  const text = await remit(['limits', 'dont touch the backend'], { cwd })
  expect(text.stdout).toMatch(/no changes to backend +enforced +dont touch the backend/)
  expect(text.stdout).toContain(`remit exec --grant '{"deny_effects":["push","install"]}' -- claude`)
  const json = JSON.parse((await remit(['limits', '-', '--json'], { cwd, input: 'no sub-agents' })).stdout)
  expect(json).toMatchObject({ grant: { delegate: false }, standing: { grant: { deny_effects: ['push', 'install'] } } })
  expect(json.limits).toHaveLength(1)
})
