// Release 0.1.0, built from this repository's history, so that it can run beside today's build.
import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from '../build/tools.ts'

const COMMIT = 'caa722e'

/** The path of its `remit` command. The first use installs it, which takes a minute. */
export function releasedCommand(): string {
  const home = join(ROOT, '.tools', `remit-${COMMIT}`)
  const command = join(home, 'dist/cli/bin.cjs')
  if (existsSync(command)) return command
  mkdirSync(home, { recursive: true })
  const input = execFileSync('git', ['archive', COMMIT], { cwd: ROOT, maxBuffer: 64 * 1024 * 1024 })
  execFileSync('tar', ['-x', '-C', home], { input })
  execFileSync('npm', ['ci', '--silent'], { cwd: home, stdio: 'inherit' })
  return command
}
