// A host runs with an emptied environment, a temporary HOME, no privileges and no network but its own loopback.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'
import { ROOT } from '../../../build/tools.ts'
import { CLI } from '../../support/cli.ts'
import { scratch } from '../../support/gateway.ts'
import { installed } from './pinned-hosts.ts'
import { startModel } from './scripted-model.ts'

const BRIDGE = fileURLToPath(new URL('bridge.mjs', import.meta.url))
/** The sandbox's user cannot write beside a package, and Python would compile all of it at every start. */
const BYTECODE = join(ROOT, '.tools/sandbox-bytecode')
const NOBODY = 65534
const TIMEOUT_MS = 180_000

export const MODEL_URL = 'http://127.0.0.1:8900'

export function createSandbox(host) {
  const dir = scratch()
  const [home, project, bin] = ['home', 'project', 'bin'].map((name) => join(dir, name))
  for (const folder of [home, project, bin, join(dir, 'tmp')]) mkdirSync(folder)
  symlinkSync(installed(host), join(bin, host.program.split('/').at(-1)))
  mkdirSync(BYTECODE, { recursive: true })
  chmodSync(BYTECODE, 0o1777)
  symlinkSync(process.execPath, join(bin, 'node'))
  writeFileSync(join(bin, 'remit'), `#!/bin/sh\nexec node "${CLI}" "$@"\n`, { mode: 0o755 })
  const env = {
    HOME: home,
    TMPDIR: join(dir, 'tmp'),
    PATH: `${bin}:/usr/bin:/bin:/usr/sbin:/sbin`,
    ANTHROPIC_API_KEY: 'dummy',
    ANTHROPIC_BASE_URL: MODEL_URL,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_AUTOUPDATER: '1',
    PYTHONPYCACHEPREFIX: BYTECODE,
  }
  const path = (name) => (name.startsWith('~/') ? join(home, name.slice(2)) : join(project, name))
  async function start(command, scripts = {}) {
    const socket = join(dir, 'model.sock')
    const model = await startModel(socket, scripts)
    const bridged = [process.execPath, BRIDGE, socket, new URL(MODEL_URL).port, ...command]
    const options = { cwd: project, env, stdio: ['ignore', 'pipe', 'pipe'], timeout: TIMEOUT_MS, killSignal: 'SIGKILL' }
    const child = spawn('unshare', [...isolation(dir), ...bridged], options)
    onTestFinished(() => child.kill('SIGKILL'))
    const ending = Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')])
    const ended = ending.then(([stdout, stderr, [code]]) => {
      model.close()
      return { code, stdout, stderr, ...model }
    })
    return { model, ended }
  }
  return {
    home,
    project,
    path,
    read: (name) => (existsSync(path(name)) ? readFileSync(path(name), 'utf8') : undefined),
    write(name, content) {
      mkdirSync(dirname(path(name)), { recursive: true })
      writeFileSync(path(name), typeof content === 'string' ? content : JSON.stringify(content))
    },
    start,
    /** Runs a command to its end, with a model that follows `scripts`. */
    run: async (command, scripts) => (await start(command, scripts)).ended,
  }
}

/** With a process namespace too, so that nothing which the host started outlives it. */
function isolation(dir) {
  const namespaces = ['--net', '--pid', '--mount-proc', '--kill-child']
  const withLoopback = ['sh', '-c', 'ip link set lo up && "$@"', 'sh']
  if (process.getuid() !== 0)
    return [
      '--map-root-user',
      ...namespaces,
      ...withLoopback,
      'unshare',
      `--map-user=${NOBODY}`,
      `--map-group=${NOBODY}`,
    ]
  execFileSync('chown', ['-hR', `${NOBODY}:${NOBODY}`, dir])
  return [...namespaces, ...withLoopback, 'setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups']
}
