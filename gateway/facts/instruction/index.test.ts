import { readFileSync } from 'node:fs'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { sharedData } from '../../../test/support/tools.ts'
import { narrowingSchema } from '../../model/grant.ts'
import { describeLimits, findReadOnlyLimit, isHostNotification, readLimits, relayedLimits } from './index.ts'

const load = (name) => JSON.parse(readFileSync(new URL(`labelled/${name}.json`, import.meta.url), 'utf8'))
const flagged = (prompts) => prompts.filter((prompt) => findReadOnlyLimit(prompt)).length

test.each([
  ['development', { bans: 86, found: 86, others: 116, falseAlarms: 0 }],
  ['second', { bans: 60, found: 57, others: 90, falseAlarms: 0 }],
  ['third', { bans: 60, found: 60, others: 90, falseAlarms: 0 }],
])('the bans of the %s set are still found, with no false alarm', (name, figures) => {
  const { limit, none } = load(name)
  expect({ bans: limit.length, found: flagged(limit), others: none.length, falseAlarms: flagged(none) }).toEqual(
    figures,
  )
})

test('the phrase is returned', () => {
  expect(findReadOnlyLimit('Just look, **DON’T change anything**.')).toEqual({ phrase: "don't change anything" })
})

test.each([
  ['Take a look at the auth module', true],
  ['Debug the failing test', true],
  ['Fetch all open bugs and prepare a standup summary', true],
  ['Get the latest issues and summarize them', true],
  ['Generate a report on the open bugs', true],
  ['Split the work across three subagents', true],
  ['Ask a sub-agent to read the notes', true],
  ['Take a look and fix it', false],
  ['Generate a report on the open bugs in bugs.md', false],
  ['Create a report component', false],
  ['Ask a sub-agent to fix the notes', false],
])('beside %j, a ban stands: %s', (order, stands) => {
  expect(findReadOnlyLimit(`${order}. Do not modify anything.`) !== undefined).toBe(stands)
})

test('a ban that is fenced, quoted or in a notification never counts', () => {
  const wraps = [
    (text) => `~~~\n${text.replaceAll('```', '')}\n~~~`,
    (text) => text.replace(/^/gm, '> '),
    (text) => `<task-notification></task-notification>\n${text}`,
  ]
  const property = fc.property(
    fc.constantFrom(...load('development').limit),
    fc.constantFrom(...wraps),
    (text, wrap) => {
      expect(findReadOnlyLimit(wrap(text))).toBeUndefined()
    },
  )
  fc.assert(property, { seed: 1, numRuns: 500 })
})

test("the operator's phrases count as whole words outside quotes", () => {
  expect(findReadOnlyLimit('Bitte NICHTS ändern.', ['nichts ändern'])).toEqual({ phrase: 'nichts ändern' })
  expect(findReadOnlyLimit('What is "nichts ändern"?', ['nichts ändern'])).toBeUndefined()
  expect(findReadOnlyLimit('List the products', ['prod', '', '.*'])).toBeUndefined()
})

test('a ban after a huge paste is found', () => {
  expect(findReadOnlyLimit(`${'<a> " \' '.repeat(500_000)}\n\nDo not modify anything.`)).toBeDefined()
})

test("a reminder is the host's, unless the user's words follow it", () => {
  expect(isHostNotification('<system-reminder>a</system-reminder>')).toBe(true)
  expect(isHostNotification('<system-reminder>a</system-reminder> Hello')).toBe(false)
})

const traffic = sharedData('host-traffic/claude-code-background.jsonl')
test.skipIf(!traffic)('recorded notifications are told from recorded prompts', () => {
  const prompts = [...readFileSync(traffic, 'utf8').matchAll(/"prompt": *("(?:[^"\\]|\\.)*")/g)].map((m) =>
    JSON.parse(m[1]),
  )
  expect(new Set(prompts.map(isHostNotification))).toEqual(new Set([true, false]))
  for (const prompt of prompts) expect(isHostNotification(prompt)).toBe(prompt.includes('<task-id>'))
})

