import { join, resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { upToRepository } from '../../disk.ts'
import { type AgentFile, type Problem, unreadableAgent } from './agent-file.ts'
import { readAgentFolder } from './folder.ts'
import { grantsOf } from './grants.ts'
import type { ParsedAgent } from './parse.ts'

export type { AgentFile, Problem }
export { grantsOf }

export interface AgentFileOptions {
  projectDir: string
  /** `~/.claude`, or `CLAUDE_CONFIG_DIR`. Without it, none of the user's own agents are read. */
  configDir?: string
}

export interface AgentFiles {
  /** By agent type. */
  agents: Map<string, AgentFile>
  problems: Problem[]
}

/** Reads `.claude/agents` from the project's folder up to its repository's root, then the user's. The nearest wins. */
export function readAgentFiles({ projectDir, configDir }: AgentFileOptions): AgentFiles {
  const user = configDir ? resolve(configDir) : undefined
  const dirs = { project: resolve(projectDir, '.claude'), user }
  const claudeDirs = new Set(
    [...upToRepository(resolve(projectDir)).map((dir) => join(dir, '.claude')), user ?? []].flat(),
  )
  const folders = [...claudeDirs].map((dir) => readAgentFolder(join(dir, 'agents'), dirs))
  const { agents, problems } = chooseAgents(folders.map((folder) => folder.parsed))
  return { agents, problems: [...folders.flatMap((folder) => folder.problems), ...problems] }
}

/** One agent for each type, from folders in order of precedence. */
export function chooseAgents(folders: ParsedAgent[][]): AgentFiles {
  const agents = new Map<string, AgentFile>()
  const problems = folders
    .flat()
    .flatMap(({ agent, problems }) => problems.map((message) => ({ file: agent.file, message })))
  for (const skipped of [false, true]) {
    for (const folder of folders) {
      const namesakes = folder.filter((it) => it.skipped === skipped && !agents.has(it.agent.name))
      for (const { agent } of namesakes) {
        const first = agents.get(agent.name)
        if (!first) agents.set(agent.name, agent)
        else if (!isDeepStrictEqual({ ...first, file: agent.file }, agent)) {
          // Claude Code does not say which of the two it takes.
          agents.set(agent.name, unreadableAgent(agent.name, first.file))
          const message = `${first.file} also defines ${agent.name}, with other limits. Until one is renamed, it gets no tools.`
          problems.push({ file: agent.file, message })
        }
      }
    }
  }
  return { agents, problems }
}
