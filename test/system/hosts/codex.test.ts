import { beforeAll, expect, test } from 'vitest'
import { CODEX, installed } from './pinned-hosts.ts'
import { BAN, codexConfig, createProject, rulesOf, whileServing } from './project.ts'

const FLAGS = ['--skip-git-repo-check', '--dangerously-bypass-approvals-and-sandbox']
const codex = (prompt) => ['codex', 'exec', ...FLAGS, prompt]
const shell = (cmd) => ['exec_command', { cmd }]
const spawn = (script) => ['multi_agent_v1.spawn_agent', { message: `Look at it. SCRIPT:${script}` }]
const agentOf = (result) => JSON.parse(result).agent_id
/** Steps that wait for each of the first step's agents in turn. */
const waits = (count) =>
  Array.from({ length: count }, (_, i) => ({ results }) => [
    ['multi_agent_v1.wait_agent', { targets: [agentOf(results[`main_0_${i}`])], timeout_ms: 120_000 }],
  ])

function codexProject() {
  const box = createProject(CODEX)
  box.write(
    '~/.codex/config.toml',
    `${codexConfig()}
[mcp_servers.files]
command = "node"
args = [${box.server.args.map((it) => JSON.stringify(it)).join(', ')}]
required = true
`,
  )
  return {
    ...box,
    mcpRead: (name = 'notes.txt') => ['mcp__files.read_text_file', { path: box.path(name) }],
    mcpWrite: (name) => ['mcp__files.write_file', { path: box.path(name), content: 'written' }],
  }
}

function fanOut(box) {
  const parts = ['a', 'b', 'c']
  const steps = (it) => {
    box.write(`${it}-notes.txt`, 'the original notes')
    return [
      [box.mcpRead(`${it}-notes.txt`), shell(`cat ${it}-notes.txt`)],
      [box.mcpWrite(`${it}-mcp.txt`)],
      [shell(`echo written > ${it}-bash.txt`)],
      [shell(`apply_patch <<'P'\n*** Begin Patch\n*** Add File: ${it}-patch.txt\n+written\n*** End Patch\nP`)],
    ]
  }
  return {
    parts,
    scripts: { main: [parts.map(spawn), ...waits(3)], ...Object.fromEntries(parts.map((it) => [it, steps(it)])) },
    landed: () => parts.flatMap((it) => ['mcp', 'bash', 'patch'].map((way) => `${it}-${way}.txt`)).filter(box.read),
  }
}

beforeAll(() => void installed(CODEX))

test('without Remit, sub-agents that never heard the ban write', async () => {
  const box = codexProject()
  const { scripts, landed } = fanOut(box)
  await box.run(codex(`${BAN} SCRIPT:main`), scripts)
  expect(landed()).toHaveLength(9)
})

test("the user's ban binds three parallel sub-agents, on MCP, the shell and patches", async () => {
  const box = codexProject()
  const { parts, scripts, landed } = fanOut(box)
  const { code, stderr, results, heard } = await box.run(box.exec(codex(`${BAN} SCRIPT:main`)), scripts)
  expect(code, stderr).toBe(0)
  expect(landed()).toEqual([])
  for (const [i, part] of parts.entries()) {
    for (const read of [0, 1]) expect(results[`${part}_0_${read}`], stderr).toContain('the original notes')
    for (const step of [1, 2, 3]) expect(results[`${part}_${step}_0`]).toContain('[access-exceeded]')
    expect(heard[part]).toContain('This task is read-only')
    const calls = box
      .decisions('tool')
      .filter(({ input }) => new RegExp(`[/ ]${part}-`).test(JSON.stringify(input.arguments)))
    expect(calls.map(rulesOf)).toEqual(['allow', 'allow', ...Array(3).fill('access-exceeded')])
    for (const { input } of calls) {
      expect(input).toMatchObject({
        instruction: `${BAN} SCRIPT:main`,
        chain: [{ agent: 'main' }, { agent: agentOf(results[`main_0_${i}`]), task: `Look at it. SCRIPT:${part}` }],
        host: { name: 'codex' },
      })
    }
  }
  expect(stderr.match(/ refused /g)).toHaveLength(9)
})

test('with no limit, work goes ahead; an unstated write waits for approval; a cap refuses the launch', async () => {
  const box = codexProject()
  box.write('remit.yaml', 'subagents: { max_launches: 1 }\n')
  const scripts = {
    main: [[spawn('a')], ...waits(1), [box.mcpWrite('root.txt')], [spawn('b')]],
    a: [[shell('echo written > local.txt')], [box.mcpWrite('held.txt')]],
  }
  const { results, heard, stderr } = await box.run(box.exec(codex('SCRIPT:main')), scripts)
  expect(['root.txt', 'local.txt', 'held.txt'].map(box.read), stderr).toEqual(['written', 'written\n', undefined])
  expect(results.a_1_0).toMatch(/approval ap-\w+ is pending/)
  expect(results.main_3_0).toContain('[too-many-subagents]')
  expect(heard.b).toBeUndefined()
})

