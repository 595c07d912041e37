import { describe, expect, test } from 'vitest'
import { ADMIN_TOKEN } from '../../support/gateway.ts'
import { CHROMIUM, eventually, PHONE, startRun, useBrowser } from './browser.ts'

const open = useBrowser()

describe.skipIf(!CHROMIUM)('finding the way in the console, in Chromium', () => {
  test('an agent whose first call was held can be revoked, and a run whose calls were all refused can be ended', async () => {
    const { gateway, mock, call } = await startRun()
    const agent = await (await gateway.offlineRun({ run: 'held' })).delegate({ agent: 'writer' })
    await call(agent, 'write')
    const { page, button, confirm, told } = await open(gateway)
    await button('Revoke writer').click()
    await confirm('Revoke')
    await told('Revoked writer')
    const refused = await gateway.offlineRun({ run: 'refused', grant: { access: 'read' } })
    await call(refused, 'write')
    await page.getByRole('link', { name: /^not admitted/ }).click()
    await page.getByRole('heading', { name: 'refused' }).waitFor()
    await button('End run').click()
    await confirm('End run')
    await told('has ended')
    expect([await call(agent, 'read'), await call(refused, 'read')]).toEqual(['revoked', 'revoked'])
    expect(mock.got()).toEqual([])
  })

  test('revoking the root ends the run, and the page and its refusals say who did', async () => {
    const { gateway, run, call } = await startRun()
    await call(run, 'read')
    const { page, button, confirm } = await open(gateway)
    await button('Revoke main').click()
    await page.getByRole('dialog').getByLabel('Reason').fill('Wrong repository')
    await confirm('Revoke')
    await eventually(() => page.locator('.run-head .title').innerText()).toMatch(/ended\s+by admin-token/)
    await page.locator('.timeline').getByText('Wrong repository').waitFor()
    await call(run, 'read')
    await page.locator('.timeline li.deny').click()
    await page.getByRole('dialog').getByText('admin-token, who revoked the run').waitFor()
  })

  test('a decision, an agent and a filter survive a reload, and Back undoes each', async () => {
    const { gateway, run, call } = await startRun()
    const agent = await run.delegate({ agent: 'reader', grant: { access: 'read' } })
    for (const tool of ['read', 'write']) await call(agent, tool)
    const { page, button, agentRow } = await open(gateway)
    const entries = () => page.locator('.timeline li').count()
    await agentRow('reader').locator('[data-row]').click()
    await button('Refused or held').click()
    await eventually(entries).toBe(1)
    await page.locator('.timeline li').click()
    await page.getByRole('dialog').waitFor()
    await page.reload()
    await page.getByRole('dialog').getByText(gateway.decisions('tool')[1].decision_id, { exact: true }).waitFor()
    await page.goBack()
    await page.locator('dialog').waitFor({ state: 'detached' })
    await eventually(entries).toBe(1)
    await page.goBack()
    await eventually(entries).toBe(2)
    await page.goBack()
    await eventually(entries).toBe(3)
  })

  test("each word of a search matches anywhere, and a decision's id is found", async () => {
    const { gateway, run, call } = await startRun({ instruction: 'Migrate the billing database to Postgres' })
    await call(run, 'read')
    await call(await gateway.startRun({ instruction: 'Check the billing page' }), 'read')
    const { page } = await open(gateway)
    const listed = () => page.locator('.runs .asked').allInnerTexts()
    await eventually(listed).toHaveLength(2)
    await page.getByLabel('Find a run').fill('billing postgres')
    await eventually(listed).toEqual(['Migrate the billing database to Postgres'])
    const { decision_id } = gateway.decisions('tool')[0]
    await page.getByLabel('Find a run').fill(decision_id)
    await page.getByRole('link', { name: 'Decision on mock/read' }).click()
    await page.getByRole('dialog').getByText(decision_id, { exact: true }).waitFor()
  })

  test('on a phone, names are whole and every button is on the screen and fit for a thumb', async () => {
    const { gateway, run, call } = await startRun()
    const lead = await run.delegate({ agent: 'reader-of-the-billing-service', type: 'general-purpose' })
    await call(await lead.delegate({ agent: 'reader-of-the-invoice-tables', type: 'general-purpose' }), 'write')
    const { page, button } = await open(gateway, PHONE)
    await button('Revoke reader-of-the-invoice-tables').waitFor()
    const faults = await page.evaluate(() => {
      const cut = [...document.querySelectorAll('.tree strong')].filter((it) => it.scrollWidth > it.clientWidth)
      const unfit = [...document.querySelectorAll('button, .tab')].filter((it) => {
        const { height, right } = it.getBoundingClientRect()
        return height > 0 && (height < 44 || right > 390)
      })
      return [...cut, ...unfit].map((it) => it.textContent)
    })
    expect(faults).toEqual([])
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390)
  })

  test('Hebrew values keep their places', async () => {
    const { gateway, run, call } = await startRun()
    const lead = await run.delegate({ agent: 'אאא' })
    await call(await lead.delegate({ agent: 'בבב' }), 'write', { to: ['אאא', 'בבב'], run: 'mv אאא/1 בבב' })
    const { page } = await open(gateway)
    await page.locator('.arguments').waitFor()
    const inOrder = (elements) =>
      elements.map((element) => {
        const leftOf = (word) => {
          const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT)
          while (walker.nextNode() && !walker.currentNode.data.includes(word));
          const range = new Range()
          const at = walker.currentNode.data.indexOf(word)
          range.setStart(walker.currentNode, at)
          range.setEnd(walker.currentNode, at + word.length)
          return range.getBoundingClientRect().left
        }
        return leftOf('אאא') < leftOf('בבב')
      })
    const lines = page.locator('.arguments dd, .context > :first-child dd, .timeline .ask .under.clip')
    await eventually(() => lines.evaluateAll(inOrder)).toEqual([true, true, true, true])
  })

  test('a link that was cut short and a frozen gateway are each said in plain words', async () => {
    const { gateway, run, call } = await startRun()
    await call(run, 'read')
    const { page } = await open(gateway, { url: `${gateway.adminUrl}/console/#token=${ADMIN_TOKEN}&run=3f9c` })
    await page.getByText('This link is incomplete').waitFor()
    await page.getByText('live', { exact: true }).waitFor()
    expect(await page.locator('.run-head').count()).toBe(0)
    await page.route('**/admin/v1/**', () => {})
    await page.getByText('The gateway is not answering').waitFor({ timeout: 20_000 })
    await page.getByText('stale', { exact: true }).waitFor()
  })
})
