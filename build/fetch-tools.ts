// Fetches the named tools, or all that the tests need, from conda-forge into .tools/.
import { spawnSync } from 'node:child_process'
import { existsSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { findProgram, findTool, TOOLS, type ToolName, toolPrefix } from './tools.ts'

const installer = findProgram('micromamba') ?? findProgram('mamba') ?? findProgram('conda')
const forTests = Object.entries(TOOLS).flatMap(([name, tool]) => ('onRequest' in tool ? [] : name))
const names = process.argv.length > 2 ? process.argv.slice(2) : forTests

for (const name of names) {
  if (!isToolName(name)) throw new Error(`No tool is called ${name}. Choose from: ${Object.keys(TOOLS).join(', ')}`)
  if (installer && !existsSync(join(toolPrefix(name), 'bin'))) fetchTool(installer, name)
  if (findTool(name)) continue
  const { spec, neededFor } = TOOLS[name]
  console.error(`${name} is missing, so this run skips ${neededFor}.`)
  console.error(`  Install ${spec.replace('=', ' ')} on PATH, or install micromamba and it will be fetched for you.`)
  if (process.env.CI) process.exitCode = 1
}

function isToolName(name: string): name is ToolName {
  return Object.hasOwn(TOOLS, name)
}

function fetchTool(program: string, name: ToolName): void {
  const { spec } = TOOLS[name]
  console.error(`Fetching ${spec} into .tools/`)
  const args = ['create', '--yes', '--quiet', '--prefix', toolPrefix(name), '--override-channels', '-c', 'conda-forge']
  const { status, stderr } = spawnSync(program, [...args, spec], { encoding: 'utf8' })
  if (status === 0) return
  rmSync(toolPrefix(name), { recursive: true, force: true })
  console.error(`Could not fetch ${spec}:\n${stderr}`)
}
