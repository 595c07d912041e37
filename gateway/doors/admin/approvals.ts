import { type Context, Hono } from 'hono'
import { z } from 'zod'
import { obstaclesTo } from '../../decide/forecast.ts'
import { readRequest } from '../../http/json-request.ts'
import type { Approval } from '../../model/approval.ts'
import { RemitError } from '../../model/errors.ts'
import { over } from '../../runs/approvals.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { exactJson } from './json.ts'
import { type AdminEnv, forbidden, logged, mayAnswer, maySeeApproval, type Operator, reasonSchema } from './operator.ts'

const answerSchema = z.strictObject({
  approve: z.boolean(),
  scope: z.enum(['call', 'agent']).default('call'),
  reason: reasonSchema,
})

/** `/admin/v1/approvals` */
export function approvalRoutes(runtime: Runtime): Hono<AdminEnv> {
  return new Hono<AdminEnv>()
    .get('/', async (c) => {
      const open = await runtime.current().approvals.list(true)
      const wanted = ({ status }: Approval): boolean => c.req.query('status') === 'all' || status === 'pending'
      return exactJson(c, { approvals: open.filter((it) => wanted(it) && maySeeApproval(c.var.operator, it)) })
    })
    .get('/:id', async (c) => {
      const now = runtime.current()
      const { approval, open } = await visibleApproval(now, c.var.operator, c.req.param('id'))
      return exactJson(c, { approval, obstacles: open ? await obstaclesTo(now, approval) : [] })
    })
    .post('/:id', async (c) => {
      const now = runtime.current()
      const { approve, scope, reason } = (await readRequest(c.env.incoming, answerSchema, now.config.limits)).value
      const answer = { approve, scope, by: c.var.operator.name, reason: reason && now.masker.text(reason) }
      const record = { action: approve ? 'approve' : 'deny', scope, reason }
      return change(now, c, record, (held) => now.approvals.answer(held, answer))
    })
    .delete('/:id', (c) => {
      const now = runtime.current()
      return change(now, c, { action: 'withdraw' }, (held) => now.approvals.withdraw(held, c.var.operator.name))
    })
}

/** An approval in another user's run gets the same answer as one that does not exist. */
export async function visibleApproval(
  { approvals }: Snapshot,
  operator: Operator,
  id: string,
  whole = true,
): Promise<{ approval: Approval; open: boolean }> {
  const found = await approvals.find(id, whole)
  if (found && maySeeApproval(operator, found.approval)) return found
  const message = `There is no approval ${id.slice(0, 40)} that you may see. One that has ended is kept for an hour.`
  throw new RemitError('not-found', message)
}

async function change(
  now: Snapshot,
  c: Context<AdminEnv>,
  record: { action: string; scope?: string; reason?: string },
  work: (held: Approval) => Promise<[Approval, ...Approval[]]>,
): Promise<Response> {
  const { operator } = c.var
  const { approval: held, open } = await visibleApproval(now, operator, c.req.param('id') ?? '', false)
  if (!mayAnswer(operator, held)) throw forbidden(now, operator, 'answer this approval', 'approver')
  if (!open) throw over(held.id, held.status)
  const about = ({ id, run_id, run, user, agent, action }: Approval) => {
    return { ...record, run_id, run, user, approval: id, agent, held: action }
  }
  const [approval, ...covered] = await logged(now, operator, about(held), () => work(held))
  for (const it of covered)
    now.recorder.tryAdmin({ ...about(it), scope: 'call', reason: it.reason, by: operator.name, covered_by: held.id })
  for (const it of [approval, ...covered]) now.recorder.approvalChanged('answered', it)
  const obstacles = approval.status === 'approved' ? await obstaclesTo(now, approval) : []
  return exactJson(c, { approval, obstacles })
}
