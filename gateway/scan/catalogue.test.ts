import { expect, test } from 'vitest'
import { Catalogue } from './catalogue.ts'

test('a call is judged by its arguments, and a tool with no call by the most that it can do', () => {
  const when = [
    { argument: '/method', one_of: ['get'], access: 'read' },
    { argument: '/method', one_of: ['delete'], access: 'destructive' },
  ]
  const list = {
    server: 'tracker',
    entries: [{ name: 'issue' }],
    settings: { tools: { issue: { access: 'write', when } } },
  }
  const { describe } = new Catalogue([list], { tools: {} })
  const calls = [{ method: 'get' }, { method: 'create' }, { method: 'delete' }, undefined]
  expect(calls.map((input) => describe('mcp__tracker__issue', input).access)).toEqual([
    'read',
    'write',
    'destructive',
    'destructive',
  ])
})
