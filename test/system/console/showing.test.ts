import { describe, expect, test } from 'vitest'
import { startHost } from '../../hosts/support.ts'
import { startGateway } from '../../support/gateway.ts'
import { tryTool } from '../../support/mcp.ts'
import { startMock } from '../../support/mock-upstream.ts'
import { CHROMIUM, PHONE, useBrowser } from './browser.ts'

const open = useBrowser()

describe.skipIf(!CHROMIUM)('the console shows, in Chromium,', () => {
  test("a limit with the user's words behind it", async () => {
    const { gateway, main } = await startHost()
    await main.say('Fix the failing test. Do not push.')
    const { page } = await open(gateway)
    await page.getByLabel('Narrowings').getByText('Do not push').waitFor()
    expect(await page.getByLabel('Narrowings').innerText()).toMatch(/No pushing, set by the user's words/)
  })

  test("an agent's name and label whole beside its type, and on a phone the rule that it imposed", async () => {
    const gateway = await startGateway({ upstreams: { mock: { url: (await startMock()).url, labels: ['untrusted'] } } })
    const run = await gateway.startRun()
    const agent = await run.delegate({ agent: 'researcher', type: 'general-purpose', grant: { access: 'read' } })
    for (const tool of ['read', 'write']) await tryTool(gateway, agent, tool)
    const wide = (await open(gateway)).page.locator('.tree')
    await wide.getByText('untrusted').nth(1).waitFor()
    const cut = (all) => all.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.textContent)
    expect(await wide.locator('strong, .tag').evaluateAll(cut)).toEqual([])
    const { page } = await open(gateway, PHONE)
    await page.locator('.timeline').getByText('access-exceeded').tap()
    const tag = page.getByText('imposed access-exceeded')
    await expect.poll(() => tag.evaluate((it) => it.getBoundingClientRect().right)).toBeLessThan(390)
  })

  test('a label and a connected account, and removes each', async () => {
    const mock = await startMock()
    const gateway = await startGateway({
      upstreams: { mock: { url: mock.url, labels: ['private'], auth: { per_user: {} } } },
      flows: [{ after: ['private'], tools: ['mock/write'], action: 'block' }],
    })
    const run = await gateway.startRun()
    await run.setCredential('mock', { token: 'a-token-of-the-user' })
    await tryTool(gateway, run, 'read')
    expect(await tryTool(gateway, run, 'write')).toBe('flow-not-allowed')
    const { page, agentRow, button, confirm, told } = await open(gateway)
    await agentRow('main').getByText('private').click()
    await page.getByRole('link', { name: 'from mock/read' }).waitFor()
    await button('Remove private').click()
    await confirm('Remove')
    await told('Removed')
    expect(await tryTool(gateway, run, 'write')).toBe('allow')
    await page.getByRole('link', { name: 'Accounts' }).click()
    await page.getByLabel('Connected accounts').getByText('user-17').waitFor()
    await button('Disconnect').click()
    await confirm('Disconnect')
    await page.getByText('Nobody has connected').waitFor()
    expect(await tryTool(gateway, run, 'read')).toBe('credential-missing')
    expect(mock.got()).toHaveLength(2)
  })
})
