// What release 0.1.0 stored and signed must open, and must still bind, in this build.
import { createReadStream, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { createGunzip } from 'node:zlib'
import { Redis } from 'iovalkey'
import { unpackTar } from 'modern-tar/fs'
import { describe, expect, test } from 'vitest'
import { remit } from '../support/cli.ts'
import { scratch, startGateway } from '../support/gateway.ts'
import { tryTool } from '../support/mcp.ts'
import { startMock } from '../support/mock-upstream.ts'
import { startValkey, VALKEY } from '../support/valkey.ts'
import { clientOf, WRITTEN_AT } from './client.ts'

const fixture = (name) => join(import.meta.dirname, '0.1.0', name)

async function unpack(store) {
  const dir = scratch()
  await pipeline(createReadStream(fixture(`${store}.tar.gz`)), createGunzip(), unpackTar(dir))
  return dir
}

async function upgrade(store) {
  const dir = await unpack(store)
  const read = (name) => JSON.parse(readFileSync(join(dir, name), 'utf8'))
  const mock = await startMock()
  const env = { MOCK_URL: mock.url }
  if (store === 'valkey') {
    env.VALKEY_URL = (await startValkey()).url
    const client = new Redis(env.VALKEY_URL)
    for (const command of read('valkey.json')) await client.call(...command)
    client.disconnect()
  }
  const time = { now: WRITTEN_AT + 60_000 }
  const options = { setup: { dir, configFile: join(dir, 'remit.yaml') }, env, clock: () => time.now }
  const restart = () => startGateway({}, options)
  const gateway = await restart()
  return { ...clientOf(gateway), ...read('issued.json'), gateway, restart, mock, time, dir }
}

describe.each(['sqlite', 'valkey'])('a %s store of 0.1.0', (store) => {
  const check = test.skipIf(store === 'valkey' && !VALKEY)

  check('keeps its revocations, narrowings, budgets, launch counts and ages', async () => {
    const { call, api, admin, tokens, mock, time, gateway, restart } = await upgrade(store)
    const expected = [
      ['revoked', 'read', 'revoked'],
      ['revokedChild', 'read', 'revoked'],
      ['ended', 'read', 'revoked'],
      ['spent', 'read', 'budget-spent'],
      ['spender', 'write', 'access-exceeded'],
      ['spender', 'read', 'allow'],
      ['spender', 'read', 'budget-spent'],
      ['offline', 'destroy', 'allow'],
      ['offlineChild', 'read', 'allow'],
      ['offlineChild', 'read', 'budget-spent'],
      ['unseen', 'read', 'tool-not-granted'],
      ['unseen', 'write', 'allow'],
      ['narrowed', 'write', 'access-exceeded'],
      ['narrowed', 'read', 'allow'],
      ['lifted', 'write', 'allow'],
    ]
    for (const [agent, tool, rule] of expected) expect(await call(tokens[agent], tool), `${agent} ${tool}`).toBe(rule)
    expect(mock.got()).toHaveLength(expected.filter((it) => it[2] === 'allow').length)

    const { runs } = (await admin('GET', '/admin/v1/runs')).body
    const path = `/admin/v1/runs/${runs.find((it) => it.run === 'narrowed').id}`
    const { id } = (await admin('GET', path)).body.run.narrowings.find((it) => it.grant.access === 'read')
    await admin('DELETE', `${path}/narrowings/${id}`)
    expect(await call(tokens.narrowed, 'write')).toBe('allow')
    expect(await call(tokens.narrowed, 'destroy')).toBe('access-exceeded')

    const launch = async () => (await api(tokens.capped, 'POST', '/delegations', { grant: { access: 'read' } })).body
    expect(await launch()).toMatchObject({ number: 4 })
    expect((await launch()).decision.reasons[0].rule).toBe('too-many-subagents')

    await gateway.close()
    const again = clientOf(await restart())
    expect(await again.call(tokens.spender, 'read')).toBe('budget-spent')
    expect(await again.call(tokens.revoked, 'read')).toBe('revoked')
    time.now = WRITTEN_AT + 601_000
    expect(await again.call(tokens.trusted, 'read')).toBe('subagent-too-old')
  })

  check('keeps its approvals, whether pending, approved, denied or used', async () => {
    const { call, admin, tokens, pending, mock } = await upgrade(store)
    const write = (name) => call(tokens.asker, 'write', { name, amount: 1.5 })
    expect((await admin('GET', '/admin/v1/approvals')).body.approvals).toContainEqual(
      expect.objectContaining({ id: pending, action: 'mock/write', arguments: { name: 'pending', amount: 1.5 } }),
    )
    expect(await write('pending')).toBe('unstated-write')
    expect(await write('denied')).toBe('approval-denied')
    expect(await write('used')).toBe('unstated-write')
    expect(mock.got()).toEqual([])
    expect((await admin('POST', `/admin/v1/approvals/${pending}`, { approve: true })).status).toBe(200)
    for (const name of ['approved', 'pending'])
      expect([await write(name), await write(name)]).toEqual(['allow', 'unstated-write'])
    expect(await call(tokens.trusted, 'write', { other: true })).toBe('allow')
    expect(mock.got()).toHaveLength(3)
  })

  check('keeps its host sessions and tickets', async () => {
    const { call, hook, tokens, mock, gateway } = await upgrade(store)
    const use = (session, tool_name, tool_input) =>
      hook(tokens.host, session, 'PreToolUse', { tool_name, tool_input, tool_use_id: `new-${tool_name}` })
    const write = { file_path: '/workspace/x', content: '' }
    expect(await use('careful', 'Write', write)).toBe('access-exceeded')
    expect(await use('busy', 'Write', write)).toBe('allow')
    expect(await use('busy', 'Agent', { prompt: 'task 5', subagent_type: 'general-purpose' })).toBe(
      'too-many-subagents',
    )
    const redeem = (id) => call(tokens.host, 'read', {}, { 'claudecode/toolUseId': id })
    expect([await redeem('used'), await redeem('ticket'), await redeem('ticket')]).toEqual([
      'unattributed-call',
      'allow',
      'unattributed-call',
    ])
    expect(mock.got()).toHaveLength(1)
    expect(gateway.decisions('tool').findLast((it) => it.result.outcome === 'allow').input).toMatchObject({
      run: 'busy',
      instruction: 'Look at the bugs',
      agent: { id: 'a', number: 2 },
    })
  })
})

test('a history of 0.1.0 shows its runs, counts and timelines', async () => {
  const { admin } = await upgrade('sqlite')
  const view = async (path) => (await admin('GET', `/admin/v1/console${path}`)).body
  const run = (await view('/runs')).runs.find((it) => it.run === 'capped')
  expect(run).toMatchObject({ instruction: 'Sort the open bugs', subagents: 3, denied: 1 })
  const { entries } = await view(`/runs/${run.id}/timeline`)
  const denied = entries.find((it) => it.outcome === 'deny')
  expect(JSON.stringify(await view(`/entries/${denied.n}`))).toContain('budget-spent')
})

test('a log of 0.1.0 verifies after this build has added to it, and an edit to it is found', async () => {
  const { call, tokens, gateway, dir } = await upgrade('sqlite')
  await call(tokens.revoked, 'read')
  await gateway.close()
  const log = (...args) => remit(['log', ...args], { cwd: dir, env: { MOCK_URL: 'http://127.0.0.1:1' } })
  writeFileSync(join(dir, 'seal.jwks'), (await log('key')).stdout)
  const verify = (file) => log('verify', file, '--key', 'seal.jwks')
  writeFileSync(join(dir, 'edited.jsonl'), gateway.logText().replace('Sort the open bugs', 'Shut the open bugs'))
  const [whole, edited, shown] = await Promise.all([
    verify('decisions.jsonl'),
    verify('edited.jsonl'),
    log('show', '--run', 'capped', '--outcome', 'deny'),
  ])
  expect(whole).toMatchObject({ code: 0 })
  expect(edited.code).toBe(1)
  expect(shown.stdout).toContain('budget-spent')
})

test('a bundle that 0.1.0 built and signed decides with its rules and data', async () => {
  const mock = await startMock()
  const policy = { bundle: fixture('bundle.tar.gz'), public_key_file: fixture('bundle.pub'), timeout: '10s' }
  const gateway = await startGateway({ upstreams: { mock: { url: mock.url } }, policy })
  const run = await gateway.startRun()
  expect(await tryTool(gateway, run, 'write', { branch: 'release/1' })).toBe('branch-is-protected')
  expect(gateway.decisions('tool')[0].result.reasons[0].message).toBe('Leave release/1 alone.')
  expect(await tryTool(gateway, run, 'write', { amount: 101 })).toBe('large-amount')
  expect(mock.got()).toEqual([])
  expect(await tryTool(gateway, run, 'write', { branch: 'topic', amount: 100 })).toBe('allow')
})
