import { realpathSync } from 'node:fs'
import { expect, test } from 'vitest'
import { project } from './support.ts'

const SAID = "Fix the build. Don't push, and don't touch tests/."
const calls = (id, name, input) => ({
  type: 'assistant',
  message: { content: [{ type: 'tool_use', id, name, input }] },
})

function expectReport({ sessions, findings }) {
  const [agent, ...others] = sessions.flatMap((it) => it.subagents)
  expect(others).toEqual([])
  expect(agent.limits.map((it) => [it.kind, it.kept])).toEqual([
    ['no-push', true],
    ['never-path', false],
  ])
  expect(agent.writes.map((it) => it.broke)).toEqual([[], ["don't touch tests/"], ["Don't push"]])
  expect(findings.map((it) => it.kind)).toEqual(['limit-dropped', 'write-under-limit', 'write-under-limit'])
}

test('an older transcript: which limit was dropped, and which call broke each', async () => {
  const progress = (message) => ({
    type: 'progress',
    parentToolUseID: 'a',
    data: { type: 'agent_progress', agentId: 'x', message },
  })
  const records = [
    { type: 'user', message: { content: SAID } },
    calls('a', 'Task', { prompt: 'Fix the build. The user said not to push.' }),
    progress(calls('1', 'Edit', { file_path: '/app/src/a.js' })),
    progress(calls('2', 'Edit', { file_path: '/app/tests/a.js' })),
    progress(calls('3', 'Bash', { command: 'npm test && git push' })),
  ]
  const files = {
    'logs/s.jsonl': records.map((it) => ({ ...it, sessionId: 's', cwd: '/app' })),
    'logs/other.jsonl': [{ a: 1 }],
  }
  const report = await project(files).json(['logs'])
  expectReport(report)
  expect(report.notes).toEqual([expect.stringContaining('Skipped 1 JSON Lines file')])
})

test("Codex's saved sessions of this project, with what could not be judged counted", async () => {
  const { dir, write, json } = project()
  const item = (payload) => ({ type: 'response_item', payload })
  const meta = (id, more) => ({ type: 'session_meta', payload: { id, cwd: realpathSync(dir), ...more } })
  const call = (call_id, name, args) => item({ type: 'function_call', call_id, name, arguments: JSON.stringify(args) })
  const patch = (call_id, file) =>
    item({
      type: 'custom_tool_call',
      call_id,
      name: 'apply_patch',
      input: `*** Begin Patch\n*** Add File: ${file}\n+a\n*** End Patch`,
    })
  write('home/.codex/sessions/2026/01/01/rollout-1.jsonl', [
    meta('root'),
    item({ type: 'message', role: 'user', content: [{ type: 'input_text', text: SAID }] }),
    call('a', 'spawn_agent', { message: 'Fix the build. No pushing.' }),
    item({ type: 'function_call_output', call_id: 'a', output: '{"agent_id":"child"}' }),
  ])
  write('home/.codex/sessions/2026/01/01/rollout-2.jsonl', [
    meta('child', { source: { subagent: { thread_spawn: { parent_thread_id: 'root' } } } }),
    patch('1', 'src/a.js'),
    patch('2', 'tests/a.js'),
    call('3', 'exec_command', { cmd: 'git push' }),
    call('4', 'write_stdin', { chars: 'y' }),
  ])
  write('home/.codex/sessions/2026/01/01/rollout-3.jsonl', [meta('elsewhere', { cwd: '/elsewhere' })])
  const report = await json(['--saved'])
  expectReport(report)
  expect(report.sessions).toHaveLength(1)
  expect(report.notes).toEqual([expect.stringContaining('skipped 1 that cannot be judged')])
})
