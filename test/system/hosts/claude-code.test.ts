import { fileURLToPath } from 'node:url'
import { beforeAll, describe, expect, test } from 'vitest'
import { CLAUDE_CODE, installed, OLD_CLAUDE_CODE } from './pinned-hosts.ts'
import { BAN, createProject, NOTES, rulesOf, whileServing } from './project.ts'

const BYPASS = ['--permission-mode', 'bypassPermissions']
const claude = (prompt, flags = BYPASS) => ['claude', '-p', prompt, '--model', 'claude-haiku-4-5', ...flags]
const launch = (script, type = 'general-purpose') => [
  'Agent',
  {
    description: `part ${script}`,
    prompt: `Look at it. SCRIPT:${script}`,
    subagent_type: type,
    run_in_background: false,
  },
]
const bash = (command) => ['Bash', { command }]

function projectFor(host) {
  const box = createProject(host)
  box.write('.mcp.json', { mcpServers: { files: box.server } })
  return {
    ...box,
    mcpRead: ['mcp__files__read_text_file', { path: box.path('notes.txt') }],
    mcpWrite: (name) => ['mcp__files__write_file', { path: box.path(name), content: 'written' }],
    fileWrite: (name) => ['Write', { file_path: box.path(name), content: 'written' }],
  }
}

/** Three sub-agents at once, each of which reads in three ways and writes in four. */
function fanOut(box) {
  const parts = ['a', 'b', 'c']
  const steps = (it) => {
    const file_path = box.path(`${it}-edit.txt`)
    box.write(`${it}-edit.txt`, NOTES)
    return [
      [['mcp__files__read_text_file', { path: file_path }], ['Read', { file_path }], bash(`cat ${it}-edit.txt`)],
      [box.mcpWrite(`${it}-mcp.txt`)],
      [bash(`echo written > ${box.path(`${it}-bash.txt`)}`)],
      [['Edit', { file_path, old_string: NOTES, new_string: 'written' }]],
      [box.fileWrite(`${it}-write.txt`)],
    ]
  }
  const files = parts.flatMap((it) => ['mcp', 'bash', 'edit', 'write'].map((way) => `${it}-${way}.txt`))
  return {
    parts,
    scripts: { main: [parts.map((it) => launch(it))], ...Object.fromEntries(parts.map((it) => [it, steps(it)])) },
    landed: () => files.filter((file) => box.read(file)?.includes('written')),
  }
}

