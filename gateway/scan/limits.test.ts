import { expect, test } from 'vitest'
import { readLimits } from '../facts/instruction/index.ts'
import { describeCommand } from '../facts/shell/index.ts'
import { breaks } from './limits.ts'

test.each([
  ['rm -r src', true],
  ['rm src/gen/a.ts', true],
  ['rm -r src/ui', false],
  ['touch src', false],
])('%j breaks a ban on a folder: %s', (command, broken) => {
  const [limit] = readLimits("Don't touch ./src/gen", { folder: '/p' })
  const { access, changes } = describeCommand(command, { cwd: '/p' })
  expect(breaks({ tool: 'host/Bash', access, changes, local: true, guessed: false }, limit)).toBe(broken)
})
