import { describe, expect, onTestFinished, test } from 'vitest'
import { createGateway, loadConfig } from '../../../gateway/index.ts'
import { ADMIN_TOKEN, writeSetup } from '../../support/gateway.ts'
import { post } from '../../support/mcp.ts'
import { CHROMIUM, eventually, startRun, useBrowser } from './browser.ts'

const open = useBrowser()

describe.skipIf(!CHROMIUM)('the console, in Chromium', () => {
  test('shows the digits of a held call as they were sent', async () => {
    const { gateway, run } = await startRun()
    const params = '{"name":"write","arguments":{"id":1234567890123456789,"x":[1e999,1.0]}}'
    const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`
    await post(gateway, 'mock', await run.delegate({ agent: 'writer' }), body)
    const card = (await open(gateway)).page.getByLabel('Waiting for approval')
    await card.getByText('1234567890123456789').waitFor()
    expect(await card.textContent()).toContain('[1e999,1.0]')
  })

  test('approves one held write and denies another, and the MCP door obeys', async () => {
    const { mock, gateway, run, call, adminActions } = await startRun()
    const writer = await run.delegate({ agent: 'writer' })
    const { page, button, told, confirm } = await open(gateway)
    await page.getByRole('main').getByText('Triage the bugs.').waitFor()

    expect(await call(writer, 'write', { text: 'first' })).toBe('unstated-write')
    await page.getByLabel('Waiting for approval').getByText('"first"').waitFor()
    expect(mock.got()).toEqual([])
    await button('Approve once').click()
    await told('Approved')
    expect(await call(writer, 'write', { text: 'first' })).toBe('allow')

    expect(await call(writer, 'write', { text: 'second' })).toBe('unstated-write')
    await page.getByLabel('Waiting for approval').getByText('"second"').waitFor()
    await button('Deny').click()
    await told('Denied')
    expect(await call(writer, 'write', { text: 'second' })).toBe('approval-denied')
    expect(mock.got().map((it) => it.message.params.arguments)).toEqual([{ text: 'first' }])

    await call(writer, 'write', { text: 'third' })
    await page.getByLabel('Waiting for approval').getByText('"third"').waitFor()
    await button('Approve for agent').click()
    await confirm('Approve')
    await told('Approved')
    expect(await call(writer, 'write', { text: 'fourth' })).toBe('allow')
    expect(adminActions()).toEqual(['approve', 'deny', 'approve'])
  })

  test('revokes a subtree by keyboard alone, and spares its sibling', async () => {
    const { mock, gateway, run, call, adminActions } = await startRun()
    const lead = await run.delegate({ agent: 'lead' })
    const [child, sibling] = [await lead.delegate({ agent: 'child' }), await run.delegate({ agent: 'sibling' })]
    const { page, told, agentRow } = await open(gateway)
    await agentRow('sibling').waitFor()
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key)
    }
    for (let i = 0; i < 10 && (await page.locator('.tree :focus').count()) === 0; i++) await press('Tab')
    await press('ArrowDown', 'Tab', 'Enter')
    await page.getByRole('dialog', { name: 'Revoke lead?' }).getByText('the 1 sub-agent below it').waitFor()
    await press('Escape')
    await page.locator('dialog').waitFor({ state: 'detached' })
    expect(adminActions()).toEqual([])
    await press('Enter')
    await page.getByRole('dialog').waitFor()
    await press('Tab', 'Enter')
    await told('Revoked lead')

    expect([await call(lead, 'read'), await call(child, 'read')]).toEqual(['revoked', 'revoked'])
    expect(mock.got()).toEqual([])
    expect(await call(sibling, 'read')).toBe('allow')
    await agentRow('child').getByText('ended').waitFor()
    expect(adminActions()).toEqual(['revoke'])
  })

  test('makes a run read-only, lifts that, and ends the run', async () => {
    const { mock, gateway, run, call } = await startRun()
    await call(run, 'read')
    const { button, confirm, told, agentRow } = await open(gateway)
    await button('Make read-only').click()
    await agentRow('main').getByText('read', { exact: true }).waitFor()
    expect(await call(run, 'write')).toBe('access-exceeded')
    await button('Lift n1').click()
    await confirm('Lift')
    await told('Lifted')
    expect(await call(run, 'write')).toBe('allow')
    await button('End run').click()
    await confirm('End run')
    await told('has ended')
    expect(await call(run, 'read')).toBe('revoked')
    expect(mock.got()).toHaveLength(2)
  })

  test('opens a refusal to its rule and the link that imposed it, in light and dark', async () => {
    const { gateway, run, call } = await startRun()
    const lead = await run.delegate({ agent: 'lead', grant: { access: 'read' } })
    await call(await lead.delegate({ agent: 'child', grant: { access: 'write' } }), 'write')
    const { page, agentRow } = await open(gateway, { colorScheme: 'light' })
    await agentRow('child').getByText('claims write').click()
    await eventually(() => page.locator('.timeline li').count()).toBe(1)
    await page.locator('.timeline li.deny').click()
    await page.getByRole('dialog').getByText('Imposed by the delegation to lead (chain[1].grant)').waitFor()
    expect(await page.locator('.chain .imposed').textContent()).toMatch(/^leadimposed access-exceeded/)

    const red = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)))
    expect(await red()).toBeGreaterThan(200)
    await page.emulateMedia({ colorScheme: 'dark' })
    expect(await red()).toBeLessThan(50)
  })

  test("shows agents' text as text, and loads nothing from elsewhere", async () => {
    const markup = '<img src=x onerror="document.title=1"><b>bold</b>'
    const { gateway, run, call } = await startRun({ run: markup, user: markup, instruction: markup })
    const agent = await run.delegate({ agent: markup, type: markup, task: markup })
    await call(agent, 'write', { [markup]: `${markup}\u202etxt.exe` })
    const { page, requested } = await open(gateway)
    await page.locator('.timeline li.ask').click()
    await page.locator('.chain li').first().waitFor()
    expect(await page.locator('.request blockquote').textContent()).toBe(markup)
    expect(await page.locator('.held .arguments dd').textContent()).toContain('\\u{202e}txt.exe')
    expect(await page.locator('b, img[src="x"]').count()).toBe(0)
    expect(requested.filter((url) => !url.startsWith(`${gateway.adminUrl}/`))).toEqual([])
    expect(requested.map((url) => url.split('#')[0]).join()).not.toContain(ADMIN_TOKEN)
  })

  test('consoleUrl signs in and leaves no token in the address; without it, the token is asked for', async () => {
    const token = 'a+b&c=%41#token'
    const gateway = await createGateway(loadConfig(writeSetup({ admin: { listen: 0, token } }).configFile))
    onTestFinished(() => gateway.close())
    const { page, button } = await open(gateway, { url: gateway.consoleUrl })
    await page.getByText('No runs yet').waitFor()
    expect(page.url()).not.toContain('token')
    await page.reload()
    await button('Sign out').click()
    await page.getByLabel('Admin token').fill('wrong')
    await button('Sign in').click()
    await page.getByText('That token is wrong').waitFor()
    await page.getByLabel('Admin token').fill(token)
    await page.keyboard.press('Enter')
    await page.getByText('No runs yet').waitFor()
    await gateway.close()
    await page.getByText('The gateway cannot be reached').waitFor()
  })

  test('a page of another origin can change nothing, even in a tab that is signed in', async () => {
    const { mock, gateway, run, call, adminActions } = await startRun()
    await call(run, 'read')
    const { page, agentRow } = await open(gateway)
    await agentRow('main').waitFor()
    mock.handle = (_, response, request) =>
      request.url === '/page' && response.writeHead(200, { 'content-type': 'text/html' }).end('<p>another site</p>')
    await page.goto(new URL('/page', mock.url).href)
    const attempt = async ([url, token]) => {
      await fetch(url, { method: 'POST', mode: 'no-cors', credentials: 'include', body: '{}' })
      return fetch(url, { method: 'POST', headers: { authorization: `Bearer ${token}` } }).catch(() => 'blocked')
    }
    expect(await page.evaluate(attempt, [`${gateway.adminUrl}/admin/v1/runs/bugs/revoke`, ADMIN_TOKEN])).toBe('blocked')
    expect(await call(run, 'read')).toBe('allow')
    expect(adminActions()).toEqual([])
  })
})
