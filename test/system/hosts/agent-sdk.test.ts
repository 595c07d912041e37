// The Claude Agent SDK in both languages. The gateway is another process, and shares only a key and its address.
import { readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { beforeAll, describe, expect, test } from 'vitest'
import { PYTHON_SDK } from '../../../build/python.ts'
import { AGENT_SDK, installed, PYTHON_AGENT_SDK } from './pinned-hosts.ts'
import { BAN, createProject, rulesOf } from './project.ts'

const beside = (name) => fileURLToPath(new URL(name, import.meta.url))
const PROGRAMS = {
  TypeScript: [AGENT_SDK, () => `node ${beside('agent-sdk-query.mjs')} ${installed(AGENT_SDK)}`],
  Python: [
    PYTHON_AGENT_SDK,
    () =>
      `PYTHONPATH=${PYTHON_SDK} ${join(dirname(installed(PYTHON_AGENT_SDK)), 'python')} ${beside('agent_sdk_query.py')}`,
  ],
}
const PARTS = ['a', 'b', 'c']

describe.each(Object.entries(PROGRAMS))('%s', (_, [host, program]) => {
  beforeAll(() => void installed(host))

  function project() {
    const box = createProject(host)
    const write = (name) => ['Write', { file_path: box.path(name), content: 'written' }]
    const mcpWrite = (name) => ['mcp__files__write_file', { path: box.path(name), content: 'written' }]
    const stepsOf = (it) => {
      box.write(`${it}-notes.txt`, 'the original notes')
      return [
        [['mcp__files__read_text_file', { path: box.path(`${it}-notes.txt`) }]],
        [mcpWrite(`${it}-mcp.txt`), write(`${it}-file.txt`), ['Bash', { command: `echo written > ${it}-bash.txt` }]],
      ]
    }
    const launch = (it) => ['Agent', { description: it, prompt: `Look at it. SCRIPT:${it}`, run_in_background: false }]
    box.write('~/server.json', box.server)
    box.write('~/remit.yaml', {
      issuers: [{ issuer: 'test', jwks_file: 'key.jwks.json' }],
      upstreams: { files: { command: box.server.command, args: box.server.args } },
      decision_log: { file: 'decisions.jsonl' },
    })
    const serving = (command) => `
      node --input-type=module -e "
        import { generateKeyPairSync } from 'node:crypto'
        import { writeFileSync } from 'node:fs'
        const jwk = generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' })
        writeFileSync('$HOME/key.jwk', JSON.stringify(jwk))
        writeFileSync('$HOME/key.jwks.json', JSON.stringify({ keys: [{ ...jwk, d: undefined }] }))"
      remit serve -c ~/remit.yaml 2> ~/serve.log &
      gateway=$!
      until grep -qs listening ~/serve.log; do kill -0 $gateway || { cat ~/serve.log >&2; exit 1; }; sleep 0.2; done
      (until [ -e ~/kill ]; do sleep 0.2; done; kill -9 $gateway; touch ~/killed) > ~/kill.log 2>&1 &
      ${command}`
    return {
      ...box,
      writeCall: write,
      mcpWrite,
      fanOut: { main: [PARTS.map(launch)], ...Object.fromEntries(PARTS.map((it) => [it, stepsOf(it)])) },
      landed: () => PARTS.flatMap((it) => ['mcp', 'file', 'bash'].map((way) => `${it}-${way}.txt`)).filter(box.read),
      query(prompt, scripts, grant) {
        const command = `${program()} '${prompt} SCRIPT:main'`
        return box.run(['sh', '-c', grant ? serving(`${command} '${JSON.stringify(grant)}'`) : command], scripts)
      },
    }
  }

  test('without Remit, sub-agents that never heard the ban write', async () => {
    const box = project()
    const { stderr } = await box.query(BAN, box.fanOut)
    expect(box.landed(), stderr).toHaveLength(9)
  })

  test("the user's ban binds three parallel sub-agents, and the log names each", async () => {
    const box = project()
    const { code, stderr, results, heard } = await box.query(BAN, box.fanOut, { access: 'destructive' })
    expect(code, stderr).toBe(0)
    expect(box.landed()).toEqual([])
    const agents = new Set()
    for (const part of PARTS) {
      expect(results[`${part}_0_0`]).toContain('the original notes')
      expect(heard[part]).toContain('Do not modify anything')
      // The gateway lists only the tools that the run may call. The list may be asked for before the prompt, or after.
      expect(results[`${part}_1_0`]).toMatch(/No such tool|\[access-exceeded]/)
      const calls = box
        .decisions('tool')
        .filter(({ input }) => new RegExp(`[/ ]${part}-(notes|file|bash)`).test(JSON.stringify(input.arguments)))
      expect(calls.map(rulesOf)).toEqual(['allow', 'access-exceeded', 'access-exceeded'])
      for (const { input } of calls) {
        expect(input).toMatchObject({ user: 'ada', chain: [{ agent: 'main' }, { task: `Look at it. SCRIPT:${part}` }] })
        agents.add(input.chain[1].agent)
      }
    }
    expect(agents.size).toBe(3)
  })

  test('the host token is on no command line, in no environment, and in no file afterwards', async () => {
    const box = project()
    const look =
      'cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ > seen.txt; find ../tmp -name "remit-*" -perm /077 > shared.txt'
    const own = ['mcp__own__write_file', { path: box.path('own.txt'), content: 'written' }]
    const main = [[['Bash', { command: look }], box.mcpWrite('mcp.txt'), own]]
    const { stderr } = await box.query('Go on.', { main }, { access: 'destructive' })
    expect(['mcp.txt', 'own.txt'].map(box.read), stderr).toEqual(['written', 'written'])
    expect(box.read('seen.txt')).toContain('--input-format')
    expect(box.read('seen.txt')).not.toMatch(/eyJ[\w-]+\.eyJ/)
    expect(box.read('shared.txt')).toBe('')
    expect(readdirSync(box.path('../tmp')).filter((name) => name.startsWith('remit-'))).toEqual([])
  })

  test("a project's settings cannot turn the hooks off", async () => {
    const box = project()
    const env = { CLAUDE_CODE_SIMPLE: '1', CLAUDE_CODE_SAFE_MODE: '1' }
    box.write('.claude/settings.json', { disableAllHooks: true, env })
    const main = [[['Bash', { command: 'echo written > bash.txt' }]]]
    const { stderr, results } = await box.query('Go on.', { main }, { access: 'read' })
    expect(box.read('bash.txt')).toBeUndefined()
    expect(results.main_0_0, stderr).toContain('[access-exceeded]')
  })

  test("the run's grant binds, and no tool runs once the gateway is killed", async () => {
    const box = project()
    const killGateway = async () => {
      box.write('~/kill', '')
      await expect.poll(() => box.read('~/killed'), { timeout: 60_000 }).toBeDefined()
      return [box.writeCall('late.txt')]
    }
    const main = [[box.writeCall('early.txt'), box.mcpWrite('mcp.txt')], killGateway]
    const { stderr, results } = await box.query('Go on.', { main }, { access: 'write', deny_tools: ['files/write_*'] })
    expect(['early.txt', 'mcp.txt', 'late.txt'].filter(box.read), stderr).toEqual(['early.txt'])
    expect(results.main_0_1).toContain('No such tool')
    expect(results.main_1_0).toContain('so nothing may run')
  })
})
