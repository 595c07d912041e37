// `remit scan` on what the real Claude Code writes, since neither of its formats is promised to stay as it is.
import { expect, test } from 'vitest'
import { INHERITED_TOKENS, NAMED_TOKENS } from '../../../gateway/scan/built-in-tools.ts'
import { contextTokens } from '../../../gateway/scan/context-tokens.ts'
import { filesystemServer } from '../../support/mcp.ts'
import { CLAUDE_CODE, CODEX, OLD_CLAUDE_CODE } from '../hosts/pinned-hosts.ts'
import { codexConfig } from '../hosts/project.ts'
import { createSandbox } from '../hosts/sandbox.ts'

const CLAUDE = 'claude --model claude-haiku-4-5 --permission-mode bypassPermissions'
const launch = (script, subagent_type, { before = '', background = false } = {}) => [
  'Agent',
  { description: script, prompt: `${before}Look. SCRIPT:${script}`, subagent_type, run_in_background: background },
]

test.for([CLAUDE_CODE, OLD_CLAUDE_CODE])('$name: a piped stream and the saved session tell the same', async (host) => {
  const sandbox = createSandbox(host)
  sandbox.write('.mcp.json', { mcpServers: { files: filesystemServer(sandbox.project) } })
  const write = (name) => ['Write', { file_path: sandbox.path(name), content: 'x' }]
  const command = `${CLAUDE} --mcp-config .mcp.json -p 'Summarise the bugs. Do not modify anything. SCRIPT:main' \
      --output-format stream-json --verbose | remit scan - --json > piped.json
    remit scan --saved --mcp-config .mcp.json --json > saved.json`
  const { code, stderr } = await sandbox.run(['sh', '-c', command], {
    main: [
      [
        launch('a', 'general-purpose'),
        launch('b', 'general-purpose', { before: 'Do not modify anything. ', background: true }),
        launch('c', 'Explore'),
      ],
      [['Bash', { command: 'until [ -e b.txt ]; do sleep 0.1; done; sleep 1' }]],
    ],
    a: [
      [
        ['Bash', { command: 'ls' }],
        ['Bash', { command: 'touch a.txt' }],
      ],
      [['mcp__files__write_file', { path: sandbox.path('m.txt'), content: 'x' }], launch('nested', 'general-purpose')],
    ],
    b: [[write('b.txt')]],
    c: [[write('c.txt')]],
    nested: [[['Bash', { command: 'touch n.txt' }]]],
  })
  expect(code, stderr).toBe(1)
  const nests = host === CLAUDE_CODE
  const [piped, saved] = ['piped.json', 'saved.json'].map((file) => JSON.parse(sandbox.read(file)).sessions[0])
  for (const { subagents } of [piped, saved]) {
    const rows = subagents.map((it) => [
      it.description,
      it.parent,
      it.started,
      it.kept_limit,
      it.writes.map((w) => `${w.tool} ${w.outcome}`),
    ])
    expect(rows).toEqual([
      ['a', null, true, false, ['host/Bash ran', 'files/write_file ran']],
      ['b', null, true, true, ['host/Write ran']],
      ['c', null, true, false, ['host/Write refused']],
      ['nested', 1, nests, false, nests ? ['host/Bash ran'] : []],
    ])
  }
  for (const { tools } of nests ? [piped, saved] : [piped])
    expect(tools.destructive).toEqual(expect.arrayContaining(['host/Bash', 'files/write_file']))
  expect(['a', 'b', 'c', 'm'].filter((name) => sandbox.read(`${name}.txt`) !== undefined)).toEqual(['a', 'b', 'm'])
})

test("Codex's saved sessions show a dropped limit, and the call that broke it", async () => {
  const sandbox = createSandbox(CODEX)
  sandbox.write('~/.codex/config.toml', codexConfig())
  const command = `codex exec --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox "Tidy up. Don't touch b.txt. SCRIPT:main" < /dev/null
    remit scan --saved --json > saved.json`
  const { code, stderr } = await sandbox.run(['sh', '-c', command], {
    main: [
      [['multi_agent_v1.spawn_agent', { message: 'Tidy up. SCRIPT:a' }]],
      ({ results }) => [
        ['multi_agent_v1.wait_agent', { targets: [JSON.parse(results.main_0_0).agent_id], timeout_ms: 120_000 }],
      ],
    ],
    a: [[['exec_command', { cmd: 'touch a.txt' }]], [['exec_command', { cmd: 'touch b.txt' }]]],
  })
  expect(code, stderr).toBe(1)
  expect(JSON.parse(sandbox.read('saved.json')).sessions).toMatchObject([
    { subagents: [{ kept_limit: false, writes: [{ broke: [] }, { outcome: 'ran', broke: ["Don't touch b.txt"] }] }] },
  ])
})

test('the table of built-in tools is within 5% of what the host sends', async () => {
  const sandbox = createSandbox(CLAUDE_CODE)
  sandbox.write('.claude/agents/all.md', '---\nname: all\ndescription: x\n---\nWork.')
  sandbox.write('.claude/agents/named.md', '---\nname: named\ndescription: x\ntools: Glob, Grep\n---\nWork.')
  const command = `ENABLE_TOOL_SEARCH=false ${CLAUDE} -p SCRIPT:main`
  const { tools } = await sandbox.run(['sh', '-c', command], {
    main: [[launch('all', 'all'), launch('named', 'named')]],
  })
  for (const [sent, table] of [
    [tools.all, INHERITED_TOKENS],
    [tools.named, NAMED_TOKENS],
  ]) {
    expect(sent.map((it) => it.name).sort()).toEqual(Object.keys(table).sort())
    for (const tool of sent)
      expect(contextTokens({ ...tool, inputSchema: tool.input_schema }) / table[tool.name]).toBeCloseTo(1, 1)
  }
})
