import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { stringify } from 'yaml'
import { createGateway, loadConfig } from '../../gateway/index.ts'
import { Orchestrator } from '../../gateway/sdk/index.ts'
import { generateKey, importSigningKey } from '../../gateway/token/keys.ts'

export const ISSUER = 'https://orchestrator.example'
export const ADMIN_TOKEN = 'admin-token-for-tests'

/** A folder that is removed when the test ends. */
export function scratch() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'remit-test-')))
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }))
  return dir
}

/** A clock that runs with the real one, and can be put forward. */
export function testClock() {
  let offset = 0
  return Object.assign(() => Date.now() + offset, {
    advance(seconds) {
      offset += seconds * 1000
    },
  })
}

/**
 * Writes remit.yaml, an issuer's key and its JWKS. `settings` are top-level keys of the configuration, and `yaml`
 * is text to add to it. The listeners take free ports, and the decision log goes to a file.
 */
export function writeSetup(settings = {}, { dir = scratch(), privateKey = generateKey(), yaml = '' } = {}) {
  writeFileSync(join(dir, 'orchestrator.jwk'), JSON.stringify(privateKey))
  writeFileSync(join(dir, 'jwks.json'), JSON.stringify({ keys: [importSigningKey(privateKey).publicJwk] }))
  const config = {
    listen: '127.0.0.1:0',
    admin: { listen: '127.0.0.1:0', token: ADMIN_TOKEN },
    issuers: [{ issuer: ISSUER, jwks_file: 'jwks.json' }],
    upstreams: {},
    decision_log: { file: 'decisions.jsonl' },
    ...settings,
  }
  const configFile = join(dir, 'remit.yaml')
  writeFileSync(configFile, stringify(config) + yaml)
  return { dir, privateKey, configFile }
}

/** What tests do with a gateway, whether it runs in this process or in its own. */
export function handleOn(setup, { url, adminUrl }, clock = Date.now) {
  const orchestrator = (options = {}) =>
    new Orchestrator({ issuer: ISSUER, privateKey: setup.privateKey, clock, ...options })
  const runOptions = (options) => ({ user: 'user-17', grant: { access: 'destructive' }, ...options })
  const logText = () => readFileSync(join(setup.dir, 'decisions.jsonl'), 'utf8')
  const records = () =>
    logText()
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line))
  return {
    ...setup,
    url,
    adminUrl,
    orchestrator,
    /** A run whose sub-agents are launched through the gateway. */
    startRun: (options = {}) => orchestrator({ gateway: url }).startRun(runOptions(options)),
    /** A run whose sub-agents are signed offline. */
    offlineRun: (options = {}) => orchestrator().startRun(runOptions(options)),
    logText,
    records,
    decisions: (kind) => records().filter((it) => it.decision_id && (!kind || it.input.kind === kind)),
    admin: (method, path, body) => send(`${adminUrl}/admin/v1${path}`, method, ADMIN_TOKEN, body),
    api: (token, method, path, body) => send(`${url}/v1${path}`, method, token, body),
    health: (path = '/readyz') => send(`${adminUrl}${path}`, 'GET'),
  }
}

/** A gateway in this process, closed when the test ends. `options` are those of `writeSetup`, or `setup` to reuse one. */
export async function startGateway(settings = {}, options = {}) {
  const setup = options.setup ?? writeSetup(settings, options)
  const clock = options.clock ?? testClock()
  const logs = []
  const note = (level) => (fields, message) => logs.push({ level, message, ...fields })
  const log = { info: note('info'), warn: note('warn'), error: note('error') }
  const gateway = await createGateway(loadConfig(setup.configFile, options.env), {
    clock,
    log,
    store: options.store,
    watch: options.watch && { file: setup.configFile, env: options.env },
  })
  onTestFinished(() => gateway.close())
  return {
    ...handleOn(setup, gateway, clock),
    healthUrl: gateway.healthUrl,
    clock,
    logs,
    reload: gateway.reload,
    reopenLog: gateway.reopenLog,
    close: gateway.close,
  }
}

async function send(url, method, token, body) {
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) }
  const response = await fetch(url, { method, headers, body: typeof body === 'string' ? body : JSON.stringify(body) })
  const text = await response.text()
  return { status: response.status, headers: response.headers, body: text ? JSON.parse(text) : undefined }
}
