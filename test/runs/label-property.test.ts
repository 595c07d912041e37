import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Caller } from '../../gateway/caller/caller.ts'
import { withOfflineSnapshot } from '../../gateway/cli/offline.ts'
import { loadConfig } from '../../gateway/index.ts'
import { NO_ARGUMENTS } from '../../gateway/model/action.ts'
import { describeTool } from '../../gateway/upstream/tool-access.ts'
import { writeSetup } from '../support/gateway.ts'

const LABELS = ['a', 'b', 'c']
const step = fc.record({
  does: fc.constantFrom('launch', 'launch', 'launch', 'quarantine', 'read', 'message', 'hand over'),
  who: fc.nat(),
  whom: fc.nat(),
  label: fc.constantFrom(...LABELS),
})

/**
 * Whether an agent could have heard a label by the end, found by searching backward in time for a read. An agent hears
 * what was said to it earlier, and may read at any time the answer of a child that is not in quarantine.
 */
function couldHaveHeard(agents, events, agent, label, until = events.length) {
  const before = events.slice(0, until)
  return (
    before.some((it) => it.read === label && it.by === agent) ||
    before.some((it, at) => it.to === agent && couldHaveHeard(agents, events, it.from, label, at)) ||
    agents.some((it) => it.parent === agent && !it.quarantine && couldHaveHeard(agents, events, it, label, until))
  )
}

test('a label reaches every agent that could have heard it, and no other', async () => {
  const flows = LABELS.map((label) => ({ after: [label], tools: [`s/${label}`] }))
  const config = loadConfig(writeSetup({ flows, subagents: { max_depth: 20 } }).configFile)
  const seen = { held: 0, spared: 0 }
  let runs = 0
  await withOfflineSnapshot(config, async (now) => {
    const exp = Math.floor(Date.now() / 1000) + 3600
    const property = fc.asyncProperty(fc.array(step, { minLength: 6, maxLength: 14 }), async (steps) => {
      const run = `run-${++runs}`
      const agents = [{ chain: [{ agent: 'main', exp, grant: { access: 'read' } }] }]
      const events = []
      const admit = async ({ chain }, action) => {
        const principal = { issuer: 'i', user: 'u', run, chain, host: false, expiresAt: exp, signedByGateway: false }
        return (await now.admit(new Caller(principal, now.masker), action)).allowed
      }
      const call = (agent, name, more) =>
        admit(agent, {
          kind: 'tool',
          tool: describeTool('s', name, { readOnlyHint: true }),
          arguments: NO_ARGUMENTS,
          ...more,
        })
      const launch = (child, context) =>
        admit(child.parent, { kind: 'launch', link: child.chain.at(-1), context, request: '{}' })
      const say = async (from, to, done) => {
        expect(await done).toBe(true)
        events.push({ from, to })
      }

      for (const { does, who, whom, label } of steps) {
        const [agent, other] = [agents[who % agents.length], agents[whom % agents.length]]
        if (does === 'read') {
          expect(await call(agent, 'read', { brings: [label] })).toBe(true)
          events.push({ read: label, by: agent })
        } else if (does === 'message') {
          await say(agent, other, call(agent, 'tell', { recipient: { paths: [other.chain.map((it) => it.agent)] } }))
        } else if (does === 'hand over') {
          if (other.parent) await say(other.parent, other, launch(other, 'more'))
        } else {
          const [parent, quarantine] = does === 'quarantine' ? [agents[0], true] : [agent, undefined]
          const child = {
            parent,
            quarantine,
            chain: [...parent.chain, { agent: `agent-${agents.length}`, exp, quarantine }],
          }
          agents.push(child)
          await say(parent, child, launch(child))
        }
      }
      for (const label of new Set(events.flatMap((it) => it.read ?? []))) {
        for (const agent of agents) {
          const heard = couldHaveHeard(agents, events, agent, label)
          expect(await call(agent, label)).toBe(!heard)
          seen[heard ? 'held' : 'spared']++
        }
      }
    })
    await fc.assert(property, { seed: 7, numRuns: 60 })
  })
  expect(Math.min(seen.held, seen.spared)).toBeGreaterThan(50)
})
