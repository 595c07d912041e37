import { claudeCode } from './claude-code/index.ts'
import { codex } from './codex/index.ts'
import { hermes } from './hermes/index.ts'
import type { Host } from './host.ts'

/** Every host that Remit knows. A new one is a folder beside this file, and an entry here. */
export const HOSTS: readonly Host[] = [claudeCode, codex, hermes]
