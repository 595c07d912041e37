import { execFileSync } from 'node:child_process'
import { cpSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { pythonEnvironment, REQUIREMENTS, uv } from '../../../build/python.ts'
import { ROOT } from '../../../build/tools.ts'
import { freePort, serve } from '../../support/cli.ts'
import { ADMIN_TOKEN, ISSUER, scratch, writeSetup } from '../../support/gateway.ts'
import { ISOLATED_URL, runIsolated } from '../../support/isolated.ts'
import { startOidc } from '../../support/oidc.ts'
import { python } from '../../support/python.ts'

const PACKAGE = join(ROOT, 'sdks/python')

test("the SDK's own tests pass against a gateway", async () => {
  const oidc = await startOidc({ users: { ada: {} } })
  const closed = `http://127.0.0.1:${await freePort()}`
  try {
    const upstreams = { personal: { url: closed, auth: { per_user: {} } } }
    const settings = { identity_providers: [oidc.entry()], subagents: { max_concurrent: 2 }, upstreams }
    const gateway = await serve(writeSetup(settings))
    const setup = {
      ...{ gateway: gateway.url, admin: gateway.adminUrl, admin_token: ADMIN_TOKEN, closed },
      ...{ issuer: ISSUER, key: gateway.privateKey, access_token: (await oidc.signIn('ada')).access_token },
    }
    const env = { REMIT_TEST_SETUP: JSON.stringify(setup), PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1' }
    await python(['-m', 'pytest', '-q', '--tb=short', '-p', 'no:cacheprovider'], { cwd: PACKAGE, env })
  } finally {
    await oidc.close()
  }
})

test.for(['a wheel', 'a git URL'])("it installs from %s, and the manual's first example runs", async (source) => {
  const dir = scratch()
  const env = { ...process.env, UV_CACHE_DIR: join(ROOT, '.tools/python-cache') }
  const exec = (program, ...args) => execFileSync(program, args, { cwd: dir, env })
  cpSync(PACKAGE, join(dir, 'repo/sdks/python'), { recursive: true })
  let spec = `remit-gateway @ git+file://${dir}/repo#subdirectory=sdks/python`
  if (source === 'a wheel') {
    exec(uv(), 'build', '--quiet', '--build-constraint', REQUIREMENTS, '--out-dir', 'dist', 'repo/sdks/python')
    spec = join(
      dir,
      'dist',
      readdirSync(join(dir, 'dist')).find((name) => name.endsWith('.whl')),
    )
  } else {
    const git = (...args) =>
      exec('git', '-C', 'repo', '-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args)
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'Add'],
    ])
      git(...args)
  }
  exec(uv(), 'venv', '--quiet', '--python', join(pythonEnvironment(), 'python'), 'venv')
  exec(uv(), 'pip', 'install', '--quiet', '--python', 'venv', '--constraint', REQUIREMENTS, spec)
  expect(readdirSync(join(dir, 'venv'), { recursive: true }).join('\n')).toContain('remit_gateway/py.typed')

  const [, example] = /```python\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/python.md'), 'utf8'))
  const setup = writeSetup({ listen: new URL(ISOLATED_URL).host }, { dir })
  const gateway = await runIsolated(setup, [join(dir, 'venv/bin/python'), '-c', example], { cwd: dir })
  expect(gateway.output).toBe('deny\n')
  expect(gateway.decisions().map(({ input }) => input.kind)).toEqual(['launch', 'tool', 'control', 'control'])
})
