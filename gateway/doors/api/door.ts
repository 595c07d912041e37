import { Hono } from 'hono'
import type { App } from '../../http/listener.ts'
import { endAgent, endRun, narrowRun } from './control.ts'
import { decide } from './decide.ts'
import { launch } from './launch.ts'
import { type ApiParts, route } from './route.ts'

/** `/v1`, for orchestrators in any language. */
export function apiDoor(parts: ApiParts): App {
  const app: App = new Hono()
  return app
    .post('/v1/delegations', route(launch, parts))
    .delete('/v1/delegations/:agent', route(endAgent, parts))
    .post('/v1/decide', route(decide, parts))
    .post('/v1/run/narrow', route(narrowRun, parts))
    .delete('/v1/run', route(endRun, parts))
}
