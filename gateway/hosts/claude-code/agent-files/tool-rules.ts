import { HOST_SERVER } from '../../../model/action.ts'
import type { ToolRule } from './agent-file.ts'

/** So that a ban on `write` is a ban on `Write`. A name that is not here stands as it was written. */
const BUILT_IN_NAMES = new Map([
  ...`Agent Artifact AskUserQuestion Bash BashOutput CronCreate CronDelete CronList Edit EnterPlanMode EnterWorktree
    ExitPlanMode ExitWorktree Glob Grep KillBash KillShell ListAgents ListMcpResourcesTool LS LSP Monitor MultiEdit
    NotebookEdit NotebookRead PowerShell Read ReadMcpResourceTool ScheduleWakeup SendMessage Skill SlashCommand
    TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoRead TodoWrite ToolSearch WebFetch WebSearch
    Workflow Write`
    .split(/\s+/)
    .map((name) => [name.toLowerCase(), name] as const),
  ['task', 'Agent'],
])

/** Several times the largest catalogue that anyone lists by hand. */
const MAX_RULES = 1000
const MAX_LIST_CHARACTERS = 64 * 1024
/** Wider than a tool's name, because files shared with other hosts have entries such as `catalog:search`. */
const ENTRY = /^([\p{L}\p{N}_*@#][\p{L}\p{N}_*@#.:/-]*)(?:\((.*)\))?$/su
const NOTHING = /^(null|none|~)?$/i

/** Reads a YAML list, or a string with commas or spaces between its entries. Throws on anything else. */
export function parseToolRules(key: string, value: unknown): ToolRule[] {
  const items: unknown[] = Array.isArray(value) ? value : [value ?? '']
  if (!items.every((item) => typeof item === 'string')) throw new Error(`${key} is not a list of tool names`)
  const text = items.join(',')
  if (text.length > MAX_LIST_CHARACTERS) throw new Error(`${key} is longer than ${MAX_LIST_CHARACTERS} characters`)
  const entries = NOTHING.test(text) ? [] : splitEntries(text)
  if (entries.length > MAX_RULES) throw new Error(`${key} has more than ${MAX_RULES} entries`)
  return entries.map((entry) => {
    const [, name, specifier] = ENTRY.exec(entry) ?? []
    if (!name) throw new Error(`${key} has ${JSON.stringify(entry.slice(0, 80))}, which is not a tool's name`)
    const whole = specifier === undefined || /^\s*\*{0,2}\s*$/.test(specifier)
    return { ...toolOf(name), ...(!whole && { specifier: specifier.trim() }) }
  })
}

/** Separators inside brackets belong to the entry: `Agent(worker, researcher)`. */
function splitEntries(text: string): string[] {
  const entries: string[] = []
  let entry = ''
  let depth = 0
  for (const character of text) {
    if (character === '(') depth++
    if (character === ')') depth--
    if (depth === 0 && /[\s,;"'“”‘’]/.test(character)) {
      entries.push(entry)
      entry = ''
    } else entry += character
  }
  return [...entries, entry].filter(Boolean)
}

/** Splits a name as Claude Code shows it to the model: `Read`, `mcp__github__get_issue`, or `mcp__github` for all. */
export function toolOf(written: string): { server: string; name: string } {
  if (written === '*') return { server: '*', name: '*' }
  const [, server, name] = /^mcp__(.+?)(?:__(.*))?$/i.exec(written) ?? []
  if (!server) return { server: HOST_SERVER, name: BUILT_IN_NAMES.get(written.toLowerCase()) ?? written }
  // An MCP server called "host" must not pass for the built-in tools.
  return {
    server: server === '*' && (name || '*') === '*' ? ALL_MCP : server === HOST_SERVER ? 'mcp__host' : server,
    name: name || '*',
  }
}

/** The server of `mcp__*`, which no pattern can stand for: `*` would match the built-in tools too. */
export const ALL_MCP = 'mcp__*'

export function isBuiltIn(rule: ToolRule, name: string): boolean {
  return rule.server === HOST_SERVER && rule.name === name
}

export function isKnownName({ server, name }: ToolRule): boolean {
  return server !== HOST_SERVER || name.includes('*') || BUILT_IN_NAMES.has(name.toLowerCase())
}

/** Claude Code has no tool with such a name, and passes over the entry. */
export function isForeign({ server, name }: ToolRule): boolean {
  return /[^\w*.-]/.test(server + name)
}

/** Whether a grant can say what this entry of `tools` says. One that it cannot gives the agent nothing. */
export function isGrantable(rule: ToolRule): boolean {
  if (isForeign(rule)) return false
  if (rule.server.includes('*')) return rule.server === '*' && rule.name === '*' && !rule.specifier
  return !rule.specifier || isBuiltIn(rule, 'Agent') || isBuiltIn(rule, 'Bash')
}

export function ruleText({ server, name, specifier }: ToolRule): string {
  const tool = server === HOST_SERVER ? name : server === ALL_MCP ? server : `mcp__${server}__${name}`
  return specifier ? `${tool}(${specifier})` : tool
}
