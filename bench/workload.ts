// The call that every contender gets, and the tokens that make it.
import { generateKeyPairSync } from 'node:crypto'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { type Agent, Orchestrator } from 'remit-gateway/orchestrator'
import { requireTool } from '../build/tools.ts'

export const ISSUER = 'https://orchestrator.example'
export const ANSWER = 'the right answer'
export const SUBAGENTS = {
  max_launches: 20_000,
  max_per_run: 20_000,
  max_depth: 3,
  max_age: 7200,
  deny_tools: ['host/send_message'],
  unstated_writes: 'ask',
}
export const HEADERS = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' }

export const SCRATCH: string = mkdtempSync(join(tmpdir(), 'remit-bench-'))
process.on('exit', () => rmSync(SCRATCH, { recursive: true, force: true }))

const { privateKey, publicKey } = generateKeyPairSync('ed25519')
export const PUBLIC_KEY = publicKey

/** The load generator puts a fresh id in place of "ID". */
export function callBody(more: object = {}): string {
  const params = { name: 'issue_read', arguments: { owner: 'acme', repo: 'cli', issue_number: 42, ...more } }
  return JSON.stringify({ jsonrpc: '2.0', id: 'ID', method: 'tools/call', params })
}

export const LIST_BODY: string = JSON.stringify({ jsonrpc: '2.0', id: 'ID', method: 'tools/list' })

/** The `policy` settings for an operator's policy of one rule. */
export function policyOf(rule: string): object {
  const dir = mkdtempSync(join(SCRATCH, 'policy-'))
  writeFileSync(join(dir, 'policy.rego'), `package remit.policy\n\ndefault allow := true\n\n${rule}\n`)
  return { dir, opa: requireTool('opa') }
}

export interface Run {
  root: Agent
  /** At depth 2, under an argument grant. */
  workers: Agent[]
}

export async function startRun(
  workers: number,
  options: { gateway?: string; ttl?: string; max_calls?: number } = {},
): Promise<Run> {
  const { gateway, ttl = '2h', max_calls } = options
  const instruction = 'Summarize the open bugs in acme/cli. Do not modify anything.'
  const orchestrator = new Orchestrator({ issuer: ISSUER, privateKey, gateway })
  const root = await orchestrator.startRun({ user: 'user-17', instruction, grant: { access: 'read', max_calls }, ttl })
  const lead = await root.delegate({
    type: 'Plan',
    task: 'Split the bugs into parts.',
    grant: { tools: ['github/*'] },
    ttl,
  })
  const grant = { args: [{ tools: ['github/*'], where: { '/repo': { one_of: ['cli', 'docs'] } } }] }
  const run: Run = { root, workers: [] }
  for (let i = 0; i < workers; i++)
    run.workers.push(await lead.delegate({ type: 'Explore', task: `Read part ${i}.`, grant, ttl }))
  return run
}
