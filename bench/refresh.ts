import { execFileSync } from 'node:child_process'

/** A minute of three gateways on Valkey, under tokens that live five seconds. CI runs the same test for less long. */
export async function refresh(): Promise<void> {
  const env = { ...process.env, REMIT_SOAK_SECONDS: '60' }
  execFileSync('npx', ['vitest', 'run', 'test/system/identity/refresh.test.ts'], { env, stdio: 'inherit' })
}
