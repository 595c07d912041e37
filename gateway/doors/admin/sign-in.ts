// Signing in to the console through a provider. The session is a bearer token that the page keeps, and not a cookie: a
// browser sends a cookie to every port of a host, and on a laptop an agent can listen on one of those.
import { randomUUID } from 'node:crypto'
import type { HttpBindings } from '@hono/node-server'
import { type Context, Hono } from 'hono'
import type { ProviderSettings, SignInSettings } from '../../caller/provider.ts'
import type { App } from '../../http/listener.ts'
import { messageOf } from '../../model/errors.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import type { Person } from '../browser/sign-in.ts'

/** The console's own addresses, which follow `#`. Nothing else is sent back to a browser. */
const CONSOLE_ADDRESS = /^[\w=&%.*+-]{0,600}$/
/** The page collects the outcome at once. */
const HAND_OVER_SECONDS = 30

interface Outcome {
  person?: Person
  error?: string
}

export function signInRoutes(runtime: Runtime): App {
  const app: App = new Hono()
  return app
    .get('/console/providers', (c) => c.json({ providers: providersOf(runtime.current()).map(({ issuer }) => issuer) }))
    .get('/console/sign-in', async (c) => {
      const { provider, next = '' } = c.req.query()
      const address = CONSOLE_ADDRESS.test(next) && !next.includes('token=') ? next : ''
      const { signInAt, handOver } = await partsOf(runtime.current(), c)
      try {
        return c.redirect(await signInAt(provider).begin(c, address))
      } catch (error) {
        return handOver({ error: messageOf(error) }, address)
      }
    })
    .get('/console/callback', async (c) => {
      const { signInAt, handOver, pending, people } = await partsOf(runtime.current(), c)
      try {
        const { person, next } = await signInAt(pending?.issuer).finish(c)
        return handOver({ person: people.essentials(person) }, next)
      } catch (error) {
        return handOver({ error: messageOf(error) }, pending?.next ?? '')
      }
    })
    .post('/console/session', async (c) => {
      const { cookies, people } = await partsOf(runtime.current(), c)
      const outcome = cookies.get<Outcome & { proof: string }>(c, 'outcome')
      const proven = outcome?.proof === c.req.header('remit-signed-in') ? outcome : undefined
      const { person, error = 'this browser has not signed in' } = proven ?? {}
      cookies.delete(c, 'outcome')
      c.header('cache-control', 'no-store')
      if (person) return c.json({ token: people.startSession(person) })
      return c.json({ error: { code: 'invalid-token', message: `Signing in failed: ${error}.` } }, 401)
    })
}

function providersOf({ config }: Snapshot): (ProviderSettings & { sign_in: SignInSettings })[] {
  if (!config.admin.audience) return []
  return config.identity_providers.flatMap((it) => {
    const sign_in = config.admin.sign_in ?? it.sign_in
    return sign_in ? [{ ...it, sign_in }] : []
  })
}

async function partsOf(now: Snapshot, c: Context<{ Bindings: HttpBindings }>) {
  const [{ SealedCookies }, { SignIn, pendingSignIn }, { People }] = await Promise.all([
    import('../browser/cookies.ts'),
    import('../browser/sign-in.ts'),
    import('./people.ts'),
  ])
  const url = now.config.admin.public_url ?? new URL(c.req.url).origin
  const cookies = new SealedCookies(now, 'console', url)
  const people = People.of(now)
  return {
    cookies,
    people,
    pending: pendingSignIn(cookies, c),
    signInAt(issuer: string | undefined) {
      const provider = providersOf(now).find((it) => it.issuer === (issuer ?? it.issuer))
      // Many providers send a code to any port of a loopback address (RFC 8252, 7.3), so Host must not choose one.
      if (!now.config.admin.public_url && Number(new URL(url).port) !== c.env.incoming.socket.localPort)
        throw new Error("the console is not reached on its listener's own port, so admin.public_url must say where")
      if (!provider) throw new Error('the gateway has no such provider with sign_in')
      return new SignIn(cookies, `${url}/console/callback`, { ...provider, claims: people.claims }, provider.sign_in)
    },
    handOver({ person, error }: Outcome, address: string): Response {
      // The cookie goes to the host's other ports too. The fragment reaches only the console, and it takes both.
      const proof = randomUUID()
      const outcome = { person, error: error && now.masker.text(error).slice(0, 500), proof }
      cookies.set(c, 'outcome', outcome, HAND_OVER_SECONDS)
      return c.redirect(`./#${address}${address && '&'}signed-in=${proof}`)
    },
  }
}
