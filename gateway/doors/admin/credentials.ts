import { Hono } from 'hono'
import { RemitError } from '../../model/errors.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { AdminEnv } from './operator.ts'

/** `/admin/v1/credentials`: who has connected what. No route returns a credential itself. */
export function credentialRoutes(runtime: Runtime): Hono<AdminEnv> {
  return new Hono<AdminEnv>()
    .get('/', async (c) => c.json({ credentials: (await runtime.current().credentials?.list()) ?? [] }))
    .delete('/:id/:upstream', async (c) => {
      const { credentials, recorder } = runtime.current()
      const { id, upstream } = c.req.param()
      const found = (await credentials?.list(id.slice(0, 64)))?.find((it) => it.upstream === upstream)
      if (!found) throw new RemitError('not-found', 'That user has no credential for that upstream.')
      await recorder.admin({
        action: 'disconnect',
        by: c.var.operator.name,
        by_issuer: c.var.operator.issuer,
        issuer: found.issuer,
        user: found.user,
        upstream,
      })
      await credentials?.disconnect(id, upstream)
      return c.body(null, 204)
    })
}
