// What `remit hook hermes` needs. Remit's plugin posts its events by itself, so this serves only for trying one by hand.
const client: import('../setup/connection.ts').HookClient = {
  blockingEvents: ['PreToolUse', 'UserPromptSubmit'],
  answerKeys: ['decision', 'reason', 'systemMessage', 'hookSpecificOutput'],
}

module.exports = client
