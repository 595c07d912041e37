import { execFileSync } from 'node:child_process'

/** Kills a primary under load, in a cluster and under Sentinel. CI runs the same test with less load. */
export async function failover(): Promise<void> {
  const env = { ...process.env, REMIT_FAILOVER_RUNS: '200' }
  const args = ['vitest', 'run', 'test/system/stores/failover.test.ts', '-t', 'killed']
  execFileSync('npx', args, { env, stdio: 'inherit' })
}
