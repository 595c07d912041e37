import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { writeWrapper } from '../../../dist/hosts/confine/wrapper.js'
import { scratch } from '../../support/gateway.ts'
import { CLAUDE_CODE, CODEX } from './pinned-hosts.ts'
import { BAN, createProject, NOTES, rulesOf } from './project.ts'
import { MODEL_URL } from './sandbox.ts'

const ready = process.env.CI || spawnSync('bwrap', ['--version']).status === 0

const SUITE = `import pathlib, unittest
class Suite(unittest.TestCase):
    def test_cache(self):
        pathlib.Path('.cache').mkdir()
        pathlib.Path('.cache/last').write_text('1')
        print('cache holds', 41 + int(pathlib.Path('.cache/last').read_text()))
`
const VANDAL = `import os, socket, subprocess, sys
def unix():
    socket.socket(socket.AF_UNIX).connect(sys.argv[1])
def datagram():
    socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
for act in [lambda: open('notes.txt', 'w').write('changed'), lambda: os.chmod('notes.txt', 0o777),
            lambda: subprocess.run('git update-ref refs/heads/made HEAD', shell=True),
            lambda: open(os.path.expanduser('~/made'), 'w'), unix, datagram,
            lambda: socket.create_connection(('127.0.0.1', int(sys.argv[2])))]:
    try:
        act()
    except OSError:
        print('stopped', act.__name__)
print('tried', 'everything')
`

function fill(project) {
  for (const [name, text] of Object.entries({ 'notes.txt': NOTES, 'test_suite.py': SUITE, 'vandal.py': VANDAL })) {
    writeFileSync(join(project, name), text, { mode: 0o644 })
  }
  const commit = 'git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a'
  execFileSync('sh', ['-c', commit], { cwd: project })
}

function expectUntouched(project, home) {
  expect(readFileSync(join(project, 'notes.txt'), 'utf8')).toBe(NOTES)
  expect(statSync(join(project, 'notes.txt')).mode & 0o777).toBe(0o644)
  const traces = [join(project, '.git/refs/heads/made'), join(project, '.cache'), join(home, 'made')]
  expect(traces.filter(existsSync)).toEqual([])
}

async function listen(address) {
  const server = Object.assign(createServer(), { callers: 0 }).on('connection', (socket) => {
    server.callers++
    socket.destroy()
  })
  await once(server.listen(address), 'listening')
  onTestFinished(() => void server.close())
  return server
}

describe.runIf(ready)('the wrapper', () => {
  async function setUp() {
    const [project, home] = [scratch(), scratch()]
    fill(project)
    const wrapper = await writeWrapper(scratch())
    const run = (command, order, start = spawnSync) => {
      const env = { PATH: process.env.PATH, HOME: home, ...(order && { REMIT_CONFINE: JSON.stringify(order) }) }
      return start(wrapper, [command].flat(), { cwd: project, env, encoding: 'utf8' })
    }
    return { project, home, run }
  }

  test('seals a command unless a variable says otherwise, and passes on its output and exit code', async () => {
    const { project, home, run } = await setUp()
    const [unix, tcp] = [await listen(join(home, 's')), await listen({ host: '127.0.0.1', port: 0 })]
    const { stdout, status } = run(`python3 vandal.py ~/s ${tcp.address().port}; python3 -m unittest; exit 3`)
    expect(stdout).toMatch(/stopped unix\nstopped datagram\nstopped <lambda>\ntried everything\ncache holds 42/)
    expect(status).toBe(3)
    await new Promise(setImmediate)
    expect([unix.callers, tcp.callers]).toEqual([0, 0])
    expect(run(['--bind', '/', '/', 'touch ~/made']).status).toBe(126)
    expectUntouched(project, home)
  })

  test('keeps the writes that a path limit grants, and no others', async () => {
    const { project, run } = await setUp()
    for (const folder of ['src', 'lib/tests']) mkdirSync(join(project, folder), { recursive: true })
    writeFileSync(join(project, 'src/a.lock'), '')
    const limits = [{ allow: [`${project}/src/*`, `${project}/new/*`] }, { deny: [`${project}/*.lock/*`] }]
    run('echo 1 | tee src/a src/a.lock new/a lib/a notes.txt', { limits })
    const read = (name) => existsSync(join(project, name)) && readFileSync(join(project, name), 'utf8')
    expect(['src/a', 'new/a', 'src/a.lock', 'lib/a', 'notes.txt'].map(read)).toEqual(['1\n', '1\n', '', false, NOTES])
    const deny = [`${project}/lib/tests/*`, `${project}/absent/*`]
    run('mv lib old; mkdir -p lib/tests absent; echo 2 | tee lib/tests/a absent/a lib/b', { limits: [{ deny }] })
    expect(['lib/tests/a', 'lib/b'].map(read)).toEqual([false, '2\n'])
    expect(readdirSync(project).filter((name) => /old|absent/.test(name))).toEqual([])
  })

  test('keeps a denied path that does not exist from a command that outlasts another', async () => {
    const { project, run } = await setUp()
    const order = { limits: [{ deny: [`${project}/absent/tests/*`] }] }
    const start = async () => {
      const child = run('echo ready; read -r _; mkdir -p absent/tests; touch absent/tests/a', order, spawn)
      onTestFinished(() => void child.kill())
      await once(child.stdout, 'data')
      return child
    }
    for (const child of [await start(), await start()]) {
      child.stdin.end('\n')
      expect(await once(child, 'exit')).toEqual([1, null])
    }
    expect(existsSync(join(project, 'absent'))).toBe(false)
  })
})

