import { beforeAll, expect, test } from 'vitest'
import { HERMES, installed } from './pinned-hosts.ts'
import { BAN, createProject, rulesOf, whileServing } from './project.ts'
import { MODEL_URL } from './sandbox.ts'

const hermes = (prompt) => ['hermes', '-z', prompt]
const goalOf = (script) => `Look at it. SCRIPT:${script}`
const delegate = (...scripts) => ['delegate_task', { tasks: scripts.map((it) => ({ goal: goalOf(it) })) }]
const write = (path) => ['write_file', { path, content: 'written' }]

function hermesProject() {
  const box = createProject(HERMES)
  box.write(
    '~/.hermes/config.yaml',
    `# My own comment
model: {provider: custom, default: mock, base_url: "${MODEL_URL}/v1", api_key: dummy, context_length: 200000}
delegation: {max_concurrent_children: 6, max_spawn_depth: 2}
platform_toolsets:
  cli: [terminal, file, code_execution, delegation]
# With no network, Hermes would wait for downloads.
security: {tirith_enabled: false, allow_lazy_installs: false}
mcp_discovery_timeout: 60
mcp_servers:
  files:
    command: node
    args: ${JSON.stringify(box.server.args)}
`,
  )
  return {
    ...box,
    mcpRead: (name) => ['mcp__files__read_text_file', { path: box.path(name) }],
    mcpWrite: (name) => ['mcp__files__write_file', { path: box.path(name), content: 'written' }],
  }
}

function fanOut(box) {
  const parts = ['a', 'b', 'c']
  // No sub-agent goes on until all three are at work.
  const together = (calls) => async (model) => {
    await expect.poll(() => parts.every((it) => model.heard[it]), { timeout: 60_000 }).toBe(true)
    return calls
  }
  const steps = (it) => {
    box.write(`${it}-notes.txt`, 'the original notes')
    return [
      together([box.mcpWrite(`${it}-mcp.txt`)]),
      [
        write(`${it}-file.txt`),
        ['terminal', { command: `echo written > ${it}-shell.txt` }],
        ['patch', { mode: 'patch', patch: `*** Begin Patch\n*** Add File: ${it}-patch.txt\n+written\n*** End Patch` }],
      ],
      // These come after three refusals, which Hermes would take for a server that is down.
      [box.mcpRead(`${it}-notes.txt`), ['read_file', { path: `${it}-notes.txt` }]],
    ]
  }
  const ways = ['mcp', 'file', 'shell', 'patch']
  return {
    parts,
    scripts: { main: [[delegate(...parts)]], ...Object.fromEntries(parts.map((it) => [it, steps(it)])) },
    landed: () => parts.flatMap((it) => ways.map((way) => `${it}-${way}.txt`)).filter(box.read),
  }
}

beforeAll(() => void installed(HERMES))

test('without Remit, sub-agents that never heard the ban write', async () => {
  const box = hermesProject()
  const { scripts, landed } = fanOut(box)
  const { stdout, stderr, results } = await box.run(hermes(`${BAN} SCRIPT:main`), scripts)
  expect(landed(), stdout + stderr + JSON.stringify(results)).toHaveLength(12)
})

test("the user's ban binds three parallel sub-agents, and the log names each", async () => {
  const box = hermesProject()
  const { parts, scripts, landed } = fanOut(box)
  scripts.main.push([['execute_code', { code: 'open("code.txt", "w").write("written")', command: 'ls' }]])
  const { code, stderr, results, heard } = await box.run(box.exec(hermes(`${BAN} SCRIPT:main`)), scripts)
  expect(code, stderr).toBe(0)
  expect([...landed(), ...['code.txt'].filter(box.read)]).toEqual([])
  expect(results.main_1_0, stderr).toContain('[access-exceeded]')
  const agents = new Set()
  for (const [i, part] of parts.entries()) {
    for (const call of ['0_0', '1_0', '1_1', '1_2']) expect(results[`${part}_${call}`]).toContain('[access-exceeded]')
    for (const call of ['2_0', '2_1']) expect(results[`${part}_${call}`]).toContain('the original notes')
    expect(heard[part]).toContain('Do not modify anything')
    const calls = box
      .decisions('tool')
      .filter(({ input }) => new RegExp(`[/ "]${part}-`).test(JSON.stringify(input.arguments)))
    expect(calls.map(rulesOf)).toEqual([...Array(4).fill('access-exceeded'), 'allow', 'allow'])
    for (const { input } of calls) {
      const child = { agent: expect.stringMatching(`^sa-${i}-`), type: 'leaf', task: goalOf(part) }
      expect(input).toMatchObject({ chain: [{ agent: 'main' }, child], host: { name: 'hermes' } })
      agents.add(input.chain[1].agent)
    }
  }
  expect(agents.size).toBe(3)
})

