import { Hono } from 'hono'
import { z } from 'zod'
import type { App } from '../../../http/listener.ts'
import { Refusal } from '../../../http/refusal.ts'
import { RemitError } from '../../../model/errors.ts'
import { check, summarise } from '../../../model/problems.ts'
import type { History } from '../../../observe/history/history.ts'
import { entryDetail, timeline } from '../../../observe/history/reading.ts'
import type { Overview, Timeline } from '../../../observe/shapes.ts'
import type { Runtime } from '../../../runtime/runtime.ts'
import { VERSION } from '../../../version.ts'
import { exactJson } from '../exact-json.ts'
import { RunViews } from './run-views.ts'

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

const NO_ENTRIES: Timeline = { entries: [], more: false }

/** What the console reads. These routes check no token: they are mounted inside `adminRoutes`. */
export function viewRoutes(runtime: Runtime, history: History | undefined): App {
  const views = new RunViews(runtime, history)
  const app: App = new Hono()
  return app
    .get('/runs', async (c) => {
      const list = await views.list(parse(searchSchema, c.req.query()).search.trim())
      const { config: settings, clock } = runtime.current()
      const notices = [
        settings.mode === 'observe' && 'Observe mode: refusals by policy are logged, and the calls go through.',
        settings.observe.length > 0 && `Logged and not enforced: ${settings.observe.join(', ')}.`,
        history ? history.problem : 'History is off, so there are no timelines. Set history.enabled to turn it on.',
      ].filter((it) => typeof it === 'string')
      return c.json({ now: clock(), version: VERSION, notices, ...list } satisfies Overview)
    })
    .get('/runs/:id', async (c) => exactJson(c, await views.page(parse(runId, c.req.param('id')))))
    .get('/runs/:id/timeline', (c) => {
      const [id, query] = [parse(runId, c.req.param('id')), parse(timelineSchema, c.req.query())]
      return c.json(history?.read((db) => timeline(db, id, query)) ?? NO_ENTRIES)
    })
    .get('/entries/:n', (c) => {
      const n = parse(place, c.req.param('n'))
      const detail = history?.read((db) => entryDetail(db, n))
      if (!detail) throw new RemitError('not-found', 'This is no longer in the history. The decision log has it.')
      return exactJson(c, detail)
    })
}

function parse<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = check(schema, value)
  if (!result.ok) throw new Refusal(400, 'invalid-request', `The request is invalid: ${summarise(result.problems)}`)
  return result.value
}
