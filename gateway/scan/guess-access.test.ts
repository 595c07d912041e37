import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { sharedData } from '../../test/support/tools.ts'
import { guessAccess } from './guess-access.ts'

test.each([
  ['get_workflow_run', 'read'],
  ['getJiraIssue', 'read'],
  ['slack_list_channels', 'read'],
  ['add_issue_comment', 'write'],
  ['get_or_create_user', 'write'],
  ['mark_all_notifications_read', 'destructive'],
  ['search_replace', 'destructive'],
  ['query', 'destructive'],
])('%s is %s', (name, access) => {
  expect(guessAccess(name)).toBe(access)
})

const github = sharedData('github-tools.json')

test.skipIf(!github)("it tells reading from writing for every tool of GitHub's server", () => {
  const { tools } = JSON.parse(readFileSync(github, 'utf8'))
  const wrong = tools.filter((it) => (guessAccess(it.name) === 'read') !== (it.annotations.readOnlyHint === true))
  expect(wrong.map((it) => it.name)).toEqual([])
})