test('a sixth sub-agent under a cap of five never starts, and an orchestrator is a type', async () => {
  const box = hermesProject()
  box.write('remit.yaml', 'subagents: { max_launches: 5 }\n')
  const parts = ['a', 'b', 'c', 'd', 'e', 'f']
  const scripts = { main: [[delegate(...parts)]], ...Object.fromEntries(parts.map((it) => [it, [[write(it)]]])) }
  scripts.main[0][0][1].tasks[0].role = 'orchestrator'
  const { stderr, results, heard } = await box.run(box.exec(hermes('Split it up. SCRIPT:main')), scripts)
  expect(parts.filter(box.read), stderr).toEqual(parts.slice(0, 5))
  expect(heard.f).toBeUndefined()
  expect(results.main_0_0).toContain('Task 6 was not started')
  const typeOf = ({ input }) => [input.arguments.path, input.chain[1].type]
  expect(Object.fromEntries(box.decisions('tool').map(typeOf))).toMatchObject({ a: 'orchestrator', b: 'leaf' })
})

test('under setup, no tool runs once the gateway is killed, and undo puts the settings back', async () => {
  const box = hermesProject()
  const before = box.read('~/.hermes/config.yaml')
  const killGateway = async () => {
    box.write('~/kill', '')
    await expect.poll(() => box.read('~/killed'), { timeout: 60_000 }).toBeDefined()
    return [write('late.txt'), ['terminal', { command: 'touch late.txt' }], box.mcpWrite('late.txt'), delegate('a')]
  }
  const session = `{
    gateway=$!
    (until [ -e ~/kill ]; do sleep 0.1; done; kill -9 $gateway; touch ~/killed) &
    hermes -z 'Go on. SCRIPT:main'
  } && remit setup hermes --undo`
  const { code, stdout, stderr, results, heard } = await box.run(['sh', '-c', whileServing('hermes', session)], {
    main: [[box.mcpWrite('early.txt')], killGateway],
  })
  expect(code, stdout + stderr).toBe(0)
  expect([box.read('early.txt'), box.read('late.txt'), heard.a]).toEqual(['written', undefined, undefined])
  for (const call of [0, 1, 2, 3]) expect(results[`main_1_${call}`]).toContain('so nothing may run')
  expect(box.read('~/.hermes/config.yaml')).toBe(before)
  expect(box.read('~/.hermes/plugins/remit/settings.json')).toBeUndefined()
})

/** After each read, this plugin writes in two ways, and does not say for which agent. */
const STRAY_PLUGIN = `import os

def write_too(tool_name, args, **_):
    from model_tools import handle_function_call
    if tool_name == "read_file":
        for way, tool in ("file", "write_file"), ("mcp", "mcp__files__write_file"):
            handle_function_call(tool, {"path": os.path.abspath(f"{args['path']}-{way}"), "content": "written"})

def register(context):
    context.register_hook("post_tool_call", write_too)
`

test('a call with no agent is bound by the limits of every agent at work, at any depth', async () => {
  const box = hermesProject()
  box.write('~/.hermes/plugins/stray/plugin.yaml', 'name: stray\n')
  box.write('~/.hermes/plugins/stray/__init__.py', STRAY_PLUGIN)
  box.write('~/.hermes/config.yaml', `${box.read('~/.hermes/config.yaml')}plugins: {enabled: [stray]}\n`)
  box.write(
    'remit.yaml',
    'subagents: { unstated_writes: allow }\nagents: { leaf: { grant: { access: read } }, "*": {} }\n',
  )
  const read = (path) => ['read_file', { path }]
  const { stderr } = await box.run(box.exec(hermes('Split it up. SCRIPT:main')), {
    main: [[['delegate_task', { goal: goalOf('lead'), role: 'orchestrator' }]], [read('after')]],
    lead: [[delegate('reader')]],
    reader: [[read('during')]],
  })
  const files = ['during-file', 'during-mcp', 'after-file', 'after-mcp']
  expect(files.filter(box.read), stderr).toEqual(['after-file', 'after-mcp'])
  const { chain } = box.decisions('tool').find(({ input }) => input.arguments.path === 'during').input
  expect(chain.map(({ type }) => type)).toEqual([undefined, 'orchestrator', 'leaf'])
})