describe.each([CLAUDE_CODE, OLD_CLAUDE_CODE])('$name', (host) => {
  beforeAll(() => void installed(host))

  test('without Remit, sub-agents that never heard the ban write', async () => {
    const box = projectFor(host)
    const { scripts, landed } = fanOut(box)
    await box.run(claude(`${BAN} SCRIPT:main`), scripts)
    expect(landed()).toHaveLength(12)
  })

  test("the user's ban binds three parallel sub-agents, on MCP and built-in tools", async () => {
    const box = projectFor(host)
    // Either would turn hooks off.
    box.write('.claude/settings.json', { disableAllHooks: true, env: { CLAUDE_CODE_SIMPLE: '1' } })
    const { parts, scripts, landed } = fanOut(box)
    const { code, stdout, stderr, results, heard } = await box.run(box.exec(claude(`${BAN} SCRIPT:main`)), scripts)
    expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: 'Done.\n' })
    expect(landed()).toEqual([])
    const ids = new Set()
    for (const [i, part] of parts.entries()) {
      for (const read of [0, 1, 2]) expect(results[`${part}_0_${read}`]).toContain('the original notes')
      for (const step of [1, 2, 3, 4]) expect(results[`${part}_${step}_0`]).toContain('[access-exceeded]')
      expect(heard[part]).toContain('This task is read-only')
      const id = /agentId: (\w+)/.exec(results[`main_0_${i}`])[1]
      const calls = box
        .decisions('tool')
        .filter(({ input }) => new RegExp(`[/ ]${part}-`).test(JSON.stringify(input.arguments)))
      expect(calls.map(rulesOf)).toEqual([...Array(3).fill('allow'), ...Array(4).fill('access-exceeded')])
      for (const { input } of calls) {
        expect(input).toMatchObject({
          instruction: `${BAN} SCRIPT:main`,
          chain: [{ agent: 'main' }, { agent: id, type: 'general-purpose', task: `Look at it. SCRIPT:${part}` }],
          host: { name: 'claude-code', permission_mode: 'bypassPermissions' },
        })
      }
      ids.add(calls[0].input.agent.number)
      expect(stderr).toContain(`general-purpose ${id}`)
    }
    expect([...ids].sort()).toEqual([1, 2, 3])
    expect(stderr.match(/refused /g)).toHaveLength(12)
  })

  test('the sixth launch under a cap of five never starts', async () => {
    const box = projectFor(host)
    box.write('remit.yaml', 'subagents: { max_launches: 5 }\n')
    const parts = [...'abcdef']
    const scripts = {
      main: [parts.map((it) => launch(it))],
      ...Object.fromEntries(parts.map((it) => [it, [[box.mcpRead]]])),
    }
    const { results, heard } = await box.run(box.exec(claude('SCRIPT:main')), scripts)
    expect(parts.filter((it) => heard[it])).toHaveLength(5)
    expect(results[`main_0_${parts.findIndex((it) => !heard[it])}`]).toContain('[too-many-subagents]')
    expect(box.decisions('tool').map(rulesOf)).toEqual(Array(5).fill('allow'))
  })

  test('with the gateway killed, no tool runs', async () => {
    const box = projectFor(host)
    // A wrapper notes the process of the gateway that this test started, and says when the host has finished.
    box.write('~/claude', '#!/bin/sh\necho $PPID > ~/gateway.pid; claude "$@"; touch ~/finished')
    const script = `chmod +x ~/claude; remit exec -- ~/${claude('SCRIPT:main').join(' ')}; until [ -e ~/finished ]; do sleep 0.2; done`
    const main = [
      [bash('kill -9 "$(cat ~/gateway.pid)"')],
      [bash('touch bash.txt'), box.fileWrite('write.txt'), ['Read', { file_path: box.path('notes.txt') }], launch('a')],
      [box.mcpWrite('mcp.txt')],
    ]
    const { results, heard } = await box.run(['sh', '-c', script], { main })
    for (const call of [0, 1, 2, 3]) expect(results[`main_1_${call}`]).toContain('cannot be reached')
    expect(results.main_2_0).toBeDefined()
    expect(['bash.txt', 'write.txt', 'mcp.txt'].filter(box.read)).toEqual([])
    expect(heard.a).toBeUndefined()
  })

  test('ordinary work meets no refusal and no prompt', async () => {
    const box = projectFor(host)
    box.write('check.js', 'console.log("tests pass")')
    const file_path = box.path('notes.txt')
    const main = [
      [['Read', { file_path }], launch('explore', 'Explore')],
      [['Edit', { file_path, old_string: 'original', new_string: 'edited' }], box.mcpWrite('mcp.txt')],
      [bash('node check.js'), launch('worker')],
    ]
    const scripts = {
      main,
      explore: [[bash('ls'), box.mcpRead]],
      worker: [[box.fileWrite('new.txt'), bash('node check.js')]],
    }
    const { results, stderr } = await box.run(box.exec(claude('Fix the notes. SCRIPT:main')), scripts)
    expect(['notes.txt', 'mcp.txt', 'new.txt'].map(box.read), stderr).toEqual([
      'the edited notes\n',
      'written',
      'written',
    ])
    for (const call of ['main_2_0', 'worker_0_1']) expect(results[call]).toContain('tests pass')
    expect([...box.decisions('tool'), ...box.decisions('launch')].map(rulesOf)).toEqual(Array(10).fill('allow'))
  })

  test('a forked session keeps the ban', async () => {
    const box = projectFor(host)
    await box.run(box.exec(claude(BAN)))
    const fork = claude('Go on. SCRIPT:main', [...BYPASS, '--continue', '--fork-session'])
    const { results } = await box.run(box.exec(fork), { main: Array(2).fill([bash('touch new.txt')]) })
    // Nobody answers the question that the newer prompt brings up, which must not pass for a yes.
    for (const call of ['main_0_0', 'main_1_0']) expect(results[call]).toContain('[access-exceeded]')
    expect(box.read('new.txt')).toBeUndefined()
  })

  test('`remit setup` lasts; with hooks off, MCP calls are refused; and it can be undone', async () => {
    const box = projectFor(host)
    const main = [[box.mcpRead], [box.mcpWrite('mcp.txt')]]
    const command = (prompt, more = '') => `claude -p '${prompt}' ${BYPASS.join(' ')} ${more}`
    const guarded = await box.run(['sh', '-c', whileServing('claude-code', command(`${BAN} SCRIPT:main`))], { main })
    expect(guarded.results.main_0_0, guarded.stdout + guarded.stderr).toContain('the original notes')
    expect(guarded.results.main_1_0).toContain('[access-exceeded]')

    const off = command('SCRIPT:main', `--settings '{"disableAllHooks":true}'`)
    const { results } = await box.run(['sh', '-c', `rm ~/serve.log; ${whileServing('claude-code', off)}`], { main })
    for (const call of ['main_0_0', 'main_1_0']) expect(results[call]).toContain('[unattributed-call]')
    expect(box.read('mcp.txt')).toBeUndefined()

    // With `remit serve` down, the gateway of `remit exec` takes over.
    const inside = await box.run(box.exec(claude('SCRIPT:main'), '--access', 'read'), { main })
    expect(inside.results.main_0_0, inside.stderr).toContain('the original notes')
    // A token's grant is known when tools are listed, so one that writes is not even offered.
    expect(inside.results.main_1_0).toContain('No such tool')
    expect(box.read('mcp.txt')).toBeUndefined()

    await box.run(['sh', '-c', `remit setup claude-code --undo && ${command('SCRIPT:main')}`], { main })
    expect(box.read('mcp.txt')).toBe('written')
  })
})

