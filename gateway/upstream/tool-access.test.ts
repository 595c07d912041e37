import fc from 'fast-check'
import { expect, test } from 'vitest'
import { fitsPattern } from '../model/pattern.ts'
import { describeTool, mostAccess, withOverrides } from './tool-access.ts'

const accessOf = (settings, name, args, hints = undefined) =>
  withOverrides(describeTool('s', name, hints), settings, args && JSON.stringify(args)).access

test('a pattern fits exactly the names that its regular expression does', () => {
  const text = (units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 })
  const property = fc.property(text('ab*'), text('ab'), (pattern, name) => {
    expect(fitsPattern(pattern, name)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name))
  })
  fc.assert(property, { seed: 7, numRuns: 1000 })
})

test('an exact name beats a pattern, and a longer pattern a shorter', () => {
  const tools = { '*': { access: 'read' }, get_key: { access: 'destructive' }, 'get_*': { access: 'write' } }
  expect(['list', 'get_a', 'get_key'].map((name) => accessOf({ tools }, name, {}))).toEqual([
    'read',
    'write',
    'destructive',
  ])
})

test('an argument lowers access only as it is listed, and raises it however it is spelled', () => {
  const when = [
    { argument: '/method', one_of: ['get'], access: 'read' },
    { argument: '/method', one_of: ['delete'], access: 'destructive' },
  ]
  const access = (args) => accessOf({ tools: { t: { access: 'write', when } } }, 't', args)
  expect([undefined, { method: 'get' }].map(access)).toEqual(['read', 'read'])
  expect([{}, { method: 'GET' }, { method: 'put' }, { method: null }].map(access)).toEqual(Array(4).fill('write'))
  const doubtful = [
    { method: ' Delete' },
    { Method: 'delete' },
    { method: 'get', METHOD: 'x' },
    { method: ['get', 'delete'] },
    { method: {} },
  ]
  expect(doubtful.map(access)).toEqual(Array(5).fill('destructive'))
})

test("an operator's access overrules a preset, but not the case in which it guards a file", () => {
  const settings = {
    preset: 'playwright',
    tools: { browser_snapshot: { access: 'read' }, browser_tabs: { access: 'write' } },
  }
  expect(accessOf(settings, 'browser_snapshot', { filename: 'a' })).toBe('destructive')
  expect(accessOf(settings, 'browser_tabs', { action: 'list' })).toBe('write')
})

test('a call has the effects of every case that applies, whichever of them sets its access', () => {
  const when = [
    { argument: '/push', one_of: [true], access: 'write', effects: ['push'] },
    { argument: '/amend', one_of: [true], access: 'destructive' },
  ]
  const tools = { t: { access: 'write', effects: ['commit'], when } }
  const effects = (args) => withOverrides(describeTool('s', 't'), { tools }, JSON.stringify(args)).effects
  expect([{}, { push: true }, { push: true, amend: true }].map(effects)).toEqual([
    ['commit'],
    ['push'],
    ['commit', 'push'],
  ])
})

test("an operator's cases replace those in which a preset lowers access, and keep those in which it raises it", () => {
  const when = [{ argument: '/action', one_of: ['list'], access: 'read' }]
  const settings = { preset: 'playwright', tools: { '*': { when } } }
  expect(accessOf(settings, 'browser_snapshot', { filename: 'a' }, { readOnlyHint: true })).toBe('destructive')
  const calls = [{ action: 'list' }, { action: 'select' }, { action: 'list', filename: 'a' }]
  expect(calls.map((args) => accessOf(settings, 'browser_tabs', args))).toEqual(['read', 'destructive', 'destructive'])
})

test('the most that a tool needs counts the arguments that it has', () => {
  const most = (preset, name, properties) =>
    mostAccess(describeTool('s', name, { readOnlyHint: true }), { preset }, { properties })
  expect(most('filesystem', 'edit_file', { dryRun: {} })).toBe('destructive')
  expect(most('playwright', 'browser_snapshot', { filename: {} })).toBe('destructive')
  expect(most('playwright', 'browser_wait_for', { time: {} })).toBe('read')
})