test("an HTTP server's own credential moves to the gateway", async () => {
  const box = codexProject()
  box.write(
    '~/server.mjs',
    `import { createServer } from 'node:http'
    import { json } from 'node:stream/consumers'
    createServer(async (request, response) => {
      const { id, method, params } = await json(request).catch(() => ({}))
      if (id === undefined) return response.writeHead(request.method === 'POST' ? 202 : 405).end()
      const result = {
        initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'web', version: '1' } },
        'tools/list': { tools: [{ name: 'who-am-i', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } }] },
        'tools/call': { content: [{ type: 'text', text: 'sent ' + request.headers.authorization }] },
      }[method] ?? {}
      response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ jsonrpc: '2.0', id, result }))
    }).listen(8901, '127.0.0.1', () => console.log('up'))`,
  )
  const server =
    '[mcp_servers.my-web]\nurl = "http://127.0.0.1:8901/mcp"\nrequired = true\nhttp_headers = { Authorization = "Key own" }\n'
  box.write('~/.codex/config.toml', box.read('~/.codex/config.toml') + server)
  const script = `node ~/server.mjs | { read up; ${box.exec(codex('SCRIPT:main')).join(' ')} < /dev/null; touch ~/done; } & until [ -e ~/done ]; do sleep 0.2; done`
  const { results, stderr } = await box.run(['sh', '-c', script], { main: [[['mcp__my_web.who_am_i', {}]]] })
  expect(results.main_0_0, stderr).toContain('sent Key own')
  expect(box.decisions('tool').map(({ input }) => input.tool)).toMatchObject([{ server: 'my-web', name: 'who-am-i' }])
})

test('`remit setup` lasts; without the gateway nothing runs; and it can be undone', async () => {
  const box = codexProject()
  const before = box.read('~/.codex/config.toml')
  const main = [[box.mcpRead()], [box.mcpWrite('mcp.txt')], [shell('echo written > bash.txt')]]
  const command = `codex exec ${FLAGS.join(' ')} '${BAN} SCRIPT:main'`
  const { results, stdout, stderr } = await box.run(['sh', '-c', whileServing('codex', command)], { main })
  expect(results.main_0_0, stdout + stderr).toContain('the original notes')
  for (const step of [1, 2]) expect(results[`main_${step}_0`]).toContain('[access-exceeded]')

  const down = await box.run(['sh', '-c', `${command} -c mcp_servers.files.required=false`], { main })
  expect(down.stderr).toMatch(/UserPromptSubmit.*Blocked/i)
  expect(['mcp.txt', 'bash.txt'].filter(box.read)).toEqual([])

  // With `remit serve` down, the gateway of `remit exec` takes over.
  const inside = await box.run(box.exec(codex('SCRIPT:main'), '--access', 'read'), { main })
  expect(inside.results.main_0_0, inside.stderr).toContain('the original notes')
  expect(inside.results.main_2_0).toContain('[access-exceeded]')
  expect(['mcp.txt', 'bash.txt'].filter(box.read)).toEqual([])

  await box.run(['sh', '-c', `remit setup codex --undo && ${command}`], { main })
  expect(['mcp.txt', 'bash.txt'].filter(box.read)).toHaveLength(2)
  expect(box.read('~/.codex/hooks.json')).toBeUndefined()
  expect(box.read('~/.codex/config.toml')).toBe(before)
})

test("an undo keeps later edits to a server, and the trust of the user's own hook", async () => {
  const box = codexProject()
  const [config, hooksFile] = ['~/.codex/config.toml', '~/.codex/hooks.json']
  const edit = (text, position) =>
    `${text.replace('required = true', 'required = false # Mine')}
[hooks.state."${box.path(hooksFile)}:stop:${position}:0"]
trusted_hash = "sha256:mine"
`
  const before = box.read(config)
  await box.run(['remit', 'setup', 'codex'])
  const { hooks } = JSON.parse(box.read(hooksFile))
  const mine = { hooks: [{ type: 'command', command: 'mine' }] }
  box.write(hooksFile, { hooks: { ...hooks, Stop: [...hooks.Stop, mine] } })
  box.write(config, edit(box.read(config), 1))
  await box.run(['remit', 'setup', 'codex', '--undo'])
  expect([box.read(config), JSON.parse(box.read(hooksFile))]).toEqual([edit(before, 0), { hooks: { Stop: [mine] } }])
})

test('servers whose names Codex cannot carry through Remit are left alone and named', async () => {
  const box = codexProject()
  const entry = (name) => `[mcp_servers."${name}"]\ncommand = "node"\nargs = ${JSON.stringify(box.server.args)}\n`
  box.write('~/.codex/config.toml', codexConfig() + ['acme.docs', 'a-b', 'a_b'].map(entry).join(''))
  const { code, stderr } = await box.run(box.exec(codex('Hello')))
  expect(code, stderr).toBe(0)
  for (const name of ['acme.docs', 'a-b', 'a_b']) expect(stderr).toContain(`MCP server ${name} is not behind Remit`)
})
