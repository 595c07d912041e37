// What `remit hook codex` needs on the host's machine. It runs before every tool call, so it imports nothing.
const client: import('../setup/connection.ts').HookClient = {
  blockingEvents: ['PreToolUse', 'UserPromptSubmit'],
  answerKeys: ['decision', 'reason', 'systemMessage', 'hookSpecificOutput'],
}

module.exports = client
