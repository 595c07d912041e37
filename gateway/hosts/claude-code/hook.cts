// What `remit hook claude-code` needs on the host's machine. It runs before every tool call, so it imports nothing.
type HookClient = import('../setup/connection.ts').HookClient

const fs = process.getBuiltinModule('node:fs')
const MAX_LAUNCH_FILE_BYTES = 64 * 1024

const client: HookClient = {
  blockingEvents: ['PreToolUse', 'PreSkillShellCommand', 'UserPromptSubmit', 'UserPromptExpansion'],
  answerKeys: ['decision', 'reason', 'systemMessage', 'hookSpecificOutput'],
  context({ transcript_path: transcript, agent_id: agent }) {
    const { CLAUDE_PROJECT_DIR, CLAUDE_CONFIG_DIR, HOME } = process.env
    const context = { project_dir: CLAUDE_PROJECT_DIR, config_dir: CLAUDE_CONFIG_DIR || (HOME && `${HOME}/.claude`) }
    if (typeof transcript !== 'string' || typeof agent !== 'string' || agent.includes('/')) return context
    try {
      const file = `${transcript.replace(/\.jsonl$/, '')}/subagents/agent-${agent}.meta.json`
      const stats = fs.statSync(file)
      if (!stats.isFile() || stats.size > MAX_LAUNCH_FILE_BYTES) return context
      const { toolUseId: id, description, spawnDepth } = JSON.parse(fs.readFileSync(file, 'utf8'))
      return { ...context, launch: { id, description, indirect: !id && spawnDepth !== undefined } }
    } catch {
      // The gateway then holds the agent to the limits of everyone who may have launched it.
      return context
    }
  },
}

module.exports = client
