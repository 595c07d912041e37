import { isAbsolute, relative } from 'node:path'
import { ACCESS_LEVELS } from '../../model/grant.ts'
import { plural } from '../../model/text.ts'
import type { AgentReport, Report, SessionReport, SubagentReport, ToolsByAccess } from '../../scan/report.ts'
import { type ScanOptions, scan } from '../../scan/scan.ts'
import type { JsonOptions } from '../options.ts'
import { oneLine, print, printJson } from '../output.ts'
import { printTable } from '../table.ts'
import { clip } from '../wording.ts'

const TEXT_WIDTH = 72
const NAMES_SHOWN = 6

export async function printScan(paths: string[], options: ScanOptions & JsonOptions): Promise<void> {
  const report = await scan(paths, options)
  if (options.json) printJson(report)
  else printReport(report)
  if (report.findings.length > 0) process.exitCode = 1
}

function printReport({ agents, sessions, findings, notes }: Report): void {
  if (agents.length > 0) printAgents(agents)
  const delegating = sessions.filter((session) => session.subagents.length > 0)
  for (const session of sessions.length === 1 ? sessions : delegating) printSession(session)
  if (findings.length > 0) {
    printTable([
      ['FINDING', 'WHERE', 'WHAT'],
      ...findings.map((it) => [it.kind, it.session ? `session ${it.session.slice(0, 8)}` : near(it.file), it.message]),
      [],
    ])
  }
  for (const note of notes) print(oneLine(`Note: ${note}`))
  const subagents = delegating.reduce((sum, session) => sum + session.subagents.length, 0)
  const scanned = [
    ...(agents.length > 0 || sessions.length === 0 ? [plural(agents.length, 'agent file')] : []),
    ...(sessions.length > 0 ? [`${plural(sessions.length, 'session')} with ${plural(subagents, 'sub-agent')}`] : []),
  ]
  print(`${findings.length > 0 ? plural(findings.length, 'finding') : 'No findings'} in ${scanned.join(' and ')}.`)
  if (findings.some((it) => it.session))
    print("To make the user's limit bind every sub-agent, run: remit exec -- claude")
}

function printAgents(agents: AgentReport[]): void {
  const rows = agents.map(({ name, file, inherits, tools, tokens, unmeasured }) => [
    clip(name, TEXT_WIDTH),
    inherits ? 'inherited' : 'listed',
    ...ACCESS_LEVELS.map((access) => String(tools[access].length)),
    `${tokens.toLocaleString('en-US')}${unmeasured.length > 0 ? '+' : ''}`,
    near(file),
  ])
  printTable([['AGENT', 'TOOLS', 'READ', 'WRITE', 'DESTRUCTIVE', 'TOKENS', 'FILE'], ...rows, []])
}

function printSession({ id, files, tools, subagents }: SessionReport): void {
  print(oneLine(`Session ${id} (${near(files[0] ?? '')})`))
  const instructions = new Set(subagents.flatMap((agent) => agent.instruction ?? []))
  for (const instruction of instructions) print(`The user said: ${oneLine(clip(instruction, 3 * TEXT_WIDTH))}`)
  print()
  if (tools) printTools(tools)
  else print('Its list of tools was not recorded.\n')
  if (subagents.length === 0) return
  const rows = subagents.map((agent) => [
    labelOf(agent),
    String(agent.parent ?? 'main'),
    limitOf(agent),
    short(agent.prompt),
  ])
  printTable([['SUB-AGENT', 'PARENT', "USER'S LIMIT", 'PROMPT'], ...rows, []])
  const writes = subagents.flatMap((agent) =>
    agent.writes.map((it) => [
      labelOf(agent),
      it.tool,
      `${it.access}${it.guessed ? '?' : ''}`,
      it.outcome,
      short(it.target),
    ]),
  )
  if (writes.length > 0) printTable([['SUB-AGENT', 'TRIED', 'ACCESS', 'OUTCOME', 'TARGET'], ...writes, []])
}

function printTools(tools: ToolsByAccess): void {
  const rows = ACCESS_LEVELS.map((access) => {
    // A server's tools first: they are what reaches beyond this machine.
    const names = tools[access].toSorted((a, b) => Number(a.startsWith('host/')) - Number(b.startsWith('host/')))
    const shown = names.slice(0, NAMES_SHOWN).map((name) => name.replace(/^host\//, ''))
    return [access, String(names.length), [...shown, ...(names.length > NAMES_SHOWN ? ['…'] : [])].join(', ')]
  })
  printTable([['ACCESS', 'INHERITED', 'TOOLS'], ...rows, []])
}

function labelOf({ number, type }: SubagentReport): string {
  return `${number} ${clip(type ?? '', TEXT_WIDTH)}`
}

function limitOf({ started, instruction, limit, kept_limit }: SubagentReport): string {
  if (!started) return 'never started'
  if (kept_limit !== null) return kept_limit ? 'kept' : 'dropped'
  return instruction === null || limit !== null ? 'unknown' : 'none'
}

function short(text: string | null): string {
  return clip((text ?? '').replace(/\s+/g, ' '), TEXT_WIDTH)
}

function near(file: string): string {
  const path = isAbsolute(file) ? relative('.', file) : file
  return path.startsWith('..') ? file : path
}
