import { Hono } from 'hono'
import { z } from 'zod'
import { readRequest } from '../../http/json-request.ts'
import { MAX_CHAIN_LINKS, nameSchema } from '../../model/chain.ts'
import { codeOf, RemitError } from '../../model/errors.ts'
import { narrowingSchema } from '../../model/grant.ts'
import type { History } from '../../observe/history/history.ts'
import { seenAgents, seenRuns } from '../../observe/history/reading.ts'
import { CURSOR, MAX_PAGE, type RunSummary } from '../../runs/directory.ts'
import { Draft } from '../../runs/draft.ts'
import { removeLabel } from '../../runs/labels.ts'
import { fields, RUN_SPACE } from '../../runs/records.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { parseInput } from './json.ts'
import { type AdminEnv, hasRole, logged, maySee, type Operator, reasonSchema } from './operator.ts'

const revokeSchema = z.strictObject({
  agent: z.array(nameSchema).min(1).max(MAX_CHAIN_LINKS).optional(),
  reason: reasonSchema,
})
const narrowSchema = z.strictObject({ grant: narrowingSchema, reason: reasonSchema })
const pageSchema = z.object({
  limit: z.coerce.number().int().min(1).max(MAX_PAGE).optional(),
  after: z.string().regex(CURSOR, 'expected the `next` of an earlier page').optional(),
  user: z.string().optional(),
})

/** `/admin/v1/runs` */
export function runRoutes(runtime: Runtime, history: History | undefined): Hono<AdminEnv> {
  return new Hono<AdminEnv>()
    .get('/', async (c) => {
      const { operator } = c.var
      const query = parseInput(pageSchema, c.req.query())
      const user = hasRole(operator, 'viewer') ? query.user : operator.name
      const { runs, next } = await runtime.current().directory.list({ ...query, user })
      return c.json({ runs: runs.filter((it) => maySee(operator, it)), next })
    })
    .get('/:run', async (c) => {
      const now = runtime.current()
      return c.json({ run: await now.directory.show(await visibleRun(now, c.var.operator, c.req.param('run'))) })
    })
    .post('/:run/revoke', async (c) => {
      const now = runtime.current()
      const { operator } = c.var
      const { agent, reason } = (await readRequest(c.env.incoming, revokeSchema, now.config.limits)).value
      const run = await runToChange(now, history, c.req.param('run'))
      const roots = agent ? await rootsOf(now, history, run) : []
      // An unseen id can be ended, so a path that starts anywhere else would succeed and stop nobody.
      if (agent && !roots.includes(agent[0] ?? '')) {
        const message = 'agent: expected the ids from the root agent down, such as ["main", "reader-1"].'
        throw new RemitError('not-found', message)
      }
      // Nothing is left of a run whose only root is revoked.
      const part = agent && (agent.length > 1 || roots.length > 1) ? agent : undefined
      await logged(now, operator, { action: 'revoke', ...about(run), agent, reason }, () =>
        part ? now.runs.endAgent(run.id, part, operator.name) : now.runs.endRun(run.id, operator.name),
      )
      await now.streams.sweep(run.id)
      await now.approvalWatch.sweep(run.id, true)
      return c.body(null, 204)
    })
    .post('/:run/narrowings', async (c) => {
      const now = runtime.current()
      const { grant, reason } = (await readRequest(c.env.incoming, narrowSchema, now.config.limits)).value
      const run = await runToChange(now, history, c.req.param('run'))
      const id = await logged(now, c.var.operator, { action: 'narrow', ...about(run), grant, reason }, () =>
        now.runs.narrow(run.id, grant, 'admin'),
      )
      now.streams.toolsChanged(run.id)
      return c.json({ id }, 201)
    })
    .delete('/:run/labels/:label', async (c) => {
      const now = runtime.current()
      const run = await now.directory.find(c.req.param('run'))
      const [label, agent] = [c.req.param('label').slice(0, 100), c.req.queries('agent')]
      const { agents, labels: common } = await now.directory.show(run)
      const isCommon = common?.some((it) => it.label === label)
      if (agent && isCommon)
        throw new RemitError('conflict', `The whole run holds ${label}. Remove it with no agent named.`)
      const paths = agents
        .filter(({ path }) => !agent || JSON.stringify(path) === JSON.stringify(agent))
        .flatMap(({ path, labels }) => (labels?.some((it) => it.label === label) ? [path] : []))
      if (paths.length === 0 && !isCommon) {
        const who = agent ? 'No agent with these ids, from the root down,' : 'No agent of this run'
        throw new RemitError('not-found', `${who} holds the label ${label}.`)
      }
      await logged(now, c.var.operator, { action: 'unlabel', ...about(run), label, agent }, () =>
        now.runs.edit(run.id, paths.map(fields.agent), (draft) => removeLabel(draft, paths, label)),
      )
      return c.body(null, 204)
    })
    .delete('/:run/narrowings/:id', async (c) => {
      const now = runtime.current()
      const run = await now.directory.find(c.req.param('run'))
      const narrowing = c.req.param('id').slice(0, 100)
      await logged(now, c.var.operator, { action: 'lift', ...about(run), narrowing }, () =>
        now.runs.lift(run.id, narrowing),
      )
      now.streams.toolsChanged(run.id)
      return c.body(null, 204)
    })
}

function about({ id, run, user }: RunSummary): { run_id: string; run: string; user: string } {
  return { run_id: id, run, user }
}

/** A user looks among their own runs alone, so that no answer says whether another's exists. */
async function visibleRun({ directory }: Snapshot, operator: Operator, reference: string): Promise<RunSummary> {
  if (hasRole(operator, 'viewer')) return directory.find(reference)
  const exact = /^[0-9a-f]{32}$/.test(reference) && (await directory.byId(reference))
  const named = exact ? [exact] : await directory.named(reference, operator.name)
  const own = named.find(operator.owns)
  if (own) return own
  throw new RemitError('not-found', `You have no run ${reference.slice(0, 256)}.`)
}

/** The store keeps nothing of a run whose calls were all refused, so one that the history has seen is put there now. */
async function runToChange(now: Snapshot, history: History | undefined, reference: string): Promise<RunSummary> {
  try {
    return await now.directory.find(reference)
  } catch (error) {
    const found = codeOf(error) === 'not-found' ? history?.read((db) => seenRuns(db, [reference], 100)) : undefined
    const [seen, other] = found?.filter(({ id, about }) => id === reference || about[0] === reference) ?? []
    if (!seen || other) throw error
    const [run, user, instruction, issuer] = seen.about
    const draft = new Draft(now.store, RUN_SPACE + seen.id)
    await draft.load([fields.run])
    if (!draft.get(fields.run)) {
      draft.put(fields.runDescription, { issuer, user, run, instruction: instruction ?? undefined, startedAt: seen.at })
      draft.put(fields.run, { narrowings: [], exp: Math.floor(now.clock() / 1000) })
      await draft.commit(now.clock() + now.config.run_retention * 1000, true)
    }
    return now.directory.find(seen.id)
  }
}

/** A root is admitted only by an allowed call, so one that has been held or refused is known from those. */
async function rootsOf(now: Snapshot, history: History | undefined, run: RunSummary): Promise<string[]> {
  const paths = [
    ...(await now.directory.show(run)).agents.map(({ path }) => path),
    ...(await now.approvals.ofRun(run.id, () => true)).map(({ agent }) => agent),
    ...(history?.read((db) => seenAgents(db, run.id)) ?? []).map(({ about }) => about.path),
  ]
  return [...new Set(paths.flatMap((path) => path.slice(0, 1)))]
}
