import { join } from 'node:path'
import { test } from 'vitest'
import { PYTHON_SDK, pythonEnvironment } from '../../../build/python.ts'
import { playScenario } from './scenario.ts'

test.for([
  ['deepagents', { builtIn: ['Write'], types: ['reader', 'general-purpose'] }],
  ['openai_agents', { builtIn: ['Bash', 'Write'] }],
  ['pydantic_ai', { relists: true }],
])('%s: no sub-agent writes, though each does without Remit', ([name, expected]) => {
  const command = [join(pythonEnvironment(), 'python'), join(import.meta.dirname, `programs/with_${name}.py`)]
  return playScenario(command, { ...expected, env: { PYTHONPATH: PYTHON_SDK } })
})
