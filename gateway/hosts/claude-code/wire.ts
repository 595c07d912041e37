import { tryParse, valueAt } from '../../json/value.ts'
import { isSameType, LIFT_PROMPT, type Wire } from '../event.ts'
import { agentText, hookJsonWire, resourceRole, textOf } from '../hook-json.ts'
import { grantsOf, readAgentFiles } from './agent-files/index.ts'
import { commandTexts } from './commands.ts'
import { confine } from './confine.ts'
import { permissionRules, rulesCover } from './permissions.ts'

/** In these modes, a call that the user's rules do not allow is put to them or refused. */
const ASKING_MODES = ['default', 'manual', 'acceptEdits', 'plan', 'dontAsk']
/** Claude Code runs what these files hold as prompts. */
const SCHEDULE_FILE = /\/\.claude\/(scheduled_tasks\.json|loop\.md)$/

export const wire: Wire = {
  ...hookJsonWire({
    canAsk: true,
    confine,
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
    resultOf({ tool_name: tool, tool_input: input, tool_response: response }) {
      const startedAgent = textOf(valueAt(response, 'agentId'))
      const forkedUnnamed = startedAgent === undefined && valueAt(response, 'status') === 'forked'
      const stoppedAgent =
        tool === 'TaskStop' ? textOf(valueAt(response, 'task_id') ?? valueAt(input, 'task_id')) : undefined
      return { startedAgent, stoppedAgent, startsNoMore: tool === 'Skill' && !forkedUnnamed }
    },
    textsSentBy(tool, { prompt, message, recurring, durable, file_path: file, content, new_string: edit }) {
      if (tool === 'ScheduleWakeup') return agentText(prompt)
      if (tool === 'CronCreate') return agentText(prompt, { repeats: recurring !== false, anywhere: Boolean(durable) })
      if (tool === 'SendMessage') return agentText(message)
      if (typeof file !== 'string' || !SCHEDULE_FILE.test(file)) return []
      const written = textOf(content ?? edit) ?? ''
      const tasks = valueAt(tryParse(written), 'tasks')
      const prompts = Array.isArray(tasks) ? tasks.slice(0, 100).map((it) => valueAt(it, 'prompt')) : [written]
      if (written.includes(LIFT_PROMPT)) prompts.push(LIFT_PROMPT)
      return prompts.flatMap((it) => agentText(it, { repeats: true, anywhere: true }))
    },
    checks: ({ permission_mode: mode = '', tool_name: tool = '', tool_input: input }, where) =>
      ASKING_MODES.includes(mode) ||
      (['allow', 'ask'] as const).some((list) =>
        rulesCover(permissionRules(list, where), tool, valueAt(input, 'command')),
      ),
    planFolder: ({ permission_mode, remit }) =>
      permission_mode === 'plan' && remit?.config_dir ? `${remit.config_dir}/plans` : undefined,
  }),
  commandTexts,
  definitionOf(type, { projectDir, configDir, cwd }) {
    if (!projectDir) return {}
    const { agents } = readAgentFiles({ projectDir, configDir })
    const file = agents.get(type)
    // A launch may misspell its type. A local agent reports the real one later, but a remote one never does.
    if (!file) return { remote: [...agents.values()].some((it) => it.remote && isSameType(it.name, type)) }
    return { grants: grantsOf(file, { worktree: cwd === projectDir ? undefined : cwd }), remote: file.remote }
  },
}
