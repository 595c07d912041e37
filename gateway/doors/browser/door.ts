import { Hono } from 'hono'
import type { App } from '../../http/listener.ts'
import type { Runtime } from '../../runtime/runtime.ts'

/** The routes that take no token: the gateway's public keys, and the pages on which people connect upstreams. */
export function browserDoor(runtime: Runtime): App {
  let pages: Promise<App> | undefined
  const app: App = new Hono()
  return app
    .get('/.well-known/jwks.json', (c) => c.json({ keys: runtime.current().signingKeys.map((it) => it.publicJwk) }))
    .all('/connect/*', async (c) => {
      if (!runtime.current().credentials) return c.notFound()
      pages ??= import('./connect-pages.ts').then((it) => it.connectPages(runtime))
      return (await pages).fetch(c.req.raw, c.env)
    })
}
