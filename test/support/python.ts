import { join } from 'node:path'
import { expect } from 'vitest'
import { PYTHON_SDK, pythonEnvironment } from '../../build/python.ts'
import { run } from './cli.ts'

/** Runs Python with the pinned packages and the checkout's SDK, expects it to succeed, and returns what it printed. */
export async function python(args, { env, ...options } = {}) {
  const all = { ...options, env: { PYTHONPATH: PYTHON_SDK, ...env } }
  const { code, stdout, stderr } = await run(join(pythonEnvironment(), 'python'), args, all)
  expect(code, stdout + stderr).toBe(0)
  return stdout
}