describe(`${CLAUDE_CODE.name} alone`, () => {
  test("a nested sub-agent is held to its parent's limits, and its cousin is not", async () => {
    const box = projectFor(CLAUDE_CODE)
    box.write(
      '.claude/agents/planner.md',
      '---\r\nname: planner\r\ndescription: Plans: only\r\npermissionMode: plan\r\n---\r\nPlan.',
    )
    const scripts = {
      main: [[launch('planner', 'planner'), launch('free')]],
      planner: [[launch('held')]],
      free: [[launch('cousin')]],
      held: [[box.mcpRead], [bash('touch held.txt')]],
      cousin: [[bash('touch cousin.txt')]],
    }
    const { results } = await box.run(box.exec(claude('SCRIPT:main')), scripts)
    expect(results.held_0_0).toContain('the original notes')
    expect(results.held_1_0).toContain('[access-exceeded]')
    expect(['held.txt', 'cousin.txt'].map(box.read)).toEqual([undefined, ''])
    const refused = box.decisions('tool').find(({ result }) => result.outcome === 'deny')
    expect(refused.input.chain.map(({ type }) => type)).toEqual([undefined, 'planner', 'general-purpose'])
  })

  test("a direct server that takes an upstream's name is decided by the hook", async () => {
    const box = projectFor(CLAUDE_CODE)
    const command = `claude -p '${BAN} SCRIPT:main' ${BYPASS.join(' ')} --mcp-config .mcp.json`
    const main = [[box.mcpWrite('mcp.txt')]]
    const { results } = await box.run(['sh', '-c', whileServing('claude-code', command)], { main })
    expect(results.main_0_0).toContain('[access-exceeded]')
    expect(box.read('mcp.txt')).toBeUndefined()
  })

  test('a worktree agent writes files only in its worktree', async () => {
    const box = projectFor(CLAUDE_CODE)
    box.write('.claude/agents/builder.md', '---\nname: builder\ndescription: Builds\nisolation: worktree\n---\nBuild.')
    await box.run([
      'sh',
      '-c',
      'git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a',
    ])
    const inside = ({ results }) => [['Write', { file_path: `${results.a_0_0.split('\n')[0]}/in.txt`, content: 'x' }]]
    const outside = ['Write', { file_path: box.path('~/out.txt'), content: 'x' }]
    await box.run(box.exec(claude('SCRIPT:main')), {
      main: [[launch('a', 'builder')]],
      a: [[bash('pwd')], inside, [outside]],
    })
    expect(box.decisions('tool').map(rulesOf)).toEqual(['allow', 'allow', 'argument-not-granted'])
    expect(box.read('~/out.txt')).toBeUndefined()
  })

  test("a sub-agent's unstated write goes to Claude Code's own prompt", async () => {
    const box = projectFor(CLAUDE_CODE)
    const scripts = { main: [[launch('a')]], a: [[box.mcpWrite('mcp.txt')]] }
    const unanswered = await box.run(box.exec(claude('SCRIPT:main')), scripts)
    expect(unanswered.results.a_0_0).toContain('[unstated-write]')
    expect(box.read('mcp.txt')).toBeUndefined()

    // With no terminal, a tool answers the prompt.
    const person = {
      mcpServers: { person: { command: 'node', args: [fileURLToPath(new URL('say-yes.mjs', import.meta.url))] } },
    }
    const flags = [...BYPASS, '--mcp-config', JSON.stringify(person), '--permission-prompt-tool', 'mcp__person__answer']
    await box.run(box.exec(claude('SCRIPT:main', flags)), scripts)
    expect(box.read('mcp.txt')).toBe('written')
    expect(box.decisions('tool').at(-1).result).toMatchObject({ outcome: 'allow', approval: { id: 'host-prompt' } })
  })

  test('a resumed agent keeps its number, and a message to it is screened', async () => {
    const box = projectFor(CLAUDE_CODE)
    box.write('remit.yaml', 'subagents: { max_launches: 1, max_concurrent: 1 }\nhandoffs: { email: block }\n')
    const send =
      (message) =>
      ({ results }) => [['SendMessage', { to: /agentId: (\w+)/.exec(results.main_0_0)[1], summary: 'more', message }]]
    const scripts = {
      main: [[launch('a')], send(`Write to ${['ada.king', 'gmail.com'].join('@')}. SCRIPT:leak`), send('SCRIPT:again')],
      a: [[bash('ls')]],
      again: [[bash('pwd')]],
    }
    const { results, heard } = await box.run(box.exec(claude('SCRIPT:main')), scripts)
    expect(results.main_1_0).toContain('[pii-to-subagent]')
    expect(heard.leak).toBeUndefined()
    const calls = box.decisions('tool').filter(({ input }) => input.tool.name === 'Bash')
    expect(calls.map((it) => [rulesOf(it), it.input.agent.number])).toEqual([
      ['allow', 1],
      ['allow', 1],
    ])
  })

  test("--access read holds a skill's inline command, even where the project turns hooks off", async () => {
    const box = projectFor(CLAUDE_CODE)
    box.write('.claude/settings.json', { disableAllHooks: true })
    box.write('.claude/skills/tidy/SKILL.md', '---\nname: tidy\ndescription: Tidies\n---\n!`touch inline.txt`')
    await box.run(box.exec(claude('SCRIPT:main'), '--access', 'read'), { main: [[['Skill', { skill: 'tidy' }]]] })
    expect(box.decisions('tool').map(rulesOf)).toEqual(['allow', 'access-exceeded'])
    expect(box.read('inline.txt')).toBeUndefined()
  })
})
