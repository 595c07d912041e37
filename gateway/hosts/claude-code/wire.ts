import { valueAt } from '../../json/value.ts'
import type { Wire } from '../event.ts'
import { hookJsonWire, resourceRole, textOf } from '../hook-json.ts'
import { grantsOf, readAgentFiles } from './agent-files/index.ts'

export const wire: Wire = {
  ...hookJsonWire({
    canAsk: true,
    toolName: (reported) => (reported === 'Task' ? 'Agent' : reported),
    roleOf(tool, input) {
      switch (tool) {
        case 'Agent':
          return {
            kind: 'launch',
            type: textOf(input.subagent_type) ?? 'general-purpose',
            task: textOf(input.prompt),
            description: textOf(input.description),
            remote: input.isolation === 'remote',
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
    resultOf({ tool_name: tool, tool_response: response }) {
      const startedAgent = textOf(valueAt(response, 'agentId'))
      const forkedUnnamed = startedAgent === undefined && valueAt(response, 'status') === 'forked'
      return { startedAgent, startsNoMore: tool === 'Skill' && !forkedUnnamed }
    },
    planFolder: ({ permission_mode, remit }) =>
      permission_mode === 'plan' && remit?.config_dir ? `${remit.config_dir}/plans` : undefined,
  }),
  definitionOf(type, { projectDir, configDir, cwd }) {
    const file = projectDir && readAgentFiles({ projectDir, configDir }).agents.get(type)
    return file
      ? { grants: grantsOf(file, { worktree: cwd === projectDir ? undefined : cwd }), remote: file.remote }
      : {}
  },
}
