import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { scratch } from '../../../../test/support/gateway.ts'
import { grantSchema } from '../../../model/grant.ts'
import { grantsOf, readAgentFiles } from './index.ts'
import { parseAgentFile } from './parse.ts'

const file = (limits, name = 'a') => `---\nname: ${name}\ndescription: Reviews\n${limits}\n---\nYou review.\n`
const NOTHING = { grant: { access: 'read', tools: [], delegate: false } }

function tree(files) {
  const dir = scratch()
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true })
    writeFileSync(join(dir, path), content)
  }
  return dir
}

function read(content, context = {}) {
  const dir = tree({ '.claude/agents/a.md': content })
  const { agents, problems } = readAgentFiles({ projectDir: dir })
  return { dir, grants: grantsOf(agents.get('a'), context), problems: problems.map((it) => it.message).join('\n') }
}

test("another host's entry in tools is left out, with a note", () => {
  const { grants, problems } = read(file('tools: Read, Bash, catalog:search'))
  expect(grants).toEqual(read(file('tools: Read, Bash')).grants)
  expect(problems).toContain('catalog:search in tools is not a tool of Claude Code')
})

describe('files as people write them', () => {
  const clean = file('tools: Read, Grep')
  const self_grant = { tools: ['host/Read', 'host/Grep'], resources: [], prompts: ['*'], delegate: false }
  test.each([
    ['commas', clean],
    ['spaces', file('tools: Read Grep')],
    ['a list', file('tools:\n  - Read # to look\n  - "Grep"')],
    [
      'a list at the margin, after a colon in the description',
      file('tools:\n- Read\n- Grep').replace('Reviews', 'Use: it'),
    ],
    ['a flow list', file('tools: [Read, Grep,]')],
    ['several lines', file('tools: Read,\n  Grep')],
    ['a list indented with tabs', file('tools:\n\t- Read\n\t- Grep')],
    ['lower case', file('tools: read, grep')],
    ['no space after the colon', file('tools:Read,Grep')],
    ['CRLF and a mark', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le')],
    ['UTF-16 with no mark', Buffer.from(clean, 'utf16le')],
    ['a Windows code page', Buffer.from(clean.replace('Reviews', 'Révise'), 'latin1')],
    [
      'examples in the description',
      clean.replace('Reviews', 'Examples: <example>\nuser: "hi\nassistant: ok\n</example>'),
    ],
    ['a very long prompt', clean + 'é'.repeat(200_000)],
  ])('%s', (_, content) => {
    expect(read(content)).toMatchObject({ grants: { self_grant }, problems: '' })
  })

  test.each(['allowed-tools', 'allowedTools', 'Tools'])('%s binds, and is reported', (key) => {
    const { grants, problems } = read(file(`${key}: Read, Grep`))
    expect(grants).toEqual({ self_grant })
    expect(problems).toContain(`Claude Code ignores ${key}`)
  })

  test.each([
    [file('tools: [Read, Grep'), "not a tool's name"],
    [file('tools:\n  Read: true'), 'not a list of tool names'],
    [file('disallowedTools: Bash(rm'), "not a tool's name"],
    [file('tools: Read\ntools: Write'), 'tools twice'],
    [file('  tools: Read'), 'tools is indented'],
    [file('permissionMode: plna'), 'permissionMode must be one of'],
    [file('isolation: true'), 'isolation must be one of'],
    ['---\nname: a\ndescription: b\ntools: Read\n', 'no closing ---'],
  ])('unreadable limits give nothing: %j', (content, why) => {
    const { grants, problems } = read(content)
    expect(grants).toEqual(NOTHING)
    expect(problems).toContain(why)
  })

  test('whatever stands after `tools:`, the grants are valid, and only `*` leaves it every tool', () => {
    const unit = fc.constantFrom(
      ...'Read Agent Bash mcp__ __ host x , ( ) [ ] " : - # & | { }'.split(' '),
      ' ',
      '\n',
      '\n  ',
    )
    const property = fc.property(fc.string({ unit }), (text) => {
      const { agent } = parseAgentFile('a.md', file(`tools: ${text}`), { project: '/p' })
      const grants = Object.values(grantsOf(agent, {})).map((grant) => grantSchema.parse(grant))
      expect(grants.some((grant) => grant.tools && !grant.tools.includes('host/*'))).toBe(true)
    })
    fc.assert(property, { seed: 1, numRuns: 500 })
  })
})

describe('grants', () => {
  test.each([
    ['model: haiku', {}],
    ['tools: *', {}],
    ['permissionMode: Plan', { grant: { access: 'read' } }],
    ['permissionMode: bypassPermissions', {}],
    ['disallowedTools: write, mcp__github', { grant: { deny_tools: ['host/Write', 'github/*'] } }],
    ['disallowedTools: mcp__github__*, mcp__db__drop', { grant: { deny_tools: ['github/*', 'db/drop'] } }],
    ['disallowedTools: mcp__a_b', { grant: { deny_tools: ['a_b/*', 'a.b/*'] } }],
    ['disallowedTools: mcp__*', { grant: { tools: ['host/*'], resources: [], prompts: [] } }],
    ['disallowedTools: Agent(Explore), Task(Plan)', { grant: { delegate: { deny_types: ['Explore', 'Plan'] } } }],
    ['disallowedTools: Task', { grant: { delegate: false } }],
    ['disallowedTools: Bash(rm:*)', { grant: { deny_tools: ['host/Bash'] } }],
  ])('%s', (limits, expected) => {
    expect(read(file(limits)).grants).toEqual(expected)
  })

  test.each([
    ['tools:', { tools: [], delegate: false }],
    ['tools: Agent(worker, researcher), Read', { tools: ['host/Read'], delegate: { types: ['worker', 'researcher'] } }],
    ['tools: mcp__github, mcp__db__query, ReadMcpResourceTool', { resources: ['*'] }],
    ['tools: mcp__*, mcp__h*, Edit(docs/**)', { tools: [] }],
    ['tools: mcp__host', { tools: ['mcp__host/*'] }],
    [
      'tools: Read, Bash(git diff:*)',
      { access: 'read', args: [{ tools: ['host/Bash'], where: { '/command': { glob: ['git diff', 'git diff *'] } } }] },
    ],
  ])('%s', (limits, self_grant) => {
    expect(read(file(limits)).grants).toMatchObject({ self_grant })
  })

  test('a worktree confines file writes, and leaves resources and prompts open', () => {
    const folders = (context) => read(file('isolation: worktree'), context).grants.grant
    expect(folders({ worktree: '/w' })).toMatchObject({
      resources: ['*'],
      prompts: ['*'],
      args: [
        { where: { '/file_path': { path_under: ['/w'] } } },
        { where: { '/notebook_path': { path_under: ['/w'] } } },
      ],
    })
    expect(folders({}).args[0].where['/file_path'].path_under).toEqual([])
  })

  test('memory adds writes in its folder alone', () => {
    const { dir, grants } = read(file('tools: Read\nmemory: project'))
    const where = { '/file_path': { path_under: [join(dir, '.claude/agent-memory/a')] } }
    expect(grants.self_grant.args).toEqual([{ tools: ['host/Write', 'host/Edit'], where }])
  })
})

describe('folders', () => {
  const toolsOf = (agents) => Object.fromEntries([...agents].map(([type, it]) => [type, it.tools?.map((t) => t.name)]))

  test('the nearest file wins, unless Claude Code would skip it', () => {
    const dir = tree({
      'repo/.git/HEAD': '',
      'repo/app/.claude/agents/team/one.md': file('tools: Read', 'a'),
      'repo/app/.claude/agents/c.md': '---\nname: c\n---\n',
      'repo/app/.claude/agents/README.md': '# Our agents',
      'repo/.claude/agents/a.md': file('tools: Bash', 'a'),
      'repo/.claude/agents/b.md': file('tools: Grep', 'b'),
      'home/.claude/agents/b.md': file('', 'b'),
      'home/.claude/agents/c.md': file('tools: Glob', 'c'),
    })
    symlinkSync('..', join(dir, 'repo/app/.claude/agents/team/loop'))
    const { agents, problems } = readAgentFiles({
      projectDir: join(dir, 'repo/app'),
      configDir: join(dir, 'home/.claude'),
    })
    expect(toolsOf(agents)).toEqual({ a: ['Read'], b: ['Grep'], c: ['Glob'] })
    expect(problems).toEqual([
      { file: expect.stringMatching(/c\.md$/), message: expect.stringContaining('no description') },
    ])
  })

  test('two files that disagree about one agent give it nothing', () => {
    const dir = tree({ '.claude/agents/a.md': file('tools: Read'), '.claude/agents/a copy.md': file('') })
    const { agents, problems } = readAgentFiles({ projectDir: dir })
    expect(grantsOf(agents.get('a'), {})).toEqual(NOTHING)
    expect(problems[0].message).toContain('also defines a')
  })

  test('a project with no agents', () => {
    expect(readAgentFiles({ projectDir: scratch() })).toEqual({ agents: new Map(), problems: [] })
  })
})
