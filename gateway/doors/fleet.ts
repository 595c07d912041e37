import { Hono } from 'hono'
import type { Fleet } from '../fleet/fleet.ts'
import { ASK_PATH } from '../fleet/protocol.ts'
import type { App } from '../http/listener.ts'

/** Room for a session id and an event id at their longest, once sealed. */
const MAX_INQUIRY_BYTES = 64 * 1024

/** Where gateways ask each other who holds what. To anyone without the fleet's key there is no such route. */
export function fleetDoor(fleet: Fleet): App {
  const app: App = new Hono()
  return app.post(ASK_PATH, async (c) => {
    const bounded = Number(c.req.header('content-length')) <= MAX_INQUIRY_BYTES
    const reply = bounded && fleet.answer(await c.req.text().catch(() => ''), c.env.incoming)
    return reply ? c.text(reply) : c.notFound()
  })
}
