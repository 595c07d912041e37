import { hash } from 'node:crypto'
import { Draft } from '../../runs/draft.ts'
import type { Field } from '../../runs/records.ts'
import { CONFLICT, Retrier } from '../../runs/retry.ts'
import type { HostSession } from './host-session.ts'

/** Lists of one user's latest runs in one project, from which a fork may have come. */
export const PROMPTED: Field<string[]> = 'prompted'
export const RESUMED: Field<string[]> = 'resumed'

const MAX_SESSIONS = 500
const REMEMBER_MS = 30 * 86_400_000

const retrier = new Retrier()

export function remember(session: HostSession, list: Field<string[]>): Promise<void> {
  return retrier.run(spaceOf(session), async () => {
    const draft = await load(session, list)
    const others = (draft.get(list) ?? []).filter((id) => id !== session.runId)
    draft.put(list, [session.runId, ...others].slice(0, MAX_SESSIONS))
    return (await draft.commit(session.now.clock() + REMEMBER_MS)) ? undefined : CONFLICT
  })
}

export async function recall(session: HostSession, list: Field<string[]>): Promise<string[]> {
  return (await load(session, list)).get(list) ?? []
}

async function load(session: HostSession, list: Field<string[]>): Promise<Draft> {
  const draft = new Draft(session.now.store, spaceOf(session))
  await draft.load([list])
  return draft
}

function spaceOf(session: HostSession): string {
  const { issuer, user } = session.principalOf()
  return `project:${hash('sha256', JSON.stringify([issuer, user, session.host, session.projectDir]))}`
}
