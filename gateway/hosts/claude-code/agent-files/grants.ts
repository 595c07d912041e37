import { HOST_SERVER } from '../../../model/action.ts'
import type { ArgumentGrant, Grant } from '../../../model/grant.ts'
import type { AgentFile, ToolRule } from './agent-file.ts'
import { commandGlobs, onlyReads } from './shell-rules.ts'
import { ALL_MCP, isBuiltIn, isGrantable } from './tool-rules.ts'

const RESOURCE_READER = 'ReadMcpResourceTool'

/**
 * What an agent's file holds it to. `tools` binds the agent alone, so that a coordinator can delegate what it does not
 * do itself. Bans bind its descendants too. A worktree agent whose `worktree` is not given writes no file.
 */
export function grantsOf(agent: AgentFile, context: { worktree?: string }): { grant?: Grant; self_grant?: Grant } {
  if (agent.unreadable) return { grant: { access: 'read', tools: [], delegate: false } }
  const grant = bansOf(agent, context.worktree)
  return {
    ...(Object.keys(grant).length > 0 && { grant }),
    ...(agent.tools && { self_grant: allowanceOf(agent.tools.filter(isGrantable), agent.memoryDir) }),
  }
}

function bansOf(agent: AgentFile, worktree: string | undefined): Grant {
  const grant: Grant = {}
  if (agent.readOnly) grant.access = 'read'
  // Stating `args` or `tools` closes resources and prompts, which a worktree has nothing to do with.
  if (agent.worktree)
    Object.assign(grant, { args: confine([worktree, agent.memoryDir]), resources: ['*'], prompts: ['*'] })
  const banned = agent.disallowedTools
  const patterns = patternsOf(banned.filter((rule) => rule.server !== ALL_MCP))
  if (patterns.length > 0) grant.deny_tools = patterns
  if (banned.some((rule) => rule.server === ALL_MCP)) {
    const resources = agent.tools?.some((rule) => isBuiltIn(rule, RESOURCE_READER)) ? ['*'] : []
    Object.assign(grant, { tools: [`${HOST_SERVER}/*`], resources, prompts: [] })
  }
  const everything = patterns.includes('*/*')
  if (everything || patterns.includes(`${HOST_SERVER}/${RESOURCE_READER}`)) grant.resources = []
  const types = launchTypesOf(banned)
  if (everything || types === 'all') grant.delegate = false
  else if (types.length > 0) grant.delegate = { deny_types: types }
  return grant
}

function allowanceOf(rules: ToolRule[], memoryDir: string | undefined): Grant {
  const tools = patternsOf(rules)
  const resources = rules.some((rule) => isBuiltIn(rule, RESOURCE_READER)) ? ['*'] : []
  // Only a person asks for an MCP prompt, so `tools` says nothing about them.
  const grant: Grant = { tools, resources, prompts: ['*'] }
  const args: ArgumentGrant[] = []
  const glob = commandGlobs(rules)
  if (glob) args.push({ tools: [`${HOST_SERVER}/Bash`], where: { '/command': { glob } } })
  if (glob && !memoryDir && onlyReads(rules)) grant.access = 'read'
  // Claude Code adds these for `memory`, and means them for that folder.
  const added = ['Read', 'Write', 'Edit'].map((name) => `${HOST_SERVER}/${name}`).filter((it) => !tools.includes(it))
  if (memoryDir && added.length > 0) {
    tools.push(...added)
    args.push({ tools: added, where: { '/file_path': { path_under: absolute([memoryDir]) } } })
  }
  if (args.length > 0) grant.args = args
  const types = launchTypesOf(rules)
  if (types !== 'all') grant.delegate = types.length > 0 && { types }
  return grant
}

/** `Agent` is left out, as `delegate` alone gates launches. */
function patternsOf(rules: ToolRule[]): string[] {
  const tools = rules.filter((rule) => !isBuiltIn(rule, 'Agent'))
  // Claude Code writes the upstream `docs.example` as `docs_example`.
  const spellings = (server: string): string[] => [server, server.replace(/(?<!_)_(?!_)/g, '.')]
  return [...new Set(tools.flatMap(({ server, name }) => spellings(server).map((it) => `${it}/${name}`)))]
}

function launchTypesOf(rules: ToolRule[]): string[] | 'all' {
  const launches = rules.filter((rule) => isBuiltIn(rule, 'Agent'))
  if (launches.some((rule) => !rule.specifier)) return 'all'
  const types = launches.flatMap((rule) => rule.specifier?.split(',') ?? [])
  return types.map((type) => type.trim().replace(/^["']|["']$/g, '')).filter(Boolean)
}

function confine(folders: (string | undefined)[]): ArgumentGrant[] {
  const inside = { path_under: absolute(folders) }
  return [
    { tools: ['Edit', 'MultiEdit', 'Write'].map((name) => `${HOST_SERVER}/${name}`), where: { '/file_path': inside } },
    { tools: [`${HOST_SERVER}/NotebookEdit`], where: { '/notebook_path': inside } },
  ]
}

function absolute(folders: (string | undefined)[]): string[] {
  return folders.filter((folder): folder is string => folder?.startsWith('/') === true)
}
