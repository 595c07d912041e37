import { type ToolTable, toolsNamed } from '../host.ts'

export const TOOLS: ToolTable = {
  ...toolsNamed(
    `update_plan create_goal get_goal update_goal request_user_input tool_search list_mcp_resources
    list_mcp_resource_templates list_agents list_agent_models wait_agent close_agent interrupt_agent`,
    { access: 'read', passes: true },
  ),
  ...toolsNamed('view_image web_search read_mcp_resource send_input send_message followup_task resume_agent', {
    access: 'read',
  }),
  apply_patch: { access: 'write', patch: 'command' },
  Bash: { access: 'destructive', command: 'command' },
}
