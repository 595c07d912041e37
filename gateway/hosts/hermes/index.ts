import type { Host } from '../host.ts'
import { TOOLS } from './tools.ts'

export const hermes: Host = {
  name: 'hermes',
  tools: TOOLS,
  // Hermes sends nothing that names a call. The plugin adds this.
  callIdKey: 'remit/callId',
  wire: async () => (await import('./wire.ts')).wire,
  installer: async () => (await import('./setup/index.ts')).installer,
}
