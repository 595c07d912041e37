import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

export function configDir(): string {
  return process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude')
}

/** Holds the user's own MCP servers, and under `projects` those for one project. */
export function stateFile(): string {
  return join(process.env.CLAUDE_CONFIG_DIR || homedir(), '.claude.json')
}

export function localSettingsFile(): string {
  return resolve('.claude/settings.local.json')
}

/** By the names that `--setting-sources` takes, the weakest first. */
export function settingsFiles(): Record<'user' | 'project' | 'local', string> {
  return {
    user: join(configDir(), 'settings.json'),
    project: resolve('.claude/settings.json'),
    local: localSettingsFile(),
  }
}
