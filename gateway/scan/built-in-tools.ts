/**
 * The tools that a sub-agent of Claude Code 2.1.358 inherits, and the context tokens of each definition, counted as for
 * an MCP tool. test/system/examples/scan.test.ts holds them to what the real host sends.
 */
export const INHERITED_TOKENS: Readonly<Record<string, number>> = {
  Agent: 2617,
  Bash: 3173,
  CronCreate: 1222,
  CronDelete: 107,
  CronList: 69,
  Edit: 426,
  EnterWorktree: 1003,
  ExitWorktree: 752,
  ListAgents: 491,
  Monitor: 1885,
  NotebookEdit: 406,
  Read: 732,
  ReportFindings: 628,
  SendMessage: 1545,
  Skill: 451,
  TaskCreate: 704,
  TaskGet: 255,
  TaskList: 297,
  TaskStop: 197,
  TaskUpdate: 878,
  WebFetch: 559,
  WebSearch: 474,
  Write: 256,
}

/** It has these only when its `tools` names them. */
export const NAMED_TOKENS: Readonly<Record<string, number>> = { Glob: 249, Grep: 947 }
