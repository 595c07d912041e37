// Compiles the console for the browser, and puts beside it all else that it loads.
import { spawnSync } from 'node:child_process'
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from './tools.ts'

const SOURCE = 'gateway/console'

/** From where in the repository, to where in dist/console. index.html maps the modules' names. */
const COPIED: Record<string, string> = {
  [`${SOURCE}/static`]: '.',
  'node_modules/preact/dist/preact.module.js': 'vendor/preact.js',
  'node_modules/preact/hooks/dist/hooks.module.js': 'vendor/hooks.js',
  'node_modules/preact/jsx-runtime/dist/jsxRuntime.module.js': 'vendor/jsx-runtime.js',
  'node_modules/preact/LICENSE': 'vendor/LICENSE',
}

/** Returns false if the console has type errors. */
export function buildConsole(): boolean {
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc')
  const { status } = spawnSync(process.execPath, [tsc, '-p', SOURCE], { cwd: ROOT, stdio: 'inherit' })
  for (const [from, to] of Object.entries(COPIED)) {
    cpSync(join(ROOT, from), join(ROOT, 'dist/console', to), { recursive: true })
  }
  return status === 0
}
