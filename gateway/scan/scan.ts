import { type AgentFiles, readAgentFiles } from '../hosts/claude-code/agent-files/index.ts'
import { configDir as claudeConfigDir } from '../hosts/claude-code/setup/files.ts'
import { savedFolderOf, Transcripts } from '../hosts/transcripts/index.ts'
import { RemitError } from '../model/errors.ts'
import { plural } from '../model/text.ts'
import { reportAgents } from './agents.ts'
import { Catalogue } from './catalogue.ts'
import { readCodexSessionsOf, readInput, readSessionsUnder } from './inputs.ts'
import type { Report } from './report.ts'
import type { ServerOptions } from './servers.ts'
import { reportSession } from './sessions.ts'

export interface ScanOptions extends ServerOptions {
  saved?: boolean
  instruction?: string
}

const STOCK_HOSTS = { tools: {}, commands: {}, scratch_dirs: [], read_only_phrases: [] }
const LEARN_TOOLS = 'Pass --mcp-config .mcp.json, --config or --tool-list.'

export async function scan(paths: string[], options: ScanOptions): Promise<Report> {
  const notes: string[] = []
  // Loaded only when asked for: they bring the configuration's schema and an HTTP client.
  const named = options.config ?? options.mcpConfig ?? options.toolList
  const learned = named === undefined ? undefined : await (await import('./servers.ts')).learnTools(options, notes)
  const hosts = learned?.hosts ?? STOCK_HOSTS
  const catalogue = new Catalogue(learned?.lists ?? [], hosts)

  const projectDir = process.cwd()
  const configDir = claudeConfigDir()
  const { instruction } = options
  const transcripts = new Transcripts({
    describe: catalogue.describe,
    readOnlyPhrases: hosts.read_only_phrases,
    instruction,
    configDir,
  })
  const agentFiles: AgentFiles[] = paths.length === 0 ? [readAgentFiles({ projectDir, configDir })] : []
  for (const path of new Set(paths)) {
    const found = await readInput(path, transcripts, configDir)
    if (found) agentFiles.push(found)
  }
  const savedFolder = savedFolderOf(configDir, projectDir)
  const codex = options.saved && (await readCodexSessionsOf(projectDir, transcripts))
  if (options.saved && !(await readSessionsUnder(savedFolder, transcripts)) && !codex)
    notes.push(`No session is saved in ${savedFolder}.`)

  const report = reportOn(agentFiles, transcripts, catalogue, notes)
  if (paths.length > 0 && report.agents.length + report.sessions.length + report.findings.length === 0)
    throw new RemitError(
      'invalid-usage',
      `Found no agent file or Claude Code session in ${paths.join(', ')}, nor one of Codex's.`,
    )
  return report
}

function reportOn(agentFiles: AgentFiles[], transcripts: Transcripts, catalogue: Catalogue, notes: string[]): Report {
  const files = agentFiles.map((it) => reportAgents(it, catalogue))
  const agents = files.flatMap((it) => it.agents)
  const sessions = [...transcripts.sessions.values()].map((it) => reportSession(it, catalogue))
  const guessed = [...catalogue.guessed].join(', ')
  const unmeasured = agents.some((agent) => agent.unmeasured.some((tool) => !tool.startsWith('host/')))
  return {
    agents,
    sessions: sessions.map((it) => it.report),
    findings: [...files, ...sessions].flatMap((it) => it.findings),
    notes: [
      ...notes,
      ...sessions.flatMap((it) => it.notes),
      ...transcripts.damage.map(
        ({ file, lines, first }) =>
          `${file}: skipped ${plural(lines, 'line')} that did not hold JSON, the first at line ${first}.`,
      ),
      ...(transcripts.foreign.size > 0
        ? [
            `Skipped ${plural(transcripts.foreign.size, 'JSON Lines file')} with no transcript, such as ${[...transcripts.foreign][0]}.`,
          ]
        : []),
      ...(unmeasured ? [`The cost of MCP tools is not counted. ${LEARN_TOOLS}`] : []),
      ...(guessed ? [`The access of tools of ${guessed} is guessed from their names. ${LEARN_TOOLS}`] : []),
    ],
  }
}
