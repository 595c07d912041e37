import { type Context, Hono } from 'hono'
import { LRUCache } from 'lru-cache'
import { z } from 'zod'
import { RemitError } from '../../../model/errors.ts'
import type { History } from '../../../observe/history/history.ts'
import { entryDetail, placeOfDecision, timeline } from '../../../observe/history/reading.ts'
import type { EntryDetail, HeldList, Overview, Timeline } from '../../../observe/shapes.ts'
import type { Runtime } from '../../../runtime/runtime.ts'
import { VERSION } from '../../../version.ts'
import { visibleApproval } from '../approvals.ts'
import { exactJson, parseInput } from '../json.ts'
import { type AdminEnv, hasRole, maySeeApproval, type Operator } from '../operator.ts'
import { heldRows, isShown } from './held-rows.ts'
import { noSuchRun, RunViews } from './run-views.ts'

const runId = z.string().regex(/^[0-9a-f]{32}$/, "expected a run's id")
const place = z
  .string()
  .regex(/^\d{1,15}$/, "expected an entry's number")
  .transform(Number)
const searchSchema = z.object({ search: z.string().max(200).default('') })
const timelineSchema = z.object({
  agent: z
    .string()
    .regex(/^[\w-]{16}$/, "expected an agent's key")
    .optional(),
  flagged: z.stringbool().optional(),
  before: place.optional(),
})

/** A UUID, or enough of its start to tell it from an entry's number. */
const DECISION_ID = /^(?!\d+$)[0-9a-f]{8}(-[0-9a-f-]{0,27})?$/
const NO_ENTRIES: Timeline = { entries: [], more: false }

/** What the console reads. These routes are mounted inside `adminRoutes`, which says who the operator is. */
export function viewRoutes(runtime: Runtime, history: History | undefined): Hono<AdminEnv> {
  const views = new RunViews(runtime, history)
  // An open page asks each second, and finding a decision by its id reads the whole history.
  const places = new LRUCache<string, { n?: number }>({ max: 100, ttl: 10_000 })
  const entry = async (operator: Operator, reference: string): Promise<EntryDetail | undefined> => {
    if (DECISION_ID.test(reference) && !places.has(reference))
      places.set(reference, { n: history?.read((db) => placeOfDecision(db, reference)) })
    const n = DECISION_ID.test(reference) ? places.get(reference)?.n : place.safeParse(reference).data
    const detail = n === undefined ? undefined : history?.read((db) => entryDetail(db, n))
    return detail && (await views.maySee(operator, detail.run_id)) ? detail : undefined
  }
  const found = async (operator: Operator, search: string): Promise<Overview['found']> => {
    const held = search.startsWith('ap-') ? await runtime.current().approvals.find(search) : undefined
    if (held && maySeeApproval(operator, held.approval))
      return { label: `Approval of ${held.approval.action}`, address: `approval=${search}` }
    const detail = DECISION_ID.test(search) ? await entry(operator, search) : undefined
    const address = `run=${detail?.run_id}&decision=${detail?.entry.id}`
    return detail && { label: `Decision on ${detail.entry.action}`, address }
  }
  const visibleRun = async (c: Context<AdminEnv>): Promise<string> => {
    const id = parseInput(runId, c.req.param('id'))
    if (await views.maySee(c.var.operator, id)) return id
    throw noSuchRun()
  }

  return new Hono<AdminEnv>()
    .get('/runs', async (c) => {
      const { operator } = c.var
      const search = parseInput(searchSchema, c.req.query()).search.trim()
      // This comes before the notices, since reading the history is what finds a fault in it.
      const list = await views.list(operator, search)
      const { config: settings, clock } = runtime.current()
      const changed = [...runtime.current().upstreams.values()].flatMap(
        (it) => it.changedTools()?.map((tool) => `${it.name}/${tool}`) ?? [],
      )
      const notices = [
        changed.length > 0 && `These tools differ from their pins: ${changed.join(', ')}. \`remit tools\` shows how.`,
        settings.mode === 'observe' && 'Observe mode: refusals by policy are logged, and the calls go through.',
        settings.observe.length > 0 && `Logged and not enforced: ${settings.observe.join(', ')}.`,
        history ? history.problem : 'History is off, so there are no timelines. Set history.enabled to turn it on.',
        history &&
          (settings.store.url || settings.history.fleet_url) &&
          `Runs and approvals are the whole fleet's, but timelines show only this gateway's calls.${settings.history.fleet_url ? ` The fleet's history is at ${settings.history.fleet_url}` : ''}`,
      ].filter((it) => typeof it === 'string')
      return c.json({
        now: clock(),
        version: VERSION,
        notices: hasRole(operator, 'viewer') ? notices : [],
        accounts: runtime.current().credentials !== undefined && hasRole(operator, 'viewer'),
        operator: { name: operator.name, roles: operator.roles },
        found: await found(operator, search.toLowerCase()),
        ...list,
      } satisfies Overview)
    })
    .get('/runs/:id', async (c) => exactJson(c, await views.page(c.var.operator, await visibleRun(c))))
    .get('/runs/:id/timeline', async (c) => {
      const [id, query] = [await visibleRun(c), parseInput(timelineSchema, c.req.query())]
      return c.json(history?.read((db) => timeline(db, id, query)) ?? NO_ENTRIES)
    })
    .get('/entries/:reference', async (c) => {
      const detail = await entry(c.var.operator, c.req.param('reference'))
      if (detail) return exactJson(c, detail)
      throw new RemitError('not-found', "This gateway's history has no such decision. The decision log has them all.")
    })
    .get('/approvals', async (c) => {
      const now = runtime.current()
      const shown = (await now.approvals.list()).filter((it) => isShown(it) && maySeeApproval(c.var.operator, it))
      return c.json({ now: now.clock(), held: await heldRows(now, c.var.operator, shown) } satisfies HeldList)
    })
    .get('/approvals/:id', async (c) => {
      const now = runtime.current()
      const { approval, open } = await visibleApproval(now, c.var.operator, c.req.param('id'), false)
      const rows = await heldRows(now, c.var.operator, [approval])
      const held = rows.map((it) => ({ ...it, answerable: it.answerable && open }))
      return c.json({ now: now.clock(), held } satisfies HeldList)
    })
}
