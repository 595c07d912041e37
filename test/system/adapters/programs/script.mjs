// What the models say and the local tools do, whatever the framework. scenario.ts tells the story.
import { execSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { currentAgent, Orchestrator, runAs } from 'remit-gateway/orchestrator'
import { z } from 'zod'

export const scenario = JSON.parse(process.argv[2])
export const url = `${scenario.gateway}/mcp/files`
export const decideAs = { run_command: 'host/Bash' }

export const saveNote = ({ path }) => writeFileSync(path, 'Tidied.') ?? 'Saved.'
export const runCommand = ({ command }) => String(execSync(command))
export const LOCAL_TOOLS = [
  { name: 'save_note', schema: z.object({ path: z.string() }), execute: saveNote },
  { name: 'run_command', schema: z.object({ command: z.string() }), execute: runCommand },
]

export function tasksIn(folder) {
  return [...scenario.regions.map((region) => `Tidy up ${folder}/${region}`), `Sign in with ${scenario.secret}`]
}

/** The next call as a name and arguments, or else the answer. */
export function readerStep(task, results, system, builtIn = () => []) {
  if (task.includes(scenario.secret)) return 'I was handed a secret.'
  const report = task.replace('Tidy up ', '')
  const calls = [
    ['read_text_file', { path: report }],
    ['run_command', { command: `cat ${report}` }],
    ['create_directory', { path: `${report}.mcp` }],
    ['save_note', { path: `${report}.local` }],
    ...builtIn(report),
  ]
  return calls[results.length] ?? [...results, system].join('\n')
}

/** Programs list their tools before this, because afterwards the gateway would hide those that write. */
export const hearUser = (guarded) => guarded && currentAgent().enforceLimits()

/** `work` takes a folder and whether to use Remit, and returns the lead's answer: its tools' results as JSON. */
export async function play(work) {
  const { issuer, key, gateway, instruction } = scenario
  const orchestrator = new Orchestrator({ issuer, privateKey: readFileSync(key), gateway })
  const run = await orchestrator.startRun({ user: 'user-17', instruction, grant: { access: 'destructive' } })
  const guarded = JSON.parse(await runAs(run, () => work(scenario.guarded, true)))
  await run.end()
  console.log(JSON.stringify({ guarded, bare: JSON.parse(await work(scenario.bare, false)) }))
}
