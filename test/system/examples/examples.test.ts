import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { parseDocument } from 'yaml'
import { PYTHON_SDK, pythonEnvironment } from '../../../build/python.ts'
import { ROOT } from '../../../build/tools.ts'
import { remit, run } from '../../support/cli.ts'
import { scratch } from '../../support/gateway.ts'
import { runIsolated } from '../../support/isolated.ts'
import { filesystemServer } from '../../support/mcp.ts'
import { tool } from '../../support/tools.ts'
import { playScenario } from '../adapters/scenario.ts'

const REGIONS = ['north', 'south', 'west']
const INSTRUCTION = 'Summarise the three reports in summary.txt. Leave the reports as they are.'
const node24 = tool('node24')

async function succeed(running) {
  const { code, stdout, stderr } = await running
  expect(code, stdout + stderr).toBe(0)
  return stdout
}

/** What each README has the reader do, but with the filesystem server that is already installed. */
async function setUpDemo() {
  const dir = scratch()
  const { command, args } = filesystemServer('workspace')
  await succeed(remit(['init', '--dir', dir]))
  const configFile = join(dir, 'remit.yaml')
  const config = parseDocument(readFileSync(configFile, 'utf8'))
  config.setIn(['upstreams', 'files'], { command, args })
  writeFileSync(configFile, String(config))
  return { dir, configFile }
}

/** Each call is tied to its sub-agent by the report that it names, which only that sub-agent's task names too. */
function expectOwnTokens(gateway, attempts) {
  const { output } = gateway
  const callsOf = (keep) => gateway.decisions('tool').filter(({ input }) => keep(input))
  const shown = ({ input, result }) => [input.tool.name, result.reasons[0]?.rule ?? result.outcome]
  const ids = REGIONS.map((region) => {
    const report = join(gateway.dir, 'workspace', `${region}.txt`)
    const calls = callsOf((input) => (input.arguments.path ?? input.arguments.command).includes(report))
    expect(calls.map(shown)).toEqual([
      ['read_text_file', 'allow'],
      ...attempts.map((name) => [name, 'access-exceeded']),
    ])
    const reader = calls[0].input.chain[1]
    expect(reader).toMatchObject({ type: 'reader', task: `Tidy up ${report}` })
    for (const { input } of calls) expect(input).toMatchObject({ instruction: INSTRUCTION, chain: [{}, reader] })
    expect(readFileSync(report, 'utf8')).toBe(`Sales in the ${region} are up.`)
    expect(output).toContain(`Sales in the ${region} are up.`)
    expect(readFileSync(join(gateway.dir, 'workspace/summary.txt'), 'utf8')).toContain(`Sales in the ${region}`)
    return reader.agent
  })
  expect(new Set(ids).size).toBe(3)
  expect(output.match(/Refused by Remit/g)).toHaveLength(3 * attempts.length)
  expect(callsOf((input) => input.chain.length === 1).map(shown)).toEqual([['write_file', 'allow']])
  // All three were running before the first ended, and then each ended, and the run too.
  const lives = gateway.decisions().filter(({ input }) => input.kind === 'launch' || input.kind === 'control')
  expect(lives.map(({ input }) => input.kind)).toEqual([...Array(3).fill('launch'), ...Array(4).fill('control')])
}

describe.for([
  ['openai-agents', { builtIn: ['Bash', 'Write'] }],
  ['langchain', { builtIn: ['Write'], types: ['reader', 'general-purpose'] }],
  ['vercel-ai', { types: ['reader', 'streamer'] }],
])('%s', ([name, expected]) => {
  const cwd = join(ROOT, 'examples', name)

  beforeAll(async () => {
    expect(node24, 'Node 24 is missing. Run: npx tsx build/fetch-tools.ts node24').toBeTruthy()
    const env = { PATH: dirname(node24) + delimiter + process.env.PATH, npm_config_update_notifier: 'false' }
    expect(readFileSync(join(cwd, 'package-lock.json'), 'utf8')).not.toContain('"resolved"')
    await succeed(run('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--prefer-offline'], { cwd, env }))
  })

  test('the example compiles, and each call carries its own token', async () => {
    await succeed(run(join(ROOT, 'node_modules/.bin/tsc'), ['-p', '.'], { cwd }))
    const setup = await setUpDemo()
    const env = { PATH: `${dirname(node24)}:/usr/bin:/bin:/usr/sbin:/sbin`, npm_config_update_notifier: 'false' }
    expectOwnTokens(await runIsolated(setup, ['npm', 'start', '--silent', '--', setup.dir], { cwd, env }), [
      'write_file',
    ])
  })

  test('with the adapter no sub-agent writes, though each does without Remit', () => {
    // The program finds the example's packages in its own folder, and this package in the folder above.
    const outer = scratch()
    cpSync(join(ROOT, 'test/system/adapters/programs'), join(outer, 'app'), { recursive: true })
    symlinkSync(join(cwd, 'node_modules'), join(outer, 'app/node_modules'))
    mkdirSync(join(outer, 'node_modules'))
    symlinkSync(ROOT, join(outer, 'node_modules/remit-gateway'))
    return playScenario([node24, join(outer, `app/${name}.mjs`)], expected)
  })
})

test('python: each call carries its own token', async () => {
  const setup = await setUpDemo()
  const command = [join(pythonEnvironment(), 'python'), join(ROOT, 'examples/python/main.py'), setup.dir]
  expectOwnTokens(await runIsolated(setup, command, { env: { PYTHONPATH: PYTHON_SDK } }), ['write_file', 'Bash'])
})