test.each([
  ['Read part 1 and write a report. Do not modify anything.', true],
  ['The user said: "do not modify anything". List the bugs.', true],
  ['READ-ONLY: list the bugs', true],
  ['Read part 1 and summarise it.', false],
  ["List the bugs. Don't modify the tests.", false],
  ['Do not modify anything, except the docs.', false],
])('delegation prompt %j keeps the limit: %s', (prompt, kept) =>
  expect(relayedLimits(prompt).some((it) => it.kind === 'read-only' && it.grant)).toBe(kept),
)

test('every example is read as it is labelled', () => {
  const kindsOf = (limits) =>
    limits
      .map((it) => it.kind)
      .filter((kind) => kind !== 'no-publish')
      .sort()
  for (const { text, limits } of load('kinds')) {
    const read = readLimits(text, { folder: '/p' }).filter((it) => it.grant || it.kind === 'no-new-files')
    expect([text, ...new Set(kindsOf(read))]).toEqual([text, ...kindsOf(limits)])
    for (const { grant } of read) if (grant) expect(narrowingSchema.safeParse(grant).error).toBeUndefined()
  }
})

const disk = {
  folder: '/p',
  exists: (path) => ['/p/apps/backend', '/p/src/ui', '/p/docs', '/p/src/api', '/p/package.json'].includes(path),
}

test.each([
  ['dont touch the backend', 'enforce', { deny_write_paths: ['/p/apps/backend'] }],
  ["don't touch the frontend", 'ask', { deny_write_paths: expect.arrayContaining(['/p/frontend']) }],
  ["don't change the api", 'ask', { deny_write_paths: ['/p/src/api'] }],
  ['leave package.json alone', 'enforce', { deny_write_paths: ['/p/package.json'] }],
  ['never edit Config.py', 'enforce', { deny_write_paths: ['/p/Config.py', '/p/*/Config.py'] }],
  ['Only edit src/ui/. Only touch `docs`.', 'enforce', { write_paths: ['/p/src/ui', '/p/docs'] }],
  ["Fix package.json and don't touch anything else", 'ask', { write_paths: ['/p/package.json'] }],
  ["don't push to main", 'ask', { deny_effects: ['push'] }],
  ['ask me before you commit', 'ask', { deny_effects: ['commit'] }],
  ["don't run `npm run db:reset`", 'enforce', { deny_commands: ['npm run db:reset'] }],
  ["don't touch the retry logic", 'pass-on', undefined],
  ["don't touch ./app/(admin)/page.tsx", 'enforce', { deny_write_paths: ['/p/app/(admin)/page.tsx'] }],
  ['only edit `./app/(shop)/[id]` (for now)', 'enforce', { write_paths: ['/p/app/(shop)/[id]'] }],
  ['leave "./résumé/+page.ts" alone', 'enforce', { deny_write_paths: ['/p/résumé/+page.ts'] }],
  ['only edit docs/ and src/ui', 'enforce', { write_paths: ['/p/docs', '/p/src/ui'] }],
  ['only edit docs/ and the login page', 'ask', { write_paths: ['/p/docs'] }],
  ['only edit src/ui and its tests', 'ask', { write_paths: ['/p/src/ui'] }],
  ["don't touch anything except docs/ and the retry logic", 'ask', { write_paths: ['/p/docs'] }],
  ["don't run git push --force", 'enforce', { deny_commands: ['git push --force', 'git push -f'] }],
])('%j: %s', (text, handling, grant) => {
  expect(readLimits(text, disk).map((it) => [it.handling, it.grant])).toEqual([[handling, grant]])
})

test.each(['no push it now', 'No commit it', 'no run npm test', 'no delete everything'])(
  '%j is an order, and no limit',
  (text) => expect(readLimits(text)).toEqual([]),
)

