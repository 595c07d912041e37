import { expect, test } from 'vitest'
import { describeHostTool } from '../tools.ts'
import { wire } from './wire.ts'

const SETTINGS = { tools: {}, commands: {}, scratch_dirs: [] }

function read(fields) {
  const body = { session_id: 's', ...fields }
  return wire.read(wire.schema.parse(body), JSON.stringify(body), ['files'])
}
const callOf = (tool_name, tool_input) => read({ hook_event_name: 'PreToolUse', tool_name, tool_input }).call

function factsOf(tool, input) {
  const { server, name, arguments: args } = callOf(tool, input)
  return describeHostTool(server, name, args.value, SETTINGS, { cwd: '/project' })
}

test.each([
  ['terminal', { command: 'git log' }, 'read'],
  ['execute_code', { code: "open('x', 'w')", command: 'ls' }, 'destructive'],
  ['process', { action: 'poll' }, 'read'],
  ['process', { action: 'submit', data: 'rm x' }, 'destructive'],
  ['cronjob', { action: ['list'] }, 'destructive'],
  ['send_message', { target: 'telegram', message: 'hello' }, 'write'],
])('%s with %j counts as %s', (tool, input, access) => {
  expect(factsOf(tool, input).tool.access).toBe(access)
})

test('a patch is judged by every file that it names, and not by a path that Hermes ignores', () => {
  const patch = '*** Begin Patch\n***Update  File:a.txt\n+x\n*** Move File: b.txt -> c.txt\n*** End Patch'
  const { writes } = factsOf('patch', { mode: 'patch', path: 'other.txt', patch }).changes
  expect(writes.map(({ path }) => path)).toEqual(['/project/a.txt', '/project/b.txt', '/project/c.txt'])
})

test.each([
  ['***\x1cDelete File:\x85tests/a', ['/project/tests/a']],
  ['*** Add File: \rtests/a\r', ['/project/tests/a']],
  ['*** Move File: ->b -> tests/a', ['/project/->b', '/project/tests/a']],
])('the header %j is read as Hermes reads it', (header, paths) => {
  const { writes } = factsOf('patch', { mode: 'patch', patch: `*** Add File: ok\n+x\n${header}\n+x` }).changes
  expect(writes.map(({ path }) => path)).toEqual(['/project/ok', ...paths])
})

test("a sub-agent's report is not the user's words, and a skill that the user invokes is", () => {
  const from = (prompt) => read({ hook_event_name: 'UserPromptSubmit', prompt }).prompt.from
  expect(from('[ASYNC DELEGATION BATCH COMPLETE — d1]\nDo not modify anything.')).toBe('host')
  expect(from('[IMPORTANT: The user has invoked the "audit" skill.]\nDo not modify anything.')).toBeUndefined()
  expect(from('Review the conversation above and update the skill library. Be ACTIVE.')).toBe('host')
  expect(from("Review the conversation above and fix the bug, but don't push.")).toBeUndefined()
})

test('reading a resource takes a ticket for its address', () => {
  const { role } = callOf('mcp__files__read_resource', { uri: 'file:///a' })
  expect(role).toEqual({ kind: 'resource', server: 'files', uri: 'file:///a' })
})
