import { valueAt } from '../../json/value.ts'
import { type Dialect, resourceRole, textOf } from '../dialect.ts'
import type { HookEvent } from '../event.ts'
import { type AgentFile, grantsOf, readAgentFiles } from './agent-files/index.ts'

export const wire: Dialect = {
  name: 'claude-code',
  prompts: true,
  toolName: (reported) => (reported === 'Task' ? 'Agent' : reported),
  roleOf(tool, input) {
    switch (tool) {
      case 'Agent': {
        const type = textOf(input.subagent_type) ?? 'general-purpose'
        return { kind: 'launch', type, task: textOf(input.prompt), description: textOf(input.description) }
      }
      case 'Skill':
      case 'Workflow':
        return { kind: 'spawner' }
      case 'SendMessage':
        return { kind: 'message', to: textOf(input.to) }
      case 'ReadMcpResourceTool':
        return resourceRole(input)
      default:
        return undefined
    }
  },
  startedAgent: (response) => textOf(valueAt(response, 'agentId')),
  grantsOf(type, event, { projectDir, cwd }) {
    const file = agentFileOf(type, event, projectDir)
    return file ? grantsOf(file, { worktree: cwd === projectDir ? undefined : cwd }) : {}
  },
  launchesRemotely: (type, event, projectDir) =>
    valueAt(event.tool_input, 'isolation') === 'remote' || agentFileOf(type, event, projectDir)?.remote === true,
  planFolder: ({ permission_mode, remit }) =>
    permission_mode === 'plan' && remit?.config_dir ? `${remit.config_dir}/plans` : undefined,
}

function agentFileOf(type: string, event: HookEvent, projectDir: string | undefined): AgentFile | undefined {
  if (!projectDir) return undefined
  return readAgentFiles({ projectDir, configDir: event.remit?.config_dir }).agents.get(type)
}
