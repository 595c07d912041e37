import { mkdirSync, mkdtempSync } from 'node:fs'
import { join } from 'node:path'
import { SCRATCH } from '../workload.ts'

/** A new home and project. Prismor is not enrolled with its service, so these settings turn off the last of its own requests. */
export function prismorOptions(): { cwd: string; env: NodeJS.ProcessEnv } {
  const home = mkdtempSync(join(SCRATCH, 'prismor-'))
  const cwd = join(home, 'project')
  mkdirSync(cwd)
  const offline = { PRISMOR_NO_UPDATE_CHECK: '1', PRISMOR_PRICING_OFFLINE: '1', PRISMOR_EGRESS_RESOLVE: '0' }
  return { cwd, env: { HOME: home, PATH: '/usr/bin:/bin', ...offline } }
}