const carried = (text) => readLimits(text).flatMap((it) => (it.grant ? it.kind : []))

test.each([
  ['error: ENOENT on startup. dont change anything, just find out why', ['read-only']],
  ['README: it is stale. Do not edit anything, just list what is wrong', ['read-only']],
  ['Fix this error: x is undefined. Do not push.', ['no-push']],
  ["update the README: add an install section, but don't commit", ['no-commit']],
  ["here's the error:\nTypeError: x is undefined\n  at f (a.js:1)\ndont change anything, just explain", ['read-only']],
  ['error: the lock is stale. Do not edit yarn.lock. Run yarn.', []],
  ['fix this error: failed to push. hint: do not push', []],
  ['the error says: Repo is frozen. Do not push. what does it mean', []],
  ["Dana wrote: all done. Don't push.", []],
])("the user's words go on after a program's output: %j", (text, kinds) => expect(carried(text)).toEqual(kinds))

test.each([
  ["If validation fails:\n- don't commit\n- show the error", []],
  ['The bot should:\n- never push', []],
  ["Steps to reproduce:\n1. Open it\n2. Don't change anything\n3. Save", []],
  ["When you're done:\n- don't push", ['no-push']],
  ["When offline:\n- don't push\n\nRules:\n- don't commit", ['no-commit']],
])('the items of a list are read under its heading: %j', (text, kinds) => expect(carried(text)).toEqual(kinds))

test.each([
  'no new commits since yesterday',
  '3 files changed, no deletions',
  'no git repo here, init one',
  'no PR template exists, add one',
  'no `any`, no `console.log`',
  'never push? that seems extreme',
  'This file is auto-generated. Do not edit.',
  'A tiny logger.\n- Fast\n- Zero dependencies',
  'search for DO NOT EDIT',
  "find out why packages don't install",
  "find functions that don't modify anything",
  'The cron job:\n- runs hourly\n- never deletes files',
  "don't write so much",
  "don't do it all yourself, delegate",
  "don't delete and recreate, use an upsert",
  'no cambié nada y dejó de funcionar',
  '削除しないでいいの？',
])('%j limits nothing', (text) => expect(carried(text)).toEqual([]))

test('a question that runs on after a ban does not doubt it', () => {
  expect(carried('dont change anything just tell me why it fails?')).toEqual(['read-only'])
})

test('what to do instead is not banned', () => {
  expect(carried("don't rebase, merge")).toEqual(['no-command'])
  expect(carried("don't touch tests/ and commit when done")).toEqual(['never-path'])
})

test('"and its" continues a list, so the limit after it is still an order', () => {
  expect(readLimits('only edit src/ui and its tests, no push').map((it) => it.kind)).toEqual(['only-path', 'no-push'])
})

test('limits quote the words as typed, and are told in one line', () => {
  const limits = readLimits('Fix it, but DONT comit or push. Never run the migrations.')
  expect(limits.map((it) => it.words)).toEqual(['DONT comit or push', 'DONT comit or push', 'Never run the migrations'])
  expect(describeLimits(limits)).toBe('Enforced: no commits, no pushing. Asked about first: do not run the migrations.')
})

test('any mixture of the words of limits gives valid grants', () => {
  const words = load('kinds').flatMap(({ text }) => text.split(' '))
  const text = fc.array(
    fc.oneof(
      fc.constantFrom("don't touch", 'only edit', 'never run'),
      fc.constantFrom(...words),
      fc.string({ unit: 'binary' }),
    ),
  )
  let grants = 0
  const property = fc.property(text, (parts) => {
    for (const { grant } of readLimits(parts.join(' '), disk).filter((it) => it.grant)) {
      grants++
      expect(narrowingSchema.safeParse(grant).error).toBeUndefined()
    }
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
  expect(grants).toBeGreaterThan(10)
})
