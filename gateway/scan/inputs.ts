import { createReadStream, existsSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, join, resolve } from 'node:path'
import { readAgentFile, readAgentFolder } from '../hosts/claude-code/agent-files/folder.ts'
import { type AgentFiles, chooseAgents } from '../hosts/claude-code/agent-files/index.ts'
import { threadOf } from '../hosts/codex/transcripts/rollouts.ts'
import { type Transcripts, transcriptsUnder } from '../hosts/transcripts/index.ts'
import { readLines } from '../hosts/transcripts/records.ts'
import { codeOf, messageOf, RemitError } from '../model/errors.ts'

const CAUSES: Record<string, string> = { ENOENT: 'there is no such file or folder', EACCES: 'permission denied' }

/** Reads one argument of `remit scan`: its transcripts go into `transcripts`, and its agents are returned. */
export async function readInput(
  path: string,
  transcripts: Transcripts,
  configDir: string,
): Promise<AgentFiles | undefined> {
  const dirs = { project: resolve('.claude'), user: configDir }
  try {
    if (path === '-') return expectTranscript('standard input', await transcripts.read('standard input', process.stdin))
    if (statSync(path).isDirectory()) {
      const folder =
        agentFolderIn(path) ?? ((await readSessionsUnder(path, transcripts)) || isProject(path) ? undefined : path)
      if (!folder) return undefined
      const { parsed, problems } = readAgentFolder(folder, dirs)
      const chosen = chooseAgents([parsed])
      return { agents: chosen.agents, problems: [...problems, ...chosen.problems] }
    }
    if (!/\.md$/i.test(path)) return expectTranscript(path, await transcripts.readFile(path))
    // A shell's *.md takes in a README too.
    return chooseAgents([[readAgentFile(path, dirs) ?? []].flat()])
  } catch (cause) {
    const code = codeOf(cause)
    if (cause instanceof RemitError || !code) throw cause
    throw new RemitError('invalid-usage', `Cannot read ${path}: ${CAUSES[code] ?? messageOf(cause)}.`, { cause })
  }
}

/** Whether there were any. Other JSON Lines files are passed over. */
export async function readSessionsUnder(folder: string, transcripts: Transcripts): Promise<boolean> {
  let found = false
  for (const file of transcriptsUnder(folder)) found = (await transcripts.readFile(file)) || found
  return found
}

/** Codex keeps every project's sessions together, and the first line of each says whose it is. */
export async function readCodexSessionsOf(projectDir: string, transcripts: Transcripts): Promise<boolean> {
  let found = false
  for (const file of transcriptsUnder(join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'sessions'))) {
    for await (const { records: [first = {}] = [] } of readLines(file, createReadStream(file))) {
      if (threadOf(first)?.cwd === projectDir) found = (await transcripts.readFile(file)) || found
      break
    }
  }
  return found
}

function agentFolderIn(folder: string): string | undefined {
  if (basename(resolve(folder)) === 'agents') return folder
  const isClaudeDir = basename(resolve(folder)) === '.claude' || existsSync(join(folder, '.claude-plugin'))
  return [join(folder, '.claude', 'agents'), ...(isClaudeDir ? [join(folder, 'agents')] : [])].find(existsSync)
}

/** Its Markdown files are not agents. */
function isProject(folder: string): boolean {
  return (
    basename(resolve(folder)) === '.claude' ||
    ['.git', '.claude', 'package.json'].some((it) => existsSync(join(folder, it)))
  )
}

function expectTranscript(name: string, read: boolean): undefined {
  if (read) return undefined
  const expected =
    'a saved transcript of Claude Code or Codex, or the output of `claude -p --output-format stream-json --verbose`, with one JSON object a line'
  throw new RemitError('invalid-usage', `${name} has no Claude Code session in it. Expected ${expected}.`)
}
