import { readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js'
import { describe, expect, test } from 'vitest'
import { withMock } from '../mcp/support.ts'
import { starter, tryLaunch } from '../runs/support.ts'
import { CLI, remit, run, serve } from '../support/cli.ts'
import { scratch, writeSetup } from '../support/gateway.ts'
import { connect, tryTool } from '../support/mcp.ts'
import { eventually, folder, opa, policyCommand, rego, write } from './support.ts'

const start = (dir, options) => starter()({ policy: { dir, opa, poll_interval: '100ms', timeout: '10s' } }, options)

describe.skipIf(!opa)('on a running gateway', () => {
  test("the manual's four commands end in a refusal by the user's own rule", async () => {
    const manual = readFileSync(new URL('../../docs/policies.md', import.meta.url), 'utf8')
    const [init, , ...rest] = manual.match(/```sh\n(.*?)```/s)[1].split('\n')
    const cwd = scratch()
    const env = { PATH: `${dirname(opa)}:${process.env.PATH}` }
    const shell = (script) =>
      run('sh', ['-ec', `remit() { "${process.execPath}" "${CLI}" "$@"; }\n${script}`], { cwd, env })
    await shell(`remit init --url http://127.0.0.1:1/mcp\n${init}`)
    const configFile = join(cwd, 'remit.yaml')
    writeFileSync(configFile, readFileSync(configFile, 'utf8').replace(/:878[78]/g, ':0'))
    const gateway = await serve({ dir: cwd, configFile }, { env })
    const { stdout } = await shell(rest.join('\n').replace('http://127.0.0.1:8787', gateway.url))
    expect(JSON.parse(stdout).decision).toMatchObject({ outcome: 'deny', reasons: [{ rule: 'main-is-protected' }] })
  })

  test('a reload tells listening clients, and a bad one leaves the last good policy serving', async () => {
    const dir = folder({ 'policy.rego': rego('') })
    const { gateway, mock } = await start(dir, { mock: { sessions: true } })
    const agent = await gateway.offlineRun()
    const client = await connect(gateway, 'mock', agent)
    const told = new Promise((resolve) => client.setNotificationHandler(ToolListChangedNotificationSchema, resolve))
    await eventually(() => expect(mock.seen.some((it) => it.verb === 'GET')).toBe(true))
    write(dir, {
      'policy.rego': rego(
        'hidden if input.tool.name == "destroy"\n\ndeny contains "No." if input.tool.name == "destroy"',
      ),
    })
    await told
    expect((await client.listTools()).tools.map((it) => it.name)).toEqual(['read', 'write'])
    const { revision } = (await gateway.health()).body.policy

    write(dir, { 'policy.rego': rego('deny contains "No." if input.tool.nmae == "x"') })
    await eventually(async () => expect((await gateway.health()).body.policy.error).toContain('policy.rego:5'))
    expect(await gateway.health()).toMatchObject({ status: 200, body: { status: 'degraded', policy: { revision } } })
    expect((await client.callTool({ name: 'destroy' })).isError).toBe(true)
    expect(gateway.decisions('tool').at(-1).bundles.policy).toEqual({ revision })
    expect(mock.got()).toEqual([])
  })

  test('a bad policy is fatal at start', async () => {
    const { dir } = writeSetup({ policy: { dir: folder({ 'policy.rego': rego('deny contains') }), opa } })
    expect(await remit(['serve'], { cwd: dir })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('policy.rego:'),
    })
  })

  test('an offline sub-agent meets the launch rules at its first call', async () => {
    const rule = 'deny contains {"rule": "one-only", "message": "No."} if input.launch.number > 1'
    const { gateway, mock } = await start(folder({ 'policy.rego': rego(rule) }))
    const [online, offline] = [await gateway.startRun({ run: 'r' }), await gateway.offlineRun({ run: 'r' })]
    expect([await tryLaunch(online), await tryLaunch(online)]).toEqual([1, 'one-only'])
    expect(await tryTool(gateway, await offline.delegate(), 'read')).toBe('one-only')
    expect(mock.got()).toEqual([])
  })

  test('policy eval takes an unlisted tool as the gateway does', async () => {
    const { gateway, mock } = await withMock({ upstream: { tools: { hidden: { unlisted: true, access: 'read' } } } })
    const { token } = await gateway.offlineRun({ grant: { access: 'read' } })
    const evaluate = (tool) => policyCommand('eval', '--config', gateway.configFile, '--token', token, tool)
    expect((await evaluate('mock/hidden')).output).toBe('allow\n')
    expect((await evaluate('mock/other')).output).toContain('unknown-tool')
    expect(mock.got()).toEqual([])
  })

  test('policy eval shows the link and the rule that decided, and calls nothing', async () => {
    const { gateway, mock } = await start(
      folder({ 'policy.rego': rego('deny contains "Not main." if input.arguments.branch == "main"') }),
    )
    const { token } = await gateway.offlineRun({ grant: { access: 'read' } })
    const evaluate = (...args) => policyCommand('eval', '--config', gateway.configFile, '--token', token, ...args)
    expect((await evaluate('mock/write', '--args', '{"branch": "main"}')).output).toMatch(
      /^deny\n +deny +access-exceeded +chain\[0\]\.grant \(main\) .*\n +deny +policy +policy +Not main\.\n$/,
    )
    expect((await evaluate('mock/read')).output).toBe('allow\n')
    expect((await evaluate('host/Bash', '--args', '{"command": "git log"}')).output).toBe('allow\n')
    await expect(evaluate('mock/read', '--args', '[]')).rejects.toThrow('--args expects a JSON object')
    await expect(evaluate('read')).rejects.toThrow('such as github/read')
    expect(mock.got()).toEqual([])
  })
})
