import { type ToolTable, toolsNamed } from '../host.ts'

export const TOOLS: ToolTable = {
  ...toolsNamed(
    `TodoWrite TaskCreate TaskGet TaskList TaskUpdate EnterPlanMode ExitPlanMode AskUserQuestion ProposeGoal ToolSearch
    ListMcpResourcesTool RefreshMcpTools WaitForMcpServers ListAgents TaskOutput BashOutput TaskStop KillShell
    ScheduleWakeup ReportFindings StructuredOutput SubagentHandback`,
    { access: 'read', passes: true },
  ),
  ...toolsNamed(
    `Read Glob Grep LS LSP NotebookRead WebSearch WebFetch Skill SlashCommand Workflow SendMessage CronList
    ReadNotifications ReadMcpResourceTool ReadMcpResourceDirTool`,
    { access: 'read' },
  ),
  ...toolsNamed('Edit MultiEdit Write', { access: 'write', file: 'file_path' }),
  NotebookEdit: { access: 'write', file: 'notebook_path' },
  ...toolsNamed('EnterWorktree CronCreate CronDelete', { access: 'write' }),
  ...toolsNamed('Bash Monitor', { access: 'destructive', command: 'command' }),
  PowerShell: { access: 'destructive', command: 'command', language: 'powershell' },
  Artifact: { access: 'destructive', remote: true, effects: ['publish'] },
  // No hook follows a remote agent, and it hands its work back by pushing a branch.
  RemoteTrigger: { access: 'destructive', remote: true, effects: ['commit', 'push'] },
}
