import { obstaclesTo } from '../../../decide/forecast.ts'
import type { Approval } from '../../../model/approval.ts'
import type { HeldRow } from '../../../observe/shapes.ts'
import type { Snapshot } from '../../../runtime/snapshot.ts'
import { mayAnswer, maySee, type Operator } from '../operator.ts'

/** How many cards say what else would refuse their call. Each costs a policy evaluation at every refresh. */
const FORECASTS = 50

/** Approvals as cards. Long arguments are shortened here, and a card reads them whole once. */
export function heldRows(now: Snapshot, operator: Operator, approvals: Approval[]): Promise<HeldRow[]> {
  return Promise.all(
    approvals.map(async (approval, i) => ({
      ...approval,
      requested_at: approval.requested_at * 1000,
      expires_at: approval.expires_at * 1000,
      obstacles: approval.status === 'pending' && i < FORECASTS ? await obstaclesTo(now, approval) : [],
      answerable: mayAnswer(operator, approval),
      run_visible: maySee(operator, approval),
    })),
  )
}

/** The console shows the approvals that wait, and the answers that cover a whole agent. */
export function isShown({ status, scope }: Approval): boolean {
  return status === 'pending' || scope === 'agent'
}
