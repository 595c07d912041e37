// Times `remit hook` against a bare Node, in turns, so that load falls on both alike: npx tsx bench/hook.ts
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ROOT } from '../build/tools.ts'
import { parseConfig } from '../gateway/config/load.ts'
import { mintHostToken, OWN_ISSUER, ownIssuer } from '../gateway/hosts/setup/state.ts'
import { createGateway } from '../gateway/server.ts'

const ROUNDS = Number(process.argv[2] ?? 200)

const dir = mkdtempSync(join(tmpdir(), 'remit-speed-'))
const { key, entry } = ownIssuer(dir)
const [listen, decision_log] = ['127.0.0.1:0', { file: 'decisions.jsonl' }]
const settings = { listen, admin: { listen }, issuers: [entry], upstreams: {}, decision_log }
const gateway = await createGateway(parseConfig(JSON.stringify(settings), join(dir, 'remit.yaml')))
const token = await mintHostToken({ issuer: OWN_ISSUER, audience: 'remit', key }, { access: 'read' }, '1h')
writeFileSync(join(dir, 'connection.json'), JSON.stringify({ url: gateway.url, token }))
const event = { hook_event_name: 'PreToolUse', session_id: 's', tool_name: 'Bash', tool_input: { command: 'git log' } }

async function time(...args: string[]): Promise<number> {
  const started = performance.now()
  // With no environment, where NODE_EXTRA_CA_CERTS would slow both and flatter the ratio.
  const child = spawn(process.execPath, args, { env: {}, stdio: ['pipe', 'ignore', 'inherit'] })
  child.stdin.on('error', () => {}).end(JSON.stringify(event))
  const [code] = await once(child, 'exit')
  if (code !== 0) throw new Error(`${args} exited with ${code}`)
  return performance.now() - started
}

const times = { bare: [] as number[], hook: [] as number[] }
for (let i = 0; i < ROUNDS; i++) {
  times.bare.push(await time('-e', '0'))
  times.hook.push(
    await time(join(ROOT, 'dist/cli/bin.cjs'), 'hook', 'claude-code', '--connection', join(dir, 'connection.json')),
  )
}
await gateway.close()
rmSync(dir, { recursive: true })
for (const [name, share] of Object.entries({ fastest: 0, median: 0.5 })) {
  const [bare = 0, hook = 0] = Object.values(times).map((it) => it.sort((a, b) => a - b)[Math.floor(ROUNDS * share)])
  console.log(
    `${name}: node -e 0 ${bare.toFixed(1)} ms, remit hook ${hook.toFixed(1)} ms, ratio ${(hook / bare).toFixed(2)}`,
  )
}
