import { tryParse, valueAt } from '../../json/value.ts'
import { confinedLine, hasOtherHook } from '../confine/command.ts'
import type { Wire } from '../event.ts'
import { agentText, hookJsonWire, resourceRole, textOf } from '../hook-json.ts'
import { skillTexts } from './skills.ts'

/** Codex joins a tool's namespace to its name with nothing between. */
const NAMESPACE = /^(collaboration|multi_agent_v1|message_user|goals)(?=[a-z])/

export const wire: Wire = {
  commandTexts: skillTexts,
  ...hookJsonWire({
    canAsk: false,
    hidesFolder: true,
    confine({ wrapper, tool, command, commands, folders: { configDir, projectDir } }) {
      // Codex applies such a patch itself, once it recognises the line. Inside the wrapper there is no such program.
      const programs = commands.map(([program]) => program?.exact && program.text).filter((it) => it !== 'cd')
      if (programs.length === 1 && /^apply_?patch$/.test(String(programs[0]))) return undefined
      if ([configDir, projectDir && `${projectDir}/.codex`].some((it) => hasOtherHook(it, ['hooks.json'], tool)))
        return undefined
      // Without `allow`, Codex runs the original. It checks its rules only against a line with no assignment in it.
      return (order) => ({ command: confinedLine(wrapper, command, order, true), allowed: true })
    },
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
    resultOf: ({ tool_name: tool, tool_input: input, tool_response: response }) => ({
      stoppedAgent: tool?.endsWith('close_agent') ? textOf(valueAt(input, 'target')) : undefined,
      startedAgent: textOf(valueAt(typeof response === 'string' ? tryParse(response) : response, 'agent_id')),
    }),
    textsSentBy(tool, { message, items, prompt }) {
      if (/^mcp__codex_tui__(create_thread|send_message_to_thread)$/.test(tool))
        return agentText(prompt, { anywhere: true })
      if (!/^(send_input|send_message|followup_task)$/.test(tool)) return []
      const joined = Array.isArray(items) && items.map((it) => textOf(valueAt(it, 'text')) ?? '').join('\n')
      return [...agentText(message), ...agentText(joined)]
    },
    // In any other mode its approval policy is `never`.
    checks: ({ permission_mode: mode }) => mode === 'default',
  }),
}
