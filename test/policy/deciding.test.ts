// The operator's Rego inside admit(), with the real stock policy, run state and decision log.
import { EventEmitter } from 'node:events'
import { readFileSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { DecisionLog } from '../../gateway/audit/decision-log.ts'
import { Masker } from '../../gateway/audit/masker.ts'
import { Caller } from '../../gateway/caller/caller.ts'
import { actionOf } from '../../gateway/cli/policy/action.ts'
import { admit } from '../../gateway/decide/admit.ts'
import { Policies } from '../../gateway/decide/policies.ts'
import { Recorder } from '../../gateway/decide/recorder.ts'
import { pack, unpack } from '../../gateway/policy/operator/bundle/archive.ts'
import { INPUT_SCHEMA } from '../../gateway/policy/operator/compile/compile.ts'
import { StockPolicy } from '../../gateway/policy/stock.ts'
import { Approvals } from '../../gateway/runs/approvals.ts'
import { Runs } from '../../gateway/runs/runs.ts'
import { openSqlite } from '../../gateway/store/sqlite.ts'
import { folder, opa, open, openFolder, policyCommand, rego, runOpa, write } from './support.ts'

const clock = () => 1_780_000_000_000
const exp = clock() / 1000 + 60
const grant = { access: 'write', deny_tools: ['x/y'], max_calls: 1e6, delegate: { max_depth: 2 } }
const chain = [
  { agent: 'main', exp, grant },
  { agent: 'w', type: 'Writer', task: 'Push.', exp, grant: { access: 'write' } },
]
const principal = { issuer: 'i', user: 'u', run: 'r', instruction: 'Go.', chain, host: false, expiresAt: exp }
const annotations = { readOnlyHint: false, destructiveHint: false, idempotentHint: false, openWorldHint: true }
const lookUp = async (server, name) => ({ tool: { server, name, access: 'write', annotations } })

async function gateway(source, enforcement = {}) {
  const limits = { subagents: { max_per_run: 1000, max_depth: 3, unstated_writes: 'ask' } }
  const store = await openSqlite({ path: join(folder(), 'state.db'), maxBytes: 1 << 26, clock })
  onTestFinished(() => store.close())
  const lines = []
  const log = { info() {}, warn() {}, error() {} }
  const runs = new Runs(store, { limits, retention: 60 }, clock)
  const masker = new Masker('masked', [])
  const decisionLog = new DecisionLog({ sink: { write: (line) => lines.push(line) }, version: '0', clock, log })
  const now = {
    policies: new Policies(new StockPolicy(limits), source, { mode: 'enforce', observe: [], ...enforcement }),
    runs,
    approvals: new Approvals(store, runs, 60, clock),
    masker,
    recorder: new Recorder(
      { decisionLog, masker, events: new EventEmitter(), log },
      { arguments: 'masked', max_arguments: 65_536 },
    ),
    clock,
    log,
  }
  const decide = async (tool, options = {}) =>
    (await admit(now, new Caller(principal, masker), await actionOf(tool, options, principal, lookUp))).decision
  const records = () => lines.map((line) => JSON.parse(line)).filter((it) => it.decision_id)
  return { decide, records, lines }
}

describe.skipIf(!opa)("the operator's Rego in a decision", () => {
  test('is observed whole or by rule, but a failure still denies', async () => {
    const { source } = await openFolder({
      'policy.rego': rego(`
        deny contains {"rule": input.tool.name, "message": "No."} if input.kind == "tool"
        deny contains sprintf("%#v", [1]) if input.tool.name == "fails"`),
    })
    for (const [enforcement, outcomes] of [
      [{}, ['deny', 'deny', 'deny']],
      [{ observe: ['new'] }, ['allow', 'deny', 'deny']],
      [{ mode: 'observe' }, ['allow', 'allow', 'deny']],
    ]) {
      const { decide, records } = await gateway(source, enforcement)
      const decisions = [await decide('s/new'), await decide('s/old'), await decide('s/fails')]
      expect(decisions.map(({ outcome }) => outcome)).toEqual(outcomes)
      expect(records().map(({ result, enforced }) => [result.reasons[0].rule, enforced])).toEqual(
        ['new', 'old', 'policy-error'].map((rule, i) => [rule, outcomes[i] === 'deny']),
      )
    }
  })

  test('loses no call over 100 reloads, and each record names the revision that decided it', async () => {
    const dir = folder({ 'p.rego': rego('warn contains data.revision if true') })
    runOpa(dir, 'build', '-t', 'wasm', '-e', 'remit/policy', 'p.rego')
    const path = join(dir, 'bundle.tar.gz')
    const files = await unpack(readFileSync(path))
    const publish = async (revision) => {
      const document = Buffer.from(JSON.stringify({ revision }))
      write(dir, { next: await pack(files.set('data.json', document).set('.manifest', document)) })
      renameSync(join(dir, 'next'), path)
    }
    await publish('0')
    const { source, errors, onReload } = await open({ kind: 'file', path })
    const { decide, records } = await gateway(source)
    let calls = 0
    const load = async () => {
      await Promise.all([decide('s/a'), decide('s/b'), decide('s/c')])
      calls += 3
      await new Promise(setImmediate)
    }
    for (let revision = 1; revision <= 100; revision++) {
      await publish(String(revision))
      while (source.status().revision !== String(revision)) await load()
    }
    const wrong = ({ result, bundles }) =>
      result.outcome !== 'allow' || result.warnings[0].message !== bundles.policy.revision
    expect(records()).toHaveLength(calls)
    expect(records().filter(wrong)).toEqual([])
    expect(errors).toEqual([])
    expect(onReload).toHaveBeenCalledTimes(100)
  })

  test('is given only inputs that fit the schema, and its log can be replayed', async () => {
    const inputs = []
    const evaluate = (_agent, input) => {
      inputs.push(JSON.parse(input))
      return { deny: [], ask: [], warn: [] }
    }
    const { decide, lines } = await gateway({ current: () => ({ revision: 'spy', serving: { evaluate } }) })
    await decide('s/t', { args: '{"branch": "main", "to": "ann@acme-corp.io"}' })
    for (const options of [{ resource: 's/file:///a' }, { prompt: 's/p' }, { launch: 'Explore' }])
      await decide(undefined, options)
    expect(inputs.map(({ kind }) => kind)).toEqual(['launch', 'tool', 'resource', 'prompt', 'launch'])
    const schema = z.fromJSONSchema(JSON.parse(readFileSync(INPUT_SCHEMA, 'utf8')))
    for (const input of inputs) schema.parse(input)
    expect(schema.safeParse({ ...inputs[0], extra: 1 }).success).toBe(false)

    const dir = folder({
      'log.jsonl': lines.join(''),
      'p/policy.rego': rego(
        'deny contains "a" if input.arguments.to == "x"\ndeny contains "b" if input.launch.type == "Writer"',
      ),
    })
    const { output } = await policyCommand(
      'eval',
      '--log',
      join(dir, 'log.jsonl'),
      '--policy',
      join(dir, 'p'),
      '--opa',
      opa,
    )
    expect(output).toMatch(/s\/t +allow -> allow +uncertain: \/input\/arguments\/to is masked/)
    expect(output).toMatch(/launch Writer +allow -> deny/)
    expect(output).toContain('would change 1 of 5 decisions')
  })
})
