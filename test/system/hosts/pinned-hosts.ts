import { execFileSync } from 'node:child_process'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { installOnce, pythonEnvironment } from '../../../build/python.ts'
import { ROOT } from '../../../build/tools.ts'

const CPU = { x64: 'x86_64', arm64: 'aarch64' }[process.arch]

const claudeCode = (version) => ({
  name: `claude-code-${version}`,
  spec: `@anthropic-ai/claude-code@${version}`,
  program: `@anthropic-ai/claude-code-linux-${process.arch}/claude`,
})

export const CLAUDE_CODE = claudeCode('2.1.358')
/** From before hooks had `onFailure`. */
export const OLD_CLAUDE_CODE = claudeCode('2.1.138')
export const CODEX = {
  name: 'codex-0.177.3',
  spec: '@openai/codex@0.177.3',
  program: `@openai/codex-linux-${process.arch}/vendor/${CPU}-unknown-linux-musl/bin/codex`,
}
export const HERMES = { requirements: 'test/system/hosts/hermes-requirements.txt', program: 'hermes' }
/** It brings a Claude Code of its own. */
export const AGENT_SDK = {
  name: 'claude-agent-sdk-0.3.358',
  spec: '@anthropic-ai/claude-agent-sdk@0.3.358',
  program: '@anthropic-ai/claude-agent-sdk/sdk.mjs',
}
export const PYTHON_AGENT_SDK = { requirements: 'sdks/python/requirements.txt', program: 'python' }

/** The path of a host's program, installed from npm or PyPI under .tools/ on first use. Never a copy that is on PATH. */
export function installed({ name, spec, program, requirements }) {
  if (requirements) return join(pythonEnvironment(join(ROOT, requirements)), program)
  const folder = installOnce(name, (prefix) => {
    mkdirSync(prefix)
    execFileSync('npm', ['install', '--prefix', prefix, '--ignore-scripts', '--no-audit', '--no-package-lock', spec])
  })
  return join(folder, 'node_modules', program)
}
