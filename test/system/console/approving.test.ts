import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { ADMIN_TOKEN, ISSUER, scratch, startGateway } from '../../support/gateway.ts'
import { connect, filesystemServer } from '../../support/mcp.ts'
import { startOidc } from '../../support/oidc.ts'
import { startReceiver, WEBHOOK_SECRET } from '../../support/receiver.ts'
import { startValkey, VALKEY } from '../../support/valkey.ts'
import { CHROMIUM, eventually, PHONE, startRun, useBrowser } from './browser.ts'

const open = useBrowser()

describe.skipIf(!CHROMIUM)('approving, in Chromium', () => {
  test.skipIf(!VALKEY)("on a phone, from a webhook's link to the result of the agent's one call", async () => {
    const [oidc, receiver, folder] = [await startOidc(), await startReceiver(), scratch()]
    onTestFinished(oidc.close)
    const shared = {
      ...(await startValkey()).settings,
      upstreams: { files: filesystemServer(folder) },
      identity_providers: [oidc.entry()],
      issuers: [{ issuer: ISSUER, jwks_file: 'jwks.json', users_of: oidc.issuer }],
      approvals: { wait: '5m', webhook: { url: receiver.url, secret: WEBHOOK_SECRET } },
    }
    const admin = { listen: 0, token: ADMIN_TOKEN, roles: { approver: { groups: ['engineering'] } } }
    const answering = await startGateway({ ...shared, admin })
    const calling = await startGateway(
      { ...shared, admin: { ...admin, public_url: answering.adminUrl } },
      { privateKey: answering.privateKey },
    )
    const run = await calling.startRun({ instruction: 'Write the release notes.' })
    const client = await connect(calling, 'files', await run.delegate({ agent: 'writer' }))
    const content = Array.from(
      { length: 2200 },
      (_, i) => `Line ${String(i).padStart(4)} of the release's own notes`,
    ).join('\n')
    const path = join(folder, 'NOTES.md')
    const options = { onprogress() {}, resetTimeoutOnProgress: true }
    const result = client.callTool({ name: 'write_file', arguments: { content, path } }, undefined, options)
    const { url } = JSON.parse((await receiver.nth(0)).body).data
    const signIn = async (user) => {
      const tab = await open(answering, { url, ...PHONE })
      await tab.page.getByRole('button', { name: 'Sign in with' }).tap()
      await tab.page.getByLabel('User').fill(user)
      await tab.button('Sign in').tap()
      return tab
    }

    const stranger = await signIn('ben')
    await stranger.page.getByText('that you may see').waitFor()
    const { page, button } = await signIn('ana')
    await page.getByRole('button', { name: 'Show all' }).tap()
    expect(page.url()).toBe(url)
    expect(content.length).toBeGreaterThan(77_000)
    expect(await page.locator('.lines').innerText()).toBe(content)
    await page.getByText(path).waitFor()
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390)
    expect(await page.context().cookies(answering.adminUrl)).not.toContainEqual(
      expect.objectContaining({ name: expect.stringContaining('remit') }),
    )
    await button('Approve once').tap()
    expect((await result).isError).toBeUndefined()
    expect(readFileSync(path, 'utf8')).toBe(content)
    expect(answering.records().find((it) => it.admin?.action === 'approve').admin.by).toBe('ana')
    await page.getByText('Approved and used').waitFor()
  })

  test('every key shows, and beside the buttons so does whatever is cut, folded or invisible', async () => {
    const { gateway, run, call } = await startRun()
    const agent = await run.delegate({ agent: 'writer' })
    await call(agent, 'write', { content: 'x '.repeat(19_250), path: '/etc/motd' })
    await call(agent, 'write', { content: 'y '.repeat(600_000), path: '/etc/hosts\u200d\u{e0041}' })
    const cards = (await open(gateway)).page.getByRole('article')
    await cards.first().getByText('"/etc/motd"').waitFor()
    expect(await cards.first().locator('.folded').textContent()).toHaveLength(38_502)
    expect((await cards.first().locator('.folded').boundingBox()).height).toBeLessThan(300)
    expect(await cards.first().locator('footer').innerText()).toMatch(/^Too long to see at once: content\./)
    await cards.last().getByText('"/etc/hosts\\u{200d}\\u{e0041}"').waitFor()
    expect(await cards.last().locator('footer').innerText()).toMatch(/cut short: 1,192,000 char.*2 invisible char/s)
  })

  test('lines are lines, with who asks and why; and six calls all show, oldest first', async () => {
    const { gateway, run, call } = await startRun()
    const lead = await run.delegate({ agent: 'lead', task: 'Sort the backlog' })
    const agent = await lead.delegate({ agent: 'writer', task: 'Reply to issue 7' })
    for (let n = 0; n < 6; n++) await call(agent, 'write', { body: `Reply ${n}\n\n  Regards` })
    const { page } = await open(gateway)
    const expected = Array.from({ length: 6 }, (_, n) => `Reply ${n}\n\n  Regards`)
    await eventually(() => page.locator('.approval .lines').allInnerTexts()).toEqual(expected)
    const context = await page.locator('.approval .context').first().innerText()
    expect(context).toMatch(/main › lead › writer.*Sort the backlog.*Reply to issue 7.*Held because/s)
  })

  test("approving for an agent settles its other call, stands, and can be withdrawn; a denial's reason is passed on", async () => {
    const { gateway, mock, run, call } = await startRun()
    const agent = await run.delegate({ agent: 'writer' })
    for (const n of [1, 2]) await call(agent, 'write', { n })
    const { page, button, confirm, told } = await open(gateway)
    await button('Approve for agent').first().click()
    await confirm('Approve')
    await page.getByLabel('Standing answers').getByText('Standing approval').waitFor()
    expect(await page.getByRole('article').count()).toBe(0)
    expect([await call(agent, 'write', { n: 1 }), await call(agent, 'write', { n: 2 })]).toEqual(['allow', 'allow'])
    await button('Withdraw').click()
    await told('Withdrawn')
    expect(await call(agent, 'write', { n: 1 })).toBe('unstated-write')
    await page.getByLabel('Reason').fill('Once was enough')
    await button('Deny').click()
    await told('Denied')
    await call(agent, 'write', { n: 1 })
    expect(gateway.decisions('tool').at(-1).result.reasons[0].message).toContain('Once was enough')
    expect(mock.got()).toHaveLength(2)
  })

  test('a call that would be refused even if approved says so beforehand', async () => {
    const { gateway, run, call } = await startRun()
    await call(await run.delegate({ agent: 'writer', ttl: '2m' }), 'write')
    const { page, button, confirm } = await open(gateway)
    const notes = () => page.getByRole('article').getByRole('note').allInnerTexts()
    await button('Approve once').waitFor()
    expect(await notes()).toEqual([])
    await button('Make read-only').click()
    await eventually(notes).toEqual([expect.stringContaining('would still be refused, by narrowing n1')])
    await button('Lift n1').click()
    await confirm('Lift')
    await eventually(notes).toEqual([])
    gateway.clock.advance(121)
    await eventually(notes).toEqual([expect.stringContaining('delegation has expired')])
    await button('Approve once').click()
    await page.getByRole('dialog', { name: 'Approve anyway?' }).waitFor()
  })
})
