// A stdio server that takes a lock, and answers only OPENS_IN milliseconds later. A second copy exits.
import { appendFileSync, mkdirSync, rmdirSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'

const { OPENS_IN = '0', ERA = 'sessions' } = process.env
appendFileSync('starts', '.')
mkdirSync('lock')
process.on('exit', () => rmdirSync('lock')).on('SIGTERM', () => process.exit())
await sleep(Number(OPENS_IN))

const tools = ['first', 'second'].map((name) => ({ name, inputSchema: { type: 'object' } }))
const capabilities = { tools: {} }
const stateless = ERA === 'stateless' ? { resultType: 'complete', ttlMs: 0, cacheScope: 'private' } : undefined
const RESULTS = {
  initialize: !stateless && {
    protocolVersion: '2025-11-25',
    capabilities,
    serverInfo: { name: 'locking', version: '1' },
  },
  'server/discover': stateless && { supportedVersions: ['2026-07-28'], capabilities },
  'tools/list': { tools },
  'tools/call': { content: [{ type: 'text', text: 'done' }] },
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line)
  const result = RESULTS[method]
  const answer = result ? { result: { ...result, ...stateless } } : { error: { code: -32601, message: 'Not found' } }
  // A mute one ignores what it does not know.
  if (id !== undefined && (result || ERA !== 'mute')) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }))
}
