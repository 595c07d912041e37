import { tryParse, valueAt } from '../../json/value.ts'
import type { Wire } from '../event.ts'
import { hookJsonWire, resourceRole, textOf } from '../hook-json.ts'

/** Codex joins a tool's namespace to its name with nothing between. */
const NAMESPACE = /^(collaboration|multi_agent_v1|message_user|goals)(?=[a-z])/

export const wire: Wire = hookJsonWire({
  canAsk: false,
  toolName: (reported) => reported.replace(NAMESPACE, ''),
  roleOf(tool, input) {
    switch (tool) {
      case 'spawn_agent':
        return { kind: 'launch', type: textOf(input.agent_type) ?? 'default', task: textOf(input.message) }
      case 'send_input':
      case 'send_message':
      case 'followup_task':
        return { kind: 'message', to: textOf(input.target) }
      case 'read_mcp_resource':
        return resourceRole(input)
      default:
        return undefined
    }
  },
  resultOf: ({ tool_response: response }) => ({
    startedAgent: textOf(valueAt(typeof response === 'string' ? tryParse(response) : response, 'agent_id')),
  }),
})
