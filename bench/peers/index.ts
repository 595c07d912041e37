// Installs the peers, and then measures them where they can reach nothing of this machine's network or settings.
import { execFileSync } from 'node:child_process'
import { dirname, join } from 'node:path'
import { pythonEnvironment } from '../../build/python.ts'
import { ROOT } from '../../build/tools.ts'
import type { Plan } from '../measure.ts'
import { SCRATCH } from '../workload.ts'

export interface PeerSetup {
  plan: Plan
  /** The `bin` folders of the peers' environments. */
  prismor: string
  contextForge: string
}

const HERE = join(ROOT, 'bench/peers')

export async function peers(plan: Plan): Promise<void> {
  const setup: PeerSetup = {
    plan,
    prismor: pythonEnvironment(join(HERE, 'prismor.txt')),
    contextForge: pythonEnvironment(join(HERE, 'contextforge.txt')),
  }
  // The process namespace ends whatever a peer leaves running.
  const namespaces = ['--map-root-user', '--net', '--pid', '--mount-proc', '--kill-child']
  const withLoopback = ['sh', '-c', 'ip link set lo up && "$@"', 'sh']
  const race = [process.execPath, '--import', 'tsx', join(HERE, 'race.ts'), JSON.stringify(setup)]
  execFileSync('unshare', [...namespaces, ...withLoopback, ...race], {
    cwd: ROOT,
    stdio: 'inherit',
    env: { HOME: SCRATCH, TMPDIR: SCRATCH, PATH: `${dirname(process.execPath)}:/usr/bin:/bin:/usr/sbin:/sbin` },
  })
}
