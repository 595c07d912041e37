// Whether a held call would go through if it were approved now, so that nobody approves what is then refused.
import type { Masker } from '../audit/masker.ts'
import { Caller } from '../caller/caller.ts'
import { stringifyExact } from '../json/exact.ts'
import { isObject } from '../json/value.ts'
import type { Action } from '../model/action.ts'
import type { Approval } from '../model/approval.ts'
import type { Chain } from '../model/chain.ts'
import type { Reason } from '../model/decision.ts'
import type { Approvals } from '../runs/approvals.ts'
import type { Replay } from '../runs/held-actions.ts'
import type { Runs } from '../runs/runs.ts'
import { judge } from './enforcement.ts'
import type { Policies } from './policies.ts'
import { Question } from './question.ts'

interface Deciding {
  approvals: Approvals
  runs: Runs
  policies: Policies
  masker: Masker
}

const SUCCESSOR = 'Only another agent of the same parent could still make this call.'

/** What is said of the rules that time and the run's state can bring into force. Other rules have passed the call. */
const OBSTACLES: Record<string, string> = {
  revoked: `The agent has finished. ${SUCCESSOR}`,
  'delegation-expired': `The agent's delegation has expired. ${SUCCESSOR}`,
  'subagent-too-old': `The agent is past its age limit. ${SUCCESSOR}`,
  'budget-spent': 'The call would still be refused: its budget of calls is spent.',
  'flow-not-allowed': 'The call would still be refused, because of what the agent has read since.',
}

/** Enough to put the question again later. It holds no token, and nothing that the log would mask. */
export function replayOf({ caller, action }: Question, masker: Masker): Replay {
  const { expiresAt, issuedAt, claims, ceiling } = caller.principal
  const chain = caller.shown.chain as Chain
  const principal = {
    ...caller.shown,
    chain,
    claims,
    ceiling,
    expiresAt,
    issuedAt,
    host: false,
    signedByGateway: false,
  }
  const kept = action.kind === 'launch' ? { kind: 'list' } : { ...action, arguments: undefined }
  // What a command changes is worked out from its text, and may be as long.
  const fits = JSON.stringify(kept).length <= 32 * 1024
  return { principal, action: (fits ? masker.withoutCredentials(kept) : { kind: 'list' }) as Action }
}

/** A sentence for each thing that stands in its way. A fault gives none, since the call is decided afresh anyway. */
export async function obstaclesTo(now: Deciding, approval: Approval): Promise<string[]> {
  const reasons = await refusalsOf(now, approval).catch(() => [])
  const sentences = reasons.flatMap(({ rule, source = '' }) => {
    if (source.startsWith('narrowing ')) return `The call would still be refused, by ${source}. Lift that first.`
    return Object.hasOwn(OBSTACLES, rule) ? (OBSTACLES[rule] ?? []) : []
  })
  return [...new Set(sentences)]
}

async function refusalsOf({ approvals, runs, policies, masker }: Deciding, approval: Approval): Promise<Reason[]> {
  const replay = await approvals.replay(approval.id)
  if (!replay) return []
  const json = stringifyExact(isObject(approval.arguments) ? approval.arguments : {})
  const action = { ...replay.action, arguments: { value: JSON.parse(json), json } } as Action
  const caller = new Caller(replay.principal, masker)
  return runs.transact(
    caller,
    async (state) => {
      // The agent may have been renewed since it asked.
      const question = new Question(
        caller.as({ ...caller.principal, chain: state.renewedChain }),
        action,
        masker,
        false,
      )
      const { outcome, reasons } = judge(await policies.verdict(question, state), policies.enforces)
      return outcome === 'deny' ? reasons : []
    },
    policies.moreFields,
  )
}
