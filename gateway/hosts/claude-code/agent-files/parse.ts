import { basename, extname, join } from 'node:path'
import { messageOf } from '../../../model/errors.ts'
import { type AgentFile, type AgentLimits, unreadableAgent } from './agent-file.ts'
import { type FrontMatter, readFrontMatter } from './front-matter.ts'
import { commandGlobs, onlyReads } from './shell-rules.ts'
import { isBuiltIn, isForeign, isGrantable, isKnownName, parseToolRules, ruleText } from './tool-rules.ts'

/** The `.claude` folders that `memory` may name. */
export interface ClaudeDirs {
  project: string
  user?: string
}

export interface ParsedAgent {
  agent: AgentFile
  /** Claude Code would skip the file, so it must not displace one that Claude Code loads. */
  skipped: boolean
  problems: string[]
}

const PERMISSION_MODES = [
  'default',
  'manual',
  'acceptEdits',
  'auto',
  'dontAsk',
  'bypassPermissions',
  'delegate',
  'plan',
]

/** Undefined for a file that defines no agent. */
export function parseAgentFile(file: string, text: string, dirs: ClaudeDirs): ParsedAgent | undefined {
  const matter = readFrontMatter(text)
  if (!matter || (matter.fields.size === 0 && !matter.fault)) return undefined
  const stated = matter.fields.get('name')?.value
  const name = (typeof stated === 'string' && stated.split('\n')[0]?.trim()) || stemOf(file)
  const missing = ['name', 'description'].find((key) => !matter.fields.get(key)?.value)
  const skip = matter.late ? 'its --- is not on the first line' : missing && `it has no ${missing}`
  const problems = skip ? [`Claude Code skips this file, because ${skip}.`] : []
  try {
    const limits = limitsOf(matter, name, dirs)
    const agent = { name, file, ...limits, unreadable: false }
    return { agent, skipped: Boolean(skip), problems: [...problems, ...misspellings(matter), ...caveats(limits)] }
  } catch (error) {
    return { ...unreadable(file, messageOf(error), name), skipped: Boolean(skip) }
  }
}

export function unreadable(file: string, why: string, name: string = stemOf(file)): ParsedAgent {
  const problem = `Its limits cannot be read: ${why}. Until that is mended, agent ${name} gets no tools.`
  return { agent: unreadableAgent(name, file), skipped: false, problems: [problem] }
}

function stemOf(file: string): string {
  return basename(file, extname(file))
}

function limitsOf(matter: FrontMatter, name: string, dirs: ClaudeDirs): AgentLimits {
  if (matter.fault) throw new Error(matter.fault)
  const tools = matter.fields.get('tools')
  const allowed = tools && parseToolRules(tools.key, tools.value)
  const everything = allowed?.some((rule) => rule.server === '*' && isGrantable(rule))
  const isolation = choiceOf(matter, 'isolation', ['worktree', 'remote'])
  return {
    tools: everything ? undefined : allowed,
    disallowedTools: parseToolRules('disallowedTools', matter.fields.get('disallowedTools')?.value),
    readOnly: choiceOf(matter, 'permissionMode', PERMISSION_MODES) === 'plan',
    worktree: isolation === 'worktree',
    remote: isolation === 'remote' || undefined,
    memoryDir: memoryDirOf(matter.fields.get('memory')?.value, name, dirs),
  }
}

/** An unknown value may be a slip for the one that limits, so it throws. */
function choiceOf({ fields }: FrontMatter, key: string, choices: string[]): string | undefined {
  const value = fields.get(key)?.value ?? ''
  const word = typeof value === 'string' ? value.trim().toLowerCase() : undefined
  if (word !== undefined && /^(none|null|false|inherit|~)?$/.test(word)) return undefined
  const choice = choices.find((it) => it.toLowerCase() === word)
  if (!choice) throw new Error(`${key} must be one of ${choices.join(', ')}`)
  return choice
}

function memoryDirOf(scope: unknown, name: string, { project, user }: ClaudeDirs): string | undefined {
  if (!/^\w[\w. -]*$/.test(name)) return undefined
  if (scope === 'user') return user && join(user, 'agent-memory', name)
  if (scope === 'project') return join(project, 'agent-memory', name)
  return scope === 'local' ? join(project, 'agent-memory-local', name) : undefined
}

function misspellings({ fields }: FrontMatter): string[] {
  return [...fields]
    .filter(([documented, { key }]) => key !== documented)
    .map(([documented, { key }]) => `Claude Code ignores ${key}; Remit reads it as ${documented}. Rename it.`)
}

/** Where what is enforced differs from what was written. */
function caveats({ tools = [], disallowedTools }: AgentLimits): string[] {
  const looseShell = commandGlobs(tools) && !onlyReads(tools.filter(isGrantable))
  return [
    ...tools
      .filter(isForeign)
      .map((rule) => `${ruleText(rule)} in tools is not a tool of Claude Code, so it is left out.`),
    ...tools
      .filter((rule) => !isGrantable(rule) && !isForeign(rule))
      .map(
        (rule) => `${ruleText(rule)} in tools cannot be enforced, so it grants nothing. Name a whole tool or server.`,
      ),
    ...(looseShell ? ['Bash(…) in tools binds only how a command starts: another command can follow it.'] : []),
    ...disallowedTools
      .filter((rule) => rule.specifier && !isBuiltIn(rule, 'Agent'))
      .map((rule) => `${ruleText(rule)} in disallowedTools removes the whole tool.`),
    ...disallowedTools
      .filter((rule) => !isKnownName(rule))
      .map((rule) => `${ruleText(rule)} in disallowedTools is not a tool that Remit knows. Check its spelling.`),
  ]
}
