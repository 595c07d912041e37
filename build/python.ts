// Python environments for the system tests and the linters. Each is installed under .tools/ on first use.
// `tsx build/python.ts` runs Ruff on all Python code, and mypy on the SDK.
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { ROOT } from './tools.ts'

const UV_VERSION = '0.13.15'
const TOOLS = join(ROOT, '.tools')

/** The frameworks, MCP servers and linters. The file says how to update it. */
export const REQUIREMENTS = join(ROOT, 'sdks/python/requirements.txt')
/** As PYTHONPATH, this gives a test the checkout's own SDK. */
export const PYTHON_SDK = join(ROOT, 'sdks/python/src')

/** The path of uv, which python3 installs from PyPI. */
export function uv(): string {
  const folder = installOnce(`uv-${UV_VERSION}`, (target) =>
    run('python3', [
      '-m',
      'pip',
      'install',
      '--quiet',
      '--root-user-action=ignore',
      '--target',
      target,
      `uv==${UV_VERSION}`,
    ]),
  )
  return join(folder, 'bin/uv')
}

/**
 * The `bin` folder of an environment with the packages that a requirements file pins.
 * It is built on Debian's Python where there is one, since a test's unprivileged user can run that.
 */
export function pythonEnvironment(requirements = REQUIREMENTS): string {
  const digest = createHash('sha256').update(readFileSync(requirements)).digest('hex').slice(0, 12)
  const python = existsSync('/usr/bin/python3') ? '/usr/bin/python3' : 'python3'
  const folder = installOnce(`python-${digest}`, (target) => {
    run(uv(), ['venv', '--quiet', '--relocatable', '--no-python-downloads', '--python', python, target])
    run(uv(), ['pip', 'install', '--quiet', '--python', target, '--requirement', requirements])
  })
  return join(folder, 'bin')
}

/** Installs aside and then renames, so that test files which start together never see half an installation. */
export function installOnce(name: string, install: (target: string) => void): string {
  const folder = join(TOOLS, name)
  if (existsSync(folder)) return folder
  mkdirSync(TOOLS, { recursive: true })
  const aside = mkdtempSync(join(TOOLS, 'installing-'))
  try {
    install(join(aside, name))
    if (!existsSync(folder)) renameSync(join(aside, name), folder)
  } finally {
    rmSync(aside, { recursive: true, force: true })
  }
  return folder
}

function run(program: string, args: string[], cwd = ROOT): void {
  execFileSync(program, args, {
    cwd,
    stdio: 'inherit',
    env: { UV_CACHE_DIR: join(TOOLS, 'python-cache'), ...process.env },
  })
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const bin = pythonEnvironment()
  run(join(bin, 'ruff'), ['check', '--no-cache'])
  run(join(bin, 'ruff'), ['format', '--check', '--no-cache'])
  run(join(bin, 'mypy'), ['--cache-dir', join(TOOLS, 'mypy-cache')], join(ROOT, 'sdks/python'))
}
