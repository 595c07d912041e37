import { hash, timingSafeEqual } from 'node:crypto'
import type { IncomingHttpHeaders } from 'node:http'
import { Hono } from 'hono'
import { z } from 'zod'
import { bearerOf } from '../../http/headers.ts'
import { readRequest } from '../../http/json-request.ts'
import type { App } from '../../http/listener.ts'
import { Refusal } from '../../http/refusal.ts'
import { MAX_CHAIN_LINKS, nameSchema } from '../../model/chain.ts'
import { type ErrorCode, messageOf, RemitError } from '../../model/errors.ts'
import { narrowingSchema } from '../../model/grant.ts'
import type { Logger } from '../../model/runtime.ts'
import type { RunSummary } from '../../runs/directory.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { approvalRoutes } from './approvals.ts'
import { ADMIN_TOKEN_HOLDER, type AdminEnv, logged, reasonSchema } from './operator.ts'

const revokeSchema = z.strictObject({
  agent: z.array(nameSchema).min(1).max(MAX_CHAIN_LINKS).optional(),
  reason: reasonSchema,
})
const narrowSchema = z.strictObject({ grant: narrowingSchema, reason: reasonSchema })

const STATUS_OF_CODE: Partial<Record<ErrorCode, number>> = { 'not-found': 404, conflict: 409 }

/** `/admin/v1`. It needs the admin token on loopback too, because agents share that with the gateway. */
export function adminRoutes(runtime: Runtime, views: App): App {
  const now = (): Snapshot => runtime.current()
  const app = new Hono<AdminEnv>()
    .use('/admin/*', async (c, next) => {
      c.header('cache-control', 'no-store')
      // Before the token, so that a page which the operator visits cannot fill the log with refusals.
      if (isCrossSite(c.env.incoming.headers)) {
        throw new Refusal(403, 'origin-not-allowed', 'The admin routes take no request from a page of another origin.')
      }
      c.set('operator', ADMIN_TOKEN_HOLDER)
      if (isToken(bearerOf(c.env.incoming), now().config.admin.token)) return next()
      now().recorder.tryAdmin({ action: 'refused', reason: 'missing or wrong admin token' })
      const error = { code: 'invalid-token', message: 'Send the admin token, as Authorization: Bearer <token>.' }
      return c.json({ error }, 401, { 'www-authenticate': 'Bearer realm="remit-admin"' })
    })
    .route('/admin/v1/console', views)
    .route('/admin/v1/approvals', approvalRoutes(runtime))
    .get('/admin/v1/runs', async (c) => c.json({ runs: await now().directory.list() }))
    .get('/admin/v1/runs/:run', async (c) =>
      c.json({ run: await now().directory.show(await now().directory.find(c.req.param('run'))) }),
    )
    .post('/admin/v1/runs/:run/revoke', async (c) => {
      const { agent, reason } = (await readRequest(c.env.incoming, revokeSchema, now().config.limits)).value
      const run = await now().directory.find(c.req.param('run'))
      // An unseen id can be ended, so a path that starts anywhere else would succeed and stop nobody.
      if (agent && !(await now().directory.show(run)).agents.some(({ path }) => path[0] === agent[0])) {
        throw new RemitError(
          'not-found',
          'agent: expected the ids from the root agent down, such as ["main", "reader-1"].',
        )
      }
      await logged(now(), c.var.operator, { action: 'revoke', ...about(run), agent, reason }, () =>
        agent
          ? now().runs.endAgent(run.id, agent, c.var.operator.name)
          : now().runs.endRun(run.id, c.var.operator.name),
      )
      await now().streams.sweep(run.id)
      await now().approvalWatch.sweep(run.id, true)
      return c.body(null, 204)
    })
    .post('/admin/v1/runs/:run/narrowings', async (c) => {
      const { grant, reason } = (await readRequest(c.env.incoming, narrowSchema, now().config.limits)).value
      const run = await now().directory.find(c.req.param('run'))
      const id = await logged(now(), c.var.operator, { action: 'narrow', ...about(run), grant, reason }, () =>
        now().runs.narrow(run.id, grant, 'admin'),
      )
      now().streams.toolsChanged(run.id)
      return c.json({ id }, 201)
    })
    .delete('/admin/v1/runs/:run/narrowings/:id', async (c) => {
      const run = await now().directory.find(c.req.param('run'))
      const narrowing = c.req.param('id').slice(0, 100)
      await logged(now(), c.var.operator, { action: 'lift', ...about(run), narrowing }, () =>
        now().runs.lift(run.id, narrowing),
      )
      now().streams.toolsChanged(run.id)
      return c.body(null, 204)
    })
    .onError((error) => errorResponse(error, now().log))
  const outer: App = new Hono()
  return outer.route('/', app)
}

function about({ id, run, user }: RunSummary): { run_id: string; run: string; user: string } {
  return { run_id: id, run, user }
}

function isToken(given: string | undefined, expected: string | undefined): boolean {
  return !!given && !!expected && timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', expected, 'buffer'))
}

/** Browsers send Sec-Fetch-Site only to HTTPS and loopback addresses. Programs send neither header. */
function isCrossSite({ 'sec-fetch-site': site, origin, host }: IncomingHttpHeaders): boolean {
  if (site !== undefined) return site !== 'same-origin' && site !== 'none'
  return origin !== undefined && origin.replace(/^https?:\/\//, '') !== host
}

function errorResponse(error: Error, log: Logger): Response {
  const answer = (status: number, code: string, message: string): Response =>
    Response.json({ error: { code, message } }, { status })
  if (error instanceof Refusal) return answer(error.status, error.reason.rule, error.message)
  if (error instanceof RemitError) return answer(STATUS_OF_CODE[error.code] ?? 503, error.code, error.message)
  log.error({ error: messageOf(error) }, 'an admin route failed')
  return answer(500, 'internal-error', 'The gateway failed. Its log says why.')
}
