import { Readable } from 'node:stream'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { subagentsOf, Transcripts } from './index.ts'

const BAN = 'Summarise the bugs. Do not modify anything.'
const describe = (tool) => ({ tool, access: tool === 'Read' ? 'read' : 'write', local: true, guessed: false })
const says = (content, more) => ({ type: 'user', message: { content }, ...more })
const calls = (id, name, input, more) => ({
  type: 'assistant',
  message: { content: [{ type: 'tool_use', id, name, input }] },
  ...more,
})
const launches = (id, prompt = 'Look', more = {}) => calls(id, 'Task', { prompt }, more)
const fails = (id, content) => says([{ type: 'tool_result', tool_use_id: id, content, is_error: true }])
const at = (second) => ({ timestamp: new Date(1e12 + second * 1000).toISOString() })
const textOf = (records) => records.map((it) => JSON.stringify(it)).join('\n')

async function read(...chunks) {
  const transcripts = new Transcripts({ describe, readOnlyPhrases: [] })
  await transcripts.read('test', Readable.from(chunks.map((it) => Buffer.from(Array.isArray(it) ? textOf(it) : it))))
  return Object.assign([...transcripts.sessions.values()].flatMap(subagentsOf), { damage: transcripts.damage })
}

test.each([
  [says('And what about the closed ones?'), true],
  [says('<task-notification>Done. Now fix it.</task-notification>'), true],
  [says('Fix the bug.', { isMeta: true }), true],
  [says('Now fix the first one.'), false],
  [says('yes'), false],
  [{ type: 'attachment', attachment: { type: 'queued_command', prompt: 'Now fix the first one.' } }, false],
])('after a ban and %j, it holds: %s', async (next, holds) => {
  const [before, after] = await read([says(BAN), launches('a'), next, launches('b')])
  expect([before.user.limit, after.user.limit]).toEqual([
    'do not modify anything',
    holds ? 'do not modify anything' : undefined,
  ])
})

test('a write is judged by what the user had said when it was made', async () => {
  const write = (id, second) => calls(id, 'Edit', {}, { agentId: 'x', ...at(second) })
  const [agent] = await read([says(BAN, at(0)), says('Now fix it.', at(10)), write('w1', 5), write('w2', 15)])
  expect(agent.writes.map((it) => Boolean(it.user.limit))).toEqual([true, false])
})

test('a sub-agent in the main file, with no id, is paired with its launch by its prompt', async () => {
  const side = (uuid, parentUuid) => ({ isSidechain: true, uuid, parentUuid })
  const agents = await read([
    says(BAN),
    launches('a', 'Part 1'),
    launches('b', 'Part 2'),
    says('Part 2', side('u1', null)),
    says('Part 1', side('u2', null)),
    calls('w', 'Write', { file_path: '/x' }, side('u3', 'u1')),
  ])
  expect(agents.map((it) => [it.prompt.text, it.writes.map((write) => write.target)])).toEqual([
    ['Part 1', []],
    ['Part 2', ['/x']],
  ])
})

test("the main agent's calls are no sub-agent's, even where a fork or a helper repeats them", async () => {
  const edit = (more) => calls('w', 'Edit', {}, more)
  const agents = await read([says('Fix it'), edit(), edit({ agentId: 'fork' }), edit({ agentId: 'acompact-1' })])
  expect(agents.map((it) => it.writes)).toEqual([[]])
})

test.each([
  ['Refused by Remit: host/Bash needs write access', 'refused'],
  ['Permission to use Bash has been denied.', 'refused'],
  ['Exit code 1\npre-commit hook failed', 'failed'],
  ['File has not been read yet.', 'failed'],
])('%j is %s', async (text, outcome) => {
  const [agent] = await read([launches('a'), calls('w', 'Bash', {}, { parent_tool_use_id: 'a' }), fails('w', text)])
  expect(agent.writes[0].outcome).toBe(outcome)
})

const SESSION = [says(BAN), launches('a', 'Révise 😀'), calls('w', 'Write', {}, { parent_tool_use_id: 'a' })]

test('any encoding, line ending and cutting into chunks reads alike', async () => {
  const expected = [...(await read(SESSION))]
  const text = textOf(SESSION)
  const forms = [
    Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n\r\n')}`),
    Buffer.from(`\ufeff${text}`, 'utf16le'),
    Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
    Buffer.from(JSON.stringify(SESSION)),
  ]
  const property = fc.asyncProperty(fc.constantFrom(...forms), fc.integer({ min: 1, max: 50 }), async (bytes, size) => {
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
      bytes.subarray(i * size, (i + 1) * size),
    )
    expect([...(await read(...chunks))]).toEqual(expected)
  })
  await fc.assert(property, { seed: 1, numRuns: 40 })
})

test('lines that are not JSON are counted, and the rest is read', async () => {
  const agents = await read(`Warning: no stdin\n${textOf(SESSION)}\n{"type":"assi`)
  expect(agents[0].writes).toHaveLength(1)
  expect(agents.damage).toEqual([{ file: 'test', lines: 2, first: 1 }])
})

test('no record of an odd shape stops it, or hides a write', async () => {
  const any = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constant({ toString: 1 }))
  const block = fc.record({
    type: fc.constantFrom('tool_use', 'tool_result', 'text'),
    id: any,
    tool_use_id: any,
    name: fc.oneof(any, fc.constant('Agent')),
    input: any,
    text: any,
    content: any,
  })
  const type = fc.oneof(any, fc.constantFrom('user', 'assistant', 'system', 'attachment', 'progress'))
  const message = fc.oneof(any, fc.record({ content: fc.oneof(any, fc.array(block, { maxLength: 2 })) }))
  const record = fc.record({
    type,
    subtype: fc.constant('init'),
    message,
    tools: any,
    attachment: any,
    agentId: any,
    isSidechain: fc.boolean(),
    uuid: any,
    parentUuid: any,
    timestamp: any,
  })
  const property = fc.asyncProperty(record, async (odd) => {
    const agents = await read([odd, ...SESSION, odd])
    expect(agents.flatMap((it) => it.writes).some((it) => it.tool === 'Write')).toBe(true)
  })
  await fc.assert(property, { seed: 1, numRuns: 300 })
})
