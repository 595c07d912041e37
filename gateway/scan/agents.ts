import type { ToolRule } from '../hosts/claude-code/agent-files/agent-file.ts'
import type { AgentFile, AgentFiles } from '../hosts/claude-code/agent-files/index.ts'
import { ALL_MCP, isBuiltIn, ruleText } from '../hosts/claude-code/agent-files/tool-rules.ts'
import { HOST_SERVER } from '../model/action.ts'
import { fitsPattern } from '../model/pattern.ts'
import { INHERITED_TOKENS, NAMED_TOKENS } from './built-in-tools.ts'
import type { Catalogue, ListedTool } from './catalogue.ts'
import { type AgentReport, byAccess, type Finding } from './report.ts'

const BUILT_IN_TOKENS = new Map(Object.entries({ ...INHERITED_TOKENS, ...NAMED_TOKENS }))
const MEMORY_TOOLS = ['Read', 'Write', 'Edit'].map((name) => ({ server: HOST_SERVER, name }))

export function reportAgents(
  { agents, problems }: AgentFiles,
  catalogue: Catalogue,
): { agents: AgentReport[]; findings: Finding[] } {
  const files = [...agents.values()]
  const open = files.filter((agent) => !agent.tools && agent.disallowedTools.length === 0)
  const advice = 'Add a `tools:` line with those that it needs.'
  return {
    agents: files.map((agent) => reportAgent(agent, catalogue)),
    findings: [
      ...open.map(
        ({ name, file }): Finding => ({
          kind: 'inherits-everything',
          file,
          message: `${name} inherits every tool. ${advice}`,
        }),
      ),
      ...problems.map((problem): Finding => ({ kind: 'agent-file', ...problem })),
    ],
  }
}

/** The tools that Claude Code shows it. Remit's grant may allow fewer. */
function reportAgent(agent: AgentFile, catalogue: Catalogue): AgentReport {
  const rules =
    agent.tools &&
    [...agent.tools, ...(agent.memoryDir ? MEMORY_TOOLS : [])].filter((rule) => !rule.server.includes('*'))
  const bans = agent.disallowedTools.filter((rule) => !(rule.specifier && isBuiltIn(rule, 'Agent')))
  const has = (tool: string): boolean =>
    (rules?.some((rule) => matches(rule, tool)) ?? true) && !bans.some((rule) => matches(rule, tool))
  const builtIn = (rules ? [...BUILT_IN_TOKENS] : Object.entries(INHERITED_TOKENS)).map(
    ([name, tokens]): ListedTool => ({ ...catalogue.describe(name), tokens }),
  )
  const measured = [...builtIn, ...catalogue.listed.values()].filter(({ tool }) => has(tool))
  const unknown = (rules ?? [])
    .filter((rule) =>
      rule.server === HOST_SERVER ? !BUILT_IN_TOKENS.has(rule.name) : !catalogue.servers.has(rule.server),
    )
    .filter((rule) => has(patternOf(rule)))
  const named = unknown
    .filter((rule) => !rule.name.includes('*'))
    .map(({ server, name }) => catalogue.describe(ruleText({ server, name })))
  const anyServer = !rules && catalogue.servers.size === 0 && !bans.some((rule) => rule.server === ALL_MCP)
  return {
    name: agent.name,
    file: agent.file,
    inherits: !rules,
    tools: byAccess([...measured, ...named]),
    tokens: measured.reduce((sum, { tokens }) => sum + tokens, 0),
    unmeasured: anyServer ? [ALL_MCP] : [...new Set(unknown.map(patternOf))],
  }
}

function patternOf({ server, name }: ToolRule): string {
  return `${server}/${name}`
}

function matches(rule: ToolRule, tool: string): boolean {
  if (rule.server === ALL_MCP) return !tool.startsWith(`${HOST_SERVER}/`)
  return fitsPattern(patternOf(rule), tool)
}
