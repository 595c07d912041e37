import { execFileSync } from 'node:child_process'

/** Metrics, history, the console's queries and a log of 1 GB. The script uses the tests' fixtures, so it lives with them. */
export async function log(): Promise<void> {
  execFileSync('npx', ['tsx', 'test/audit/measure.ts'], { stdio: 'inherit' })
}
