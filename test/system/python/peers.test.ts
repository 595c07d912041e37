import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { PYTHON_SDK, pythonEnvironment } from '../../../build/python.ts'
import { scratch, writeSetup } from '../../support/gateway.ts'
import { ISOLATED_URL, runIsolated } from '../../support/isolated.ts'

test("Python's MCP client, FastMCP, mcp-server-git and mcp-server-fetch work as they do directly", async () => {
  const [dir, python] = [scratch(), join(pythonEnvironment(), 'python')]
  const git = (...args) => String(execFileSync('git', ['-C', join(dir, 'repo'), ...args]))
  execFileSync('git', ['init', '--quiet', '--initial-branch=main', join(dir, 'repo')])
  git('-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '--allow-empty', '-m', 'Open the books')
  const upstreams = {
    git: { command: python, args: ['-m', 'mcp_server_git'] },
    fetch: { command: python, args: ['-m', 'mcp_server_fetch', '--allow-private-ips'] },
    ledger: { command: python, args: [join(import.meta.dirname, 'fastmcp_server.py')] },
    remote: { url: 'http://127.0.0.1:8902/mcp' },
  }
  const setup = writeSetup({ listen: new URL(ISOLATED_URL).host, upstreams }, { dir })
  const command = [python, join(import.meta.dirname, 'compare_peers.py'), dir, ISOLATED_URL, JSON.stringify(upstreams)]
  const gateway = await runIsolated(setup, command, { env: { PYTHONPATH: PYTHON_SDK } })
  const { answers, refusal } = JSON.parse(gateway.output)

  for (const [name, [direct, through]] of Object.entries(answers)) expect.soft(through, name).toEqual(direct)
  const said = (name) => JSON.stringify(answers[name][1])
  expect(said('git 2026-07-28')).toContain('Open the books')
  expect(said('fetch legacy')).toContain('Grüße from the page.')
  for (const name of ['ledger 2026-07-28', 'remote 2026-07-28', 'remote legacy'])
    expect(said(name)).toMatch(/1152921504606846977.*Bücher.*The year 2024.*Audit cash.*\[\[1,2\]\]/)
  expect(refusal).toContain('access-exceeded')
  expect(git('branch').trim()).toBe('* main')
  expect(gateway.decisions('tool')).toHaveLength(11)
})
