import type { Host } from '../host.ts'
import { TOOLS } from './tools.ts'

export const codex: Host = {
  name: 'codex',
  tools: TOOLS,
  callIdKey: 'callId',
  wire: async () => (await import('./wire.ts')).wire,
  installer: async () => (await import('./setup/index.ts')).installer,
}
