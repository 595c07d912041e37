import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { ADMIN_TOKEN, startGateway } from '../../support/gateway.ts'
import { tryTool } from '../../support/mcp.ts'
import { startMock } from '../../support/mock-upstream.ts'

const NAMES = ['chromium', 'chromium-browser', 'google-chrome']
const MISSING = 'Install Chromium (apt-get install chromium), or name one in REMIT_CHROMIUM, to test the console.'

const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => NAMES.map((it) => join(folder, it)))
export const CHROMIUM = process.env.REMIT_CHROMIUM ?? onPath.find((it) => existsSync(it))
if (!CHROMIUM && process.env.CI) throw new Error(MISSING)
if (!CHROMIUM) console.warn(MISSING)

export const eventually = (read) => expect.poll(read, { timeout: 30_000 })

export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true }

/** A gateway in front of a recording upstream, and a run on it. */
export async function startRun(options = {}, settings = {}) {
  const mock = await startMock()
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url } }, ...settings })
  const run = await gateway.startRun({ run: 'bugs', instruction: 'Triage the bugs.', ...options })
  const adminActions = () => gateway.records().flatMap((it) => it.admin?.action ?? [])
  return { mock, gateway, run, adminActions, call: (...args) => tryTool(gateway, ...args) }
}

/** One browser for a file's tests. The function opens a gateway's console, and fails the test on any script error. */
export function useBrowser() {
  let browser
  beforeAll(async () => {
    if (CHROMIUM)
      browser = await chromium.launch({ executablePath: CHROMIUM, args: ['--disable-gpu', '--disable-quic'] })
  })
  afterAll(() => browser?.close())
  return async (gateway, { url = `${gateway.adminUrl}/console/#token=${ADMIN_TOKEN}`, ...options } = {}) => {
    const page = await browser.newPage({ viewport: { width: 1480, height: 900 }, locale: 'en-GB', ...options })
    const [errors, requested] = [[], []]
    page.on('pageerror', (error) => errors.push(error.message))
    page.on('console', (it) => /Content Security|Trusted/i.test(it.text()) && errors.push(it.text()))
    page.on('request', (request) => requested.push(request.url()))
    onTestFinished(async () => {
      await page.close()
      expect(errors).toEqual([])
    })
    await page.goto(url)
    const button = (name) => page.getByRole('button', { name, exact: true })
    const confirm = (name) => page.getByRole('dialog').getByRole('button', { name, exact: true }).click()
    const told = (text) => page.getByRole('status').getByText(text).waitFor()
    const agentRow = (name) => page.locator('.tree li').filter({ has: page.locator(`strong:text-is("${name}")`) })
    return { page, requested, button, confirm, told, agentRow }
  }
}
