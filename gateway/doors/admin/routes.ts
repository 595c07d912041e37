import { hash, timingSafeEqual } from 'node:crypto'
import type { IncomingHttpHeaders } from 'node:http'
import { type Context, Hono } from 'hono'
import { bearerOf } from '../../http/headers.ts'
import type { App } from '../../http/listener.ts'
import { Refusal } from '../../http/refusal.ts'
import { type ErrorCode, messageOf, RemitError } from '../../model/errors.ts'
import type { Logger } from '../../model/runtime.ts'
import type { History } from '../../observe/history/history.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { approvalRoutes } from './approvals.ts'
import { credentialRoutes } from './credentials.ts'
import { ADMIN_TOKEN_HOLDER, type AdminEnv, forbidden, hasRole, type Operator } from './operator.ts'
import { runRoutes } from './runs.ts'
import { signInRoutes } from './sign-in.ts'
import { viewRoutes } from './views/routes.ts'

const STATUS_OF_CODE: Partial<Record<ErrorCode, number>> = { 'not-found': 404, conflict: 409, 'invalid-token': 401 }

const CHALLENGE = { 'www-authenticate': 'Bearer realm="remit-admin"' }

/** The routes that decide for themselves, run by run. Any other takes `viewer` to read and `admin` to change. */
const BY_RUN = { read: /^\/admin\/v1\/(approvals|runs|console)(\/|$)/, change: /^\/admin\/v1\/approvals\// }

/** `/admin/v1`. It needs a token on loopback too, because agents share that with the gateway. */
export function adminRoutes(runtime: Runtime, history: History | undefined): App {
  const routes = new Hono<AdminEnv>()
    .use('/admin/*', async (c, next) => {
      const now = runtime.current()
      c.header('cache-control', 'no-store')
      // This is checked before the token, so that a page which the operator visits cannot fill the log with refusals.
      if (isCrossSite(c.env.incoming.headers)) {
        throw new Refusal(403, 'origin-not-allowed', 'The admin routes take no request from a page of another origin.')
      }
      c.set('operator', await operatorOf(now, bearerOf(c.env.incoming)))
      checkRole(now, c)
      return next()
    })
    .route('/admin/v1/console', viewRoutes(runtime, history))
    .route('/admin/v1/credentials', credentialRoutes(runtime))
    .route('/admin/v1/approvals', approvalRoutes(runtime))
    .route('/admin/v1/runs', runRoutes(runtime, history))
    .onError((error) => errorResponse(error, runtime.current().log))
  return signInRoutes(runtime).route('/', routes)
}

/** Logs a refusal, and throws `invalid-token`. */
async function operatorOf(now: Snapshot, token: string | undefined): Promise<Operator> {
  if (isToken(token, now.config.admin.token)) return ADMIN_TOKEN_HOLDER
  try {
    // The admin token has no set form, and the others have a dot or a tilde.
    if (token && /[.~]/.test(token) && now.config.admin.audience)
      return await (await import('./people.ts')).People.of(now).operator(token)
    throw new RemitError('invalid-token', 'Send the admin token, as Authorization: Bearer <token>.')
  } catch (error) {
    now.recorder.tryAdmin({ action: 'refused', by: 'unknown', reason: 'missing or wrong admin token' })
    throw error
  }
}

function checkRole(now: Snapshot, { req: { method, path }, var: { operator } }: Context<AdminEnv>): void {
  const reads = method === 'GET' || method === 'HEAD'
  const needs = reads ? 'viewer' : 'admin'
  if (!BY_RUN[reads ? 'read' : 'change'].test(path) && !hasRole(operator, needs))
    throw forbidden(now, operator, `${method} ${now.masker.text(path.slice(0, 200))}`, needs)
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
    Response.json({ error: { code, message } }, { status, headers: status === 401 ? CHALLENGE : {} })
  if (error instanceof Refusal) return answer(error.status, error.reason.rule, error.message)
  if (error instanceof RemitError) return answer(STATUS_OF_CODE[error.code] ?? 503, error.code, error.message)
  log.error({ error: messageOf(error) }, 'an admin route failed')
  return answer(500, 'internal-error', 'The gateway failed. Its log says why.')
}
