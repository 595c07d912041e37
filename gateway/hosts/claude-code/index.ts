import type { Host } from '../host.ts'
import { TOOLS } from './tools.ts'

export const claudeCode: Host = {
  name: 'claude-code',
  tools: TOOLS,
  callIdKey: 'claudecode/toolUseId',
  wire: async () => (await import('./wire.ts')).wire,
  installer: async () => (await import('./setup/index.ts')).installer,
}
