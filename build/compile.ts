// Compiles gateway/ into dist/, from scratch so that a removed file is never shipped. Arguments go to tsc.
import { spawnSync } from 'node:child_process'
import { chmodSync, cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { bundleCommand } from './bundle.ts'
import { buildConsole } from './console.ts'
import { ROOT } from './tools.ts'

rmSync(join(ROOT, 'dist'), { recursive: true, force: true })
const tsc = join(ROOT, 'node_modules/typescript/bin/tsc')
const args = [tsc, '-p', 'tsconfig.build.json', ...process.argv.slice(2)]
const { status } = spawnSync(process.execPath, args, { cwd: ROOT, stdio: 'inherit' })
if (status !== 0 || !buildConsole()) process.exit(1)
await bundleCommand()
chmodSync(join(ROOT, 'dist/cli/bin.cjs'), 0o755)
cpSync(join(ROOT, 'gateway/hosts/hermes/plugin'), join(ROOT, 'dist/hosts/hermes/plugin'), { recursive: true })
