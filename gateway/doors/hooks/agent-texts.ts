// An agent can schedule a prompt, or send one to another agent. The host may then report it exactly as it reports a
// typed one, so a digest of each such text is kept until it arrives.
import { hash } from 'node:crypto'
import type { AgentText } from '../../hosts/event.ts'
import { Draft } from '../../runs/draft.ts'
import type { Field } from '../../runs/records.ts'
import { CONFLICT, Retrier } from '../../runs/retry.ts'
import type { HostSession } from './host-session.ts'

interface Expected extends Omit<AgentText, 'text'> {
  /** How many times it is still to arrive. */
  count: number
  /** The runs that sent it. */
  runs: string[]
}

const EXPECTED: Field<Expected> = 'expected'
/** Claude Code ends a recurring task after a week. Each turn renews those that are still pending. */
const KEEP_MS = 8 * 86_400_000
/** Past this many senders, it is expected in every session. */
const MAX_RUNS = 20
/** Hosts trim and clip these texts, so only their first 400 characters count, and no white space. */
const COMPARED = /^(?:\s*\S){0,400}/

const retrier = new Retrier()

/** With `renew`, the texts are ones that the host lists as still pending, which may have been counted before. */
export async function expectTexts(session: HostSession, texts: AgentText[], renew = false): Promise<void> {
  for (const { text, repeats, anywhere } of texts) {
    await change(session, text, (known) => {
      const runs = [...new Set([session.runId, ...(known?.runs ?? [])])]
      return {
        count: renew ? Math.max(known?.count ?? 0, 1) : (known?.count ?? 0) + 1,
        runs: runs.slice(0, MAX_RUNS),
        repeats: repeats || known?.repeats,
        anywhere: anywhere || known?.anywhere || runs.length > MAX_RUNS,
      }
    })
  }
}

/** Whether an agent caused this prompt. Unless `peek` is set, that uses up a text which arrives only once. */
export async function isAgentText(session: HostSession, text: string, peek = false): Promise<boolean> {
  const { fresh } = await session.read()
  let found = false
  await change(session, text, (known) => {
    // Scheduled prompts outlive /clear, and follow a fork.
    found = known !== undefined && (!fresh || known.anywhere === true || known.runs.includes(session.runId))
    if (!known || !found || peek || known.repeats) return known
    return known.count > 1 ? { ...known, count: known.count - 1 } : undefined
  })
  return found
}

function change(session: HostSession, text: string, work: (known?: Expected) => Expected | undefined): Promise<void> {
  const { issuer, user } = session.principalOf()
  const compared = COMPARED.exec(text)?.[0].replace(/\s+/g, '')
  const space = `agent-text:${hash('sha256', JSON.stringify([issuer, user, session.host, compared]))}`
  return retrier.run(space, async () => {
    const draft = new Draft(session.now.store, space)
    await draft.load([EXPECTED])
    const before = draft.get(EXPECTED)
    const after = work(before)
    if (after === before) return undefined
    draft.put(EXPECTED, after)
    return (await draft.commit(session.now.clock() + KEEP_MS)) ? undefined : CONFLICT
  })
}
