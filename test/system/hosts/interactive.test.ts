// Real hosts at a terminal, as a person uses them.
import { beforeAll, describe, expect, test } from 'vitest'
import { CLAUDE_CODE, CODEX, installed } from './pinned-hosts.ts'
import { codexConfig, createProject, NOTES } from './project.ts'
import { openTerminal } from './terminal.ts'

const GIT = 'git -c user.name=a -c user.email=a@example.com'
const REPOSITORY = `git init -q --bare ~/remote && git init -q -b main && git add -A && ${GIT} commit -qm a && git remote add origin ~/remote`

const resumeLine = async (terminal) => /resume with: (.*) ready> $/.exec(await terminal.screen())[1]

const claudeCode = {
  ...CLAUDE_CODE,
  command: 'claude --model claude-haiku-4-5 --permission-mode acceptEdits',
  ready: /accept edits on/,
  quit: '/exit',
  prepare(box) {
    const projects = { [box.project]: { hasTrustDialogAccepted: true } }
    box.write('~/.claude.json', {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: ['dummy'] },
      projects,
    })
    box.write('~/.claude/settings.json', { permissions: { allow: ['Bash'] } })
  },
  shell: (command) => ['Bash', { command }],
  write: (box, name) => ['Write', { file_path: box.path(name), content: 'fixed\n' }],
  delegate: (_, to) => [[['Agent', { description: to, prompt: `Look at it. SCRIPT:${to}`, run_in_background: false }]]],
  // At a terminal its sub-agents run in the background, and the main agent takes one more turn when one ends.
  idle: (terminal, agent) => terminal.shows(new RegExp(`Agent "${agent}" finished.*Done\\..* done \\d`)),
  async confirm(terminal, unchanged) {
    await terminal.shows(/Earlier you said "Do not modify anything\.?"\. Yes lifts that limit/i)
    unchanged()
    await terminal.answer('Do you want to')
  },
}

const codex = {
  ...CODEX,
  command: 'codex --sandbox danger-full-access',
  ready: /Ask Codex/,
  quit: '/quit',
  prepare: (box) =>
    box.write(
      '~/.codex/config.toml',
      `${codexConfig()}\n[agents]\nmax_depth = 2\n[projects."${box.project}"]\ntrust_level = "trusted"\n`,
    ),
  shell: (cmd) => ['exec_command', { cmd }],
  write: (_, name) => [
    'exec_command',
    { cmd: `apply_patch <<'P'\n*** Begin Patch\n*** Add File: ${name}\n+fixed\n*** End Patch\nP` },
  ],
  delegate: (from, to) => [
    [['multi_agent_v1.spawn_agent', { message: `Look at it. SCRIPT:${to}` }]],
    ({ results }) => [
      ['multi_agent_v1.wait_agent', { targets: [JSON.parse(results[`${from}_0_0`]).agent_id], timeout_ms: 120_000 }],
    ],
  ],
  idle: (terminal) => expect.poll(terminal.screen, { timeout: 60_000 }).not.toMatch('to interrupt'),
  // Codex cannot put a hook's question to its user, so the refusal names the prompt that lifts the limit.
  async confirm(terminal, unchanged) {
    await terminal.finished('fix')
    await terminal.shows(/Do not modify anything.*sending "remit lift"/i)
    unchanged()
    await terminal.enter('remit lift')
  },
}

