import { mkdirSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { startHost, verdictOf } from './support.ts'

const SCRIPT = "python3 -c 'print(1)'"
const BAN = 'Look around. Do not modify anything.'
const WRAPPED = { confine: '/state/remit-confine' }
const rewriteOf = (answer) => answer.hookSpecificOutput?.updatedInput?.command

async function setUp(settings, options) {
  const host = await startHost(settings, options)
  const run = (command, remit = WRAPPED) =>
    host.main.event('PreToolUse', { tool_name: 'Bash', tool_input: { command, timeout: 5 }, tool_use_id: 'c', remit })
  const setRules = (rules) => {
    mkdirSync(`${host.cwd}/.claude`, { recursive: true })
    writeFileSync(`${host.cwd}/.claude/settings.json`, JSON.stringify(rules))
  }
  return { ...host, run, setRules }
}

test('under a ban, only what cannot be judged is rewritten, and the host keeps its prompt', async () => {
  const { main, run } = await setUp()
  expect(await run(SCRIPT)).toEqual({})
  await main.say(BAN)
  expect((await run('npm test')).hookSpecificOutput).toEqual({
    hookEventName: 'PreToolUse',
    updatedInput: { command: "/state/remit-confine 'npm test'\nexit\nnpm test", timeout: 5 },
    additionalContext: expect.stringMatching(/^Remit ran this confined.*discarded\.$/),
  })
  expect(await run('ls')).toEqual({})
  for (const known of [`${SCRIPT} > a`, 'npm test && git push', 'npm install']) {
    expect(verdictOf(await run(known)), known).toBe('access-exceeded')
  }
  const refusal = (await run(SCRIPT, {})).hookSpecificOutput.permissionDecisionReason
  expect(refusal).toMatch(/such as cat, grep or jq/)
  expect(refusal).not.toMatch(/another way/)
  await main.say('ok, now go ahead and fix it')
  expect(verdictOf(await run(SCRIPT))).toBe('ask access-exceeded')
})

test("the user's own rules and hooks come first", async () => {
  const { main, run, setRules } = await setUp()
  await main.say(BAN)
  setRules({ permissions: { allow: ['Bash(python3:*)'], deny: ['Bash(perl *)'] } })
  const decisionOn = async (command) => (await run(command)).hookSpecificOutput.permissionDecision
  expect(await decisionOn(`${SCRIPT} | tail -5`)).toBe('allow')
  expect(await decisionOn(`${SCRIPT}; npm test`)).toBeUndefined()
  expect(await decisionOn(`${SCRIPT} && env perl -e 1`)).toBe('deny')
  setRules({ hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [{ command: 'rewrite-it' }] }] } })
  expect(await decisionOn(SCRIPT)).toBe('deny')
  for (const [matcher, decision] of [
    ['mcp__github__.*|Bash', 'deny'],
    ['mcp__github__(create|update)_.*|Edit', undefined],
  ]) {
    setRules({ hooks: { PreToolUse: [{ matcher, hooks: [{ command: 'rewrite-it' }] }] } })
    expect(await decisionOn(SCRIPT), matcher).toBe(decision)
  }
})

test('under a path limit, a rule that allows a command does not allow its redirections', async () => {
  const claims = { grant: { access: 'destructive', deny_write_paths: ['/work/tests'] } }
  const { run, setRules } = await setUp({}, { claims })
  const decisionOn = async (command) => (await run(command)).hookSpecificOutput.permissionDecision
  setRules({ permissions: { allow: ['Bash(npm test:*)'] } })
  expect([await decisionOn('npm test 2>&1'), await decisionOn('npm test >> ~/.bashrc')]).toEqual(['allow', undefined])
  setRules({ permissions: { allow: ['Bash'] } })
  expect(await decisionOn('npm test >> ~/.bashrc')).toBe('allow')
})

test('hosts.confine: off refuses, and observe mode leaves the command as it is', async () => {
  const claims = { grant: { access: 'read' } }
  expect(verdictOf(await (await setUp({ hosts: { confine: 'off' } }, { claims })).run(SCRIPT))).toBe('access-exceeded')
  expect(rewriteOf(await (await setUp({ mode: 'observe' }, { claims })).run(SCRIPT))).toBeUndefined()
})

test('under a path limit a program is confined, or else runs and the user is told once', async () => {
  const claims = { grant: { access: 'destructive', deny_write_paths: ['/work/tests'] } }
  const { run } = await setUp({}, { name: 'codex', claims })
  const confined = await run(SCRIPT)
  expect(confined.hookSpecificOutput.permissionDecision).toBe('allow')
  expect(rewriteOf(confined)).toMatch(/^env 'REMIT_CONFINE=.*"deny":\["\/work\/tests\/\*"\]/)
  expect(rewriteOf(await run('echo > "$f"'))).toContain('remit-confine')
  expect(verdictOf(await run('echo > "$f"', {}))).toBe('path-not-granted')
  expect(verdictOf(await run(`${SCRIPT}; rm /work/tests/a`))).toBe('path-not-granted')
  expect(await run(SCRIPT, {})).toEqual({ systemMessage: expect.stringContaining('not for programs') })
  expect(await run(SCRIPT, {})).toEqual({})
})

test('a long command is judged as a short one is', async () => {
  const { run } = await setUp({}, { claims: { grant: { access: 'destructive', deny_effects: ['push'] } } })
  expect(verdictOf(await run(`echo ${'a '.repeat(3000)}; git push`))).toBe('effect-not-granted')
})

test('PowerShell is not rewritten into a line for bash', async () => {
  const { main } = await setUp({}, { claims: { grant: { access: 'destructive', deny_write_paths: ['/work/tests'] } } })
  const call = { tool_name: 'PowerShell', tool_input: { command: 'npm test' }, tool_use_id: 'c', remit: WRAPPED }
  expect(await main.event('PreToolUse', call)).toEqual({ systemMessage: expect.stringContaining('not for programs') })
})
