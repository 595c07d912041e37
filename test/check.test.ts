import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { freePort, remit } from './support/cli.ts'
import { ISSUER, writeSetup } from './support/gateway.ts'

test('remit check excuses only what it is told may be missing, and only while it is', async () => {
  const { dir, configFile } = writeSetup({
    upstreams: { a: { url: 'http://127.0.0.1:1', headers: { Key: '${file:later/key}', Other: '${NOT_YET}' } } },
  })
  const check = () => remit(['check', '-c', configFile, '--allow-missing', join(dir, 'later'), 'NOT_YET'])
  expect(await check()).toMatchObject({ code: 0, stderr: expect.stringMatching(/^(Not checked: .*\n){2}$/) })
  mkdirSync(join(dir, 'later'))
  writeFileSync(join(dir, 'later/kye'), 'text')
  expect(await check()).toMatchObject({ code: 2, stderr: expect.stringMatching(/^.*headers.Key: cannot read.*\n$/) })
})

test('remit check --ready fails when the gateway would never be ready', async () => {
  const check = (settings) => remit(['check', '-c', writeSetup(settings).configFile, '--ready', '500ms'])
  const issuers = [{ issuer: ISSUER, jwks_url: `http://127.0.0.1:${await freePort()}/jwks.json` }]
  expect(await Promise.all([check(), check({ issuers })])).toMatchObject([
    { code: 0, stdout: expect.stringContaining('is ready') },
    { code: 2, stderr: expect.stringMatching(/not ready within 0.5 s.*"keys":0/) },
  ])
})

test('remit check reads the pins, without which the gateway does not start', async () => {
  const { dir, configFile } = writeSetup({ pins: 'later/remit.lock' })
  const check = (...args) => remit(['check', '-c', configFile, ...args])
  const [missing, excused, underFile] = await Promise.all([
    check('--allow-missing', configFile),
    check('--allow-missing', join(dir, 'later')),
    remit(['check', '-c', writeSetup({ pins: 'jwks.json/remit.lock' }).configFile]),
  ])
  expect(missing).toMatchObject({ code: 2, stderr: expect.stringMatching(/^pins: cannot read .* no such file/) })
  expect(excused).toMatchObject({ code: 0, stderr: expect.stringMatching(/^Not checked: pins/) })
  expect(underFile).toMatchObject({ code: 2, stderr: expect.stringContaining('pins: cannot read') })

  expect(await remit(['tools', '--pin', '-c', configFile])).toMatchObject({ code: 0 })
  expect(await check()).toMatchObject({ code: 0, stderr: '' })
})
