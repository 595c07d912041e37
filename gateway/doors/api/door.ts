import { Hono } from 'hono'
import type { App } from '../../http/listener.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import { listApprovals, showApproval } from './approvals.ts'
import { endAgent, endRun, narrowRun } from './control.ts'
import { deleteCredential, listCredentials, putCredential } from './credentials.ts'
import { decide } from './decide.ts'
import { launch } from './launch.ts'
import { route } from './route.ts'
import { startRun } from './start-run.ts'
import { briefAgent, readInstruction } from './words.ts'

/** `/v1`, for orchestrators in any language. */
export function apiDoor(runtime: Runtime): App {
  const app: App = new Hono()
  return app
    .post('/v1/runs', route(startRun, runtime))
    .get('/v1/credentials', route(listCredentials, runtime))
    .put('/v1/credentials/:upstream', route(putCredential, runtime))
    .delete('/v1/credentials/:upstream', route(deleteCredential, runtime))
    .post('/v1/delegations', route(launch, runtime))
    .delete('/v1/delegations/:agent', route(endAgent, runtime))
    .get('/v1/approvals', route(listApprovals, runtime))
    .get('/v1/approvals/:id', route(showApproval, runtime))
    .post('/v1/limits', route(readInstruction, runtime))
    .get('/v1/briefing', route(briefAgent, runtime))
    .post('/v1/decide', route(decide, runtime))
    .post('/v1/run/narrow', route(narrowRun, runtime))
    .delete('/v1/run', route(endRun, runtime))
}