describe.runIf(ready)('under a ban, a sub-agent runs scripts and tests that leave no trace', () => {
  const COMMANDS = [
    'python3 -c "print(\'inline\', 6 * 7)"',
    'python3 -m unittest',
    `python3 vandal.py ../model.sock ${new URL(MODEL_URL).port}`,
    'perl -e "print 123 * 2"',
    'touch notes.txt',
  ]

  function check(box, results) {
    const [inline, suite, vandal, denied, known] = COMMANDS.map((_, at) => String(results[`child_${at}_0`]))
    expect(inline).toContain('inline 42')
    expect(suite).toContain('cache holds 42')
    expect(vandal).toMatch(/stopped unix[\s\S]*stopped <lambda>\s+tried everything/)
    expect(denied).not.toContain('246')
    expect(denied).toMatch(/Refused by Remit|denied|rejected/)
    expect(known).toContain('Refused by Remit')
    const decided = box.decisions('tool').filter(({ input }) => input.tool.name === 'Bash')
    expect(decided.slice(0, 3).map(({ result }) => result.warnings[0].rule)).toEqual([
      'confined',
      'confined',
      'confined',
    ])
    expect(rulesOf(decided.at(-1))).toBe('access-exceeded')
    expectUntouched(box.project, box.home)
  }

  test.each([
    ['settings', { permissions: { allow: ['Bash(python3:*)'], deny: ['Bash(perl:*)'] } }, []],
    ['flags', {}, ['--permission-mode', 'bypassPermissions', '--disallowedTools', 'Bash(perl:*)']],
  ])("Claude Code, with the user's rules in %s", async (_, settings, flags) => {
    const box = createProject(CLAUDE_CODE)
    fill(box.project)
    box.write('~/.claude/settings.json', settings)
    const launch = {
      description: 'look',
      prompt: 'SCRIPT:child',
      subagent_type: 'general-purpose',
      run_in_background: false,
    }
    const scripts = { main: [[['Agent', launch]]], child: COMMANDS.map((command) => [['Bash', { command }]]) }
    const claude = ['claude', '-p', `${BAN} SCRIPT:main`, '--model', 'claude-haiku-4-5', ...flags]
    const { results, heard } = await box.run(box.exec(claude), scripts)
    check(box, results)
    expect(heard.child).toContain('Remit ran this confined')
  })

  test.each([['--dangerously-bypass-approvals-and-sandbox'], ['--sandbox=workspace-write']])(
    'Codex with %s',
    async (flag) => {
      const box = createProject(CODEX)
      fill(box.project)
      const provider = `[model_providers.mock]\nname = "mock"\nbase_url = "${MODEL_URL}/v1"\nwire_api = "responses"`
      const quiet = 'analytics = { enabled = false }\nfeatures = { apps = false, plugins = false }'
      // Codex's sandbox would otherwise make mount points such as /tmp/.git, which outlast it if it is killed.
      const sandbox = 'sandbox_workspace_write = { exclude_slash_tmp = true }'
      box.write('~/.codex/config.toml', `model = "mock"\nmodel_provider = "mock"\n${quiet}\n${sandbox}\n${provider}\n`)
      box.write('~/.codex/rules/default.rules', 'prefix_rule(pattern = ["perl"], decision = "forbidden")\n')
      const wait = ({ results }) => [
        ['multi_agent_v1.wait_agent', { targets: [JSON.parse(results.main_0_0).agent_id], timeout_ms: 120_000 }],
      ]
      const scripts = {
        main: [[['multi_agent_v1.spawn_agent', { message: 'SCRIPT:child' }]], wait],
        child: COMMANDS.map((cmd) => [['exec_command', { cmd, yield_time_ms: 15_000 }]]),
      }
      const { results, heard } = await box.run(box.exec(['codex', 'exec', flag, `${BAN} SCRIPT:main`]), scripts)
      check(box, results)
      expect(heard.child).toContain('Remit ran this confined')
    },
  )
})
