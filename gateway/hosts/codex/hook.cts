// What `remit hook codex` needs on the host's machine. It runs before every tool call, so it imports nothing.
const client: import('../setup/connection.ts').HookClient = {
  blockingEvents: ['PreToolUse', 'UserPromptSubmit'],
  answerKeys: ['decision', 'reason', 'systemMessage', 'hookSpecificOutput'],
  context() {
    const { CODEX_HOME, HOME } = process.env
    return { home_dir: HOME, config_dir: CODEX_HOME || (HOME && `${HOME}/.codex`) }
  },
}

module.exports = client