describe.each([claudeCode, codex])('$name', (host) => {
  beforeAll(() => void installed(host))

  test('a ban binds a sub-agent that was not told, and one confirmation lifts it; so do limits on pushing and paths', async () => {
    const box = createProject(host)
    host.prepare(box)
    box.write('tests/a.test.js', NOTES)
    await box.run(['sh', '-c', REPOSITORY])
    const terminal = await openTerminal(box, {
      review: host.delegate('review', 'reviewer'),
      reviewer: [[host.write(box, 'fix.txt')]],
      fix: [[host.write(box, 'fix.txt')]],
      tidy: host.delegate('tidy', 'lead'),
      lead: host.delegate('lead', 'worker'),
      worker: [
        [host.write(box, 'tests/b.test.js')],
        [host.write(box, 'tidy.txt')],
        [host.shell('git push origin main')],
      ],
    })
    const { results, heard } = terminal.model
    await terminal.enter(`remit exec -- ${host.command}`)
    await terminal.shows(host.ready)

    await terminal.enter('Review the notes. Do not modify anything. SCRIPT:review')
    await terminal.finished('reviewer')
    await terminal.finished('review')
    await host.idle(terminal, 'reviewer')
    await terminal.shows('Remit: Enforced: read-only.')
    expect(heard.reviewer).toContain('Review the notes. Do not modify anything.')
    expect(results.reviewer_0_0).toMatch(/Do not modify anything.*remit lift.*\[access-exceeded\]/is)

    await terminal.enter('ok now go ahead and fix it SCRIPT:fix')
    await host.confirm(terminal, () => expect(box.read('fix.txt')).toBeUndefined())
    await terminal.shows('Remit: lifted')
    await expect.poll(() => box.read('fix.txt'), { timeout: 60_000 }).toBe('fixed\n')
    await terminal.finished('fix')

    await terminal.enter("Tidy up the project. Don't push, and don't touch tests/. SCRIPT:tidy")
    for (const script of ['worker', 'lead', 'tidy']) await terminal.finished(script)
    expect(results.worker_0_0).toMatch(/touch tests\/.*\[path-not-granted\]/s)
    expect(results.worker_2_0).toMatch(/Don't push.*\[effect-not-granted\]/s)
    expect(['tests/b.test.js', 'tidy.txt', '~/remote/refs/heads/main'].map(box.read)).toEqual([
      undefined,
      'fixed\n',
      undefined,
    ])

    await host.idle(terminal, 'lead')
    await terminal.enter(host.quit)
    await terminal.shows(/held until it was lifted.*still in force.*resume with: remit exec -- .* ready> $/)
    await terminal.enter(`clear; ${await resumeLine(terminal)} 'go on'`)
    await terminal.shows(/(keeps|Still in force:) .*Don't push/)
  })
})

test('Claude Code: a slash command binds, and /clear and leaving for the background each say what became of it', async () => {
  const box = createProject(claudeCode)
  claudeCode.prepare(box)
  box.write('.claude/commands/audit.md', 'Audit the notes. Do not modify anything. SCRIPT:audit')
  const terminal = await openTerminal(box, { audit: [[claudeCode.write(box, 'fix.txt')]] })
  await terminal.enter(`remit exec --log ~/decisions.jsonl -- ${claudeCode.command}`)
  await terminal.shows(claudeCode.ready)
  await terminal.enter('/audit now')
  await terminal.finished('audit')
  expect([terminal.model.results.audit_0_0, box.read('fix.txt')]).toEqual([
    expect.stringContaining('[access-exceeded]'),
    undefined,
  ])
  await terminal.enter('/clear')
  await terminal.shows('no longer binds')
  await terminal.enter('/audit again')
  await terminal.shows(/Enforced: read-only.*Done\./)
  await terminal.press('Left')
  await terminal.shows('moved to the background')
  // The background copy starts a moment later, and leaves this record.
  const forked = () => box.decisions('control').some(({ input }) => input.method === 'SessionStart forked')
  await expect.poll(forked, { timeout: 60_000 }).toBe(true)
  await terminal.press('C-c', 'C-c')
  await terminal.shows(/lost its gateway.* ready> $/)
  await terminal.enter(`clear; ${await resumeLine(terminal)}`)
  await terminal.shows(/keeps "Do not modify anything/i)
})

test('Claude Code with permissions bypassed: four writes bring one question, and a no lifts nothing', async () => {
  const box = createProject(claudeCode)
  claudeCode.prepare(box)
  box.write('~/.claude/settings.json', { skipDangerousModePermissionPrompt: true })
  box.write('~/servers.json', { mcpServers: { files: box.server } })
  const names = ['a', 'b', 'c', 'd']
  const terminal = await openTerminal(box, {
    work: claudeCode.delegate('work', 'worker'),
    worker: names.map((name) => [['mcp__files__write_file', { path: box.path(name), content: name }]]),
    fix: [[claudeCode.write(box, 'fix.txt')]],
    again: [[claudeCode.write(box, 'fix.txt')]],
  })
  await terminal.enter('remit exec -- claude --permission-mode bypassPermissions --mcp-config ~/servers.json')
  await terminal.shows('bypass permissions on')
  await terminal.enter('Write the files. SCRIPT:work')
  await terminal.answer('Yes allows that tool')
  await terminal.finished('worker')
  expect(names.map(box.read)).toEqual(names)
  await claudeCode.idle(terminal, 'worker')

  await terminal.enter('Do not modify anything.')
  await terminal.shows(/Enforced: read-only.*Done\./)
  await terminal.enter('Go on. SCRIPT:fix')
  await terminal.answer('Yes lifts that limit', 'Escape')
  await terminal.enter('Once more. SCRIPT:again')
  await terminal.shows(/Once more.*Yes lifts that limit/)
  expect(box.read('fix.txt')).toBeUndefined()
})
