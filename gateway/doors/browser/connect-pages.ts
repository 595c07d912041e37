// `/connect`, where a person connects an upstream. Whoever opens a link signs in first, and must be the user that it
// names (2025-11-25, Elicitation, "Phishing"). Otherwise one user could get another's token by passing on a link.
import type { HttpBindings } from '@hono/node-server'
import { type Context, Hono } from 'hono'
import { html } from 'hono/html'
import { userKeyOf } from '../../caller/caller.ts'
import { letsIn, type ProviderSettings } from '../../caller/provider.ts'
import {
  allowedOrigins,
  beginConnecting,
  type Connecting,
  finishConnecting,
  type PendingConnection,
} from '../../credentials/authorization.ts'
import { type Connected, type Credentials, isUsable } from '../../credentials/credentials.ts'
import { OAuthFailure } from '../../credentials/oauth-client.ts'
import { clientSlot, slotOf } from '../../credentials/slots.ts'
import type { App } from '../../http/listener.ts'
import { messageOf, RemitError } from '../../model/errors.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import type { Upstream } from '../../upstream/upstream.ts'
import { providerKey } from './connect-link.ts'
import { SealedCookies } from './cookies.ts'
import { PageError, page } from './page.ts'
import { FLOW_SECONDS, pendingSignIn, SignIn } from './sign-in.ts'

interface User {
  issuer: string
  user: string
}

interface Visit {
  c: Context<{ Bindings: HttpBindings }>
  now: Snapshot
  credentials: Credentials
  cookies: SealedCookies
  /** The public address of `/connect`. */
  url: string
  /** Who has signed in, at a provider that is still listed and still lets them in. */
  person?: User
}

const SESSION_SECONDS = 3600
/** A server may forget a client that registered itself, and says so only to the browser. */
const CLIENT_MS = 86_400_000

export function connectPages(runtime: Runtime): App {
  const on = (handler: (visit: Visit) => Promise<Response>) => (c: Visit['c']) => handler(visitOf(c, runtime.current()))
  const app: App = new Hono()
  return app
    .get('/connect', on(showConnections))
    .get('/connect/callback', on(finishSignIn))
    .post('/connect/sign-out', on(signOut))
    .get('/connect/:upstream/callback', on(finish))
    .get('/connect/:upstream/:provider/:user', on(askConsent))
    .post('/connect/:upstream/:provider/:user', on(begin))
    .post('/connect/:upstream/:user', on(disconnect))
    .onError((error, c) => {
      const { log, mask } = runtime.current()
      if (error instanceof PageError) return page(c, error.title, error.body, error.status)
      log.warn({ error: mask(messageOf(error)) }, 'a user could not connect')
      const known = error instanceof OAuthFailure || error instanceof RemitError
      return page(
        c,
        'Nothing was connected',
        html`<p>The cause: ${known ? mask(error.message) : "see the gateway's log"}</p>`,
        400,
      )
    })
}

function visitOf(c: Visit['c'], now: Snapshot): Visit {
  const { credentials, config } = now
  const base = now.publicUrl()
  if (!credentials || !base)
    throw new PageError(404, 'Nothing to connect', html`<p>This gateway has no upstream to connect.</p>`)
  // Cookies go to every port of a host, and SameSite lets a sibling domain post. Browsers send Origin with every POST.
  if (c.req.method === 'POST' && c.req.header('origin') !== new URL(base).origin)
    throw new PageError(
      403,
      'Refused',
      html`<p>Use the button on <a href="${base}/connect">the gateway's own page</a>.</p>`,
    )
  const cookies = new SealedCookies(now, 'connect', base)
  const person = cookies.get<User>(c, 'session')
  const listed = config.identity_providers.some(
    (it) => it.issuer === person?.issuer && it.sign_in && letsIn(it, person.user),
  )
  return { c, now, credentials, cookies, url: `${base}/connect`, person: listed ? person : undefined }
}

function signInAt({ cookies, url, now }: Visit, matches: (provider: ProviderSettings) => boolean): SignIn {
  const provider = now.config.identity_providers.find((it) => it.sign_in && matches(it))
  if (!provider?.sign_in)
    throw new PageError(404, 'No way to sign in', html`<p>Start again from the link that your agent gave you.</p>`)
  return new SignIn(cookies, `${url}/callback`, { ...provider, claims: [] }, provider.sign_in)
}

async function finishSignIn(visit: Visit): Promise<Response> {
  const { c, cookies } = visit
  const { person, next } = await signInAt(visit, (it) => it.issuer === pendingSignIn(cookies, c)?.issuer).finish(c)
  cookies.set(c, 'session', person, SESSION_SECONDS)
  return c.redirect(next, 303)
}

async function signOut({ c, cookies }: Visit): Promise<Response> {
  cookies.delete(c, 'session')
  return page(c, 'Signed out', html`<p>To connect as someone else, sign out at your identity provider too.</p>`)
}

/** The person under their provider's name, and under each issuer whose users are that provider's. */
function identitiesOf({ now, person }: Visit): User[] {
  if (!person) return []
  const issuers = now.config.issuers.filter((it) => it.users_of === person.issuer).map((it) => it.issuer)
  return [person.issuer, ...issuers].map((issuer) => ({ issuer, user: person.user }))
}

/** The user whom `key` names, if that is who has signed in. */
function requireUser(visit: Visit, key: string | undefined): User {
  const user = identitiesOf(visit).find((it) => userKeyOf(it) === key)
  if (user) return user
  const who = visit.person
    ? html`You are signed in as <strong>${visit.person.user}</strong>.`
    : 'You are not signed in.'
  const body = html`<p>${who} Nothing was changed. Use only a link that your own agent gave you.</p>
    <form method="post" action="${visit.url}/sign-out"><button>Sign out</button></form>`
  throw new PageError(403, 'This link is for someone else', body)
}

function upstreamOf({ c, now }: Visit): Upstream {
  const upstream = now.upstreams.get(c.req.param('upstream') ?? '')
  if (!upstream?.settings.auth?.oauth)
    throw new PageError(404, 'Nothing to connect', html`<p>No upstream of this name is connected here.</p>`)
  return upstream
}

async function askConsent(visit: Visit): Promise<Response> {
  const { c, now, url, person } = visit
  const isNamed = (it: ProviderSettings): boolean => providerKey(it) === c.req.param('provider')
  if (now.config.identity_providers.find(isNamed)?.issuer !== (person?.issuer ?? ''))
    return c.redirect(await signInAt(visit, isNamed).begin(c, url + c.req.path.slice('/connect'.length, 300)), 303)
  const { user } = requireUser(visit, c.req.param('user'))
  const { name, settings } = upstreamOf(visit)
  const body = html`<p>Agents that act for <strong>${user}</strong> will reach ${new URL(settings.url ?? '').host} under your
    account there, within their limits. They never see your token.</p><form method="post"><button>Connect</button></form>`
  return page(c, `Connect ${name}`, body)
}

async function begin(visit: Visit): Promise<Response> {
  const { c, now, cookies, credentials } = visit
  const owner = userKeyOf(requireUser(visit, c.req.param('user')))
  const { name, settings } = upstreamOf(visit)
  // Each upstream has a callback of its own, so that one server cannot be handed another's code (RFC 9700, 4.4.2.2).
  const redirectUri = `${visit.url}/${name}/callback`
  const origins = allowedOrigins(settings, now.config.identity_providers)
  const registered: Connecting['registered'] = async (issuer, register) => {
    const slot = clientSlot(issuer, redirectUri)
    const known = await credentials.vault.read(slot)
    if (known && now.clock() < (known.expiresAt ?? 0)) return JSON.parse(known.token)
    const client = await register()
    await credentials.vault.write(slot, { token: JSON.stringify(client), expiresAt: now.clock() + CLIENT_MS })
    return client
  }
  const { url, pending } = await beginConnecting(settings, {
    redirectUri,
    allows: (it) => origins.includes(it),
    registered,
  })
  cookies.set(c, `flow-${name}`, { owner, field: slotOf(owner, name, settings).field, pending }, FLOW_SECONDS)
  return c.redirect(url, 303)
}

async function finish(visit: Visit): Promise<Response> {
  const { c, now, cookies, credentials } = visit
  const begun = cookies.get<{ owner: string; field: string; pending: PendingConnection }>(
    c,
    `flow-${c.req.param('upstream')}`,
  )
  if (!begun) {
    // A phone loads this page again when its tab is returned to.
    const done = (await connectionsOf(visit)).find((it) => it.upstream === c.req.param('upstream'))
    if (done && isUsable(done, now.clock())) return connectedPage(visit, done.upstream)
    throw new OAuthFailure('this browser began no connection in the last ten minutes')
  }
  const user = requireUser(visit, begun.owner)
  const { name, settings } = upstreamOf(visit)
  cookies.delete(c, `flow-${name}`)
  if (slotOf(begun.owner, name, settings).field !== begun.field)
    throw new OAuthFailure(`the configuration of ${name} has changed meanwhile`)
  const stored = await finishConnecting(settings, begun.pending, new URL(c.req.url).searchParams, now.clock())
  await now.recorder.admin({ action: 'connect', by: user.user, ...user, upstream: name })
  await credentials.connect(user, { name, settings }, stored)
  return connectedPage(visit, name)
}

function connectedPage({ c, url }: Visit, name: string): Promise<Response> {
  return page(
    c,
    `${name} is connected`,
    html`<p>Go back to your agent, and have it try again.</p><p><a href="${url}">Your connections</a></p>`,
  )
}

async function connectionsOf(visit: Visit): Promise<Connected[]> {
  return (await Promise.all(identitiesOf(visit).map((it) => visit.credentials.list(userKeyOf(it))))).flat()
}

async function showConnections(visit: Visit): Promise<Response> {
  const { c, now, url, person } = visit
  const provider = now.config.identity_providers.find((it) => it.issuer === person?.issuer)
  if (!person || !provider) return c.redirect(await signInAt(visit, () => true).begin(c, url), 303)
  const connected = await connectionsOf(visit)
  const usable = connected.filter((it) => isUsable(it, now.clock()))
  const others = [...now.upstreams.values()].filter(
    (it) => it.settings.auth?.oauth && !usable.some(({ upstream }) => upstream === it.name),
  )
  const rows = [
    ...connected.map(
      (it) =>
        html`<li>${it.upstream}${usable.includes(it) ? '' : ' (out of date)'}
          <form method="post" action="${url}/${it.upstream}/${it.id}"><button>Disconnect</button></form></li>`,
    ),
    ...others.map(
      ({ name }) =>
        html`<li>${name} <a href="${url}/${name}/${providerKey(provider)}/${userKeyOf(person)}">Connect</a></li>`,
    ),
  ]
  return page(
    c,
    'Your connections',
    html`<p>You are signed in as <strong>${person.user}</strong>.</p>
      <ul>${rows}</ul><form method="post" action="${url}/sign-out"><button>Sign out</button></form>`,
  )
}

async function disconnect(visit: Visit): Promise<Response> {
  const { c, now, credentials } = visit
  const user = requireUser(visit, c.req.param('user'))
  const upstream = c.req.param('upstream')?.slice(0, 64) ?? ''
  await now.recorder.admin({ action: 'disconnect', by: user.user, ...user, upstream })
  await credentials.disconnect(userKeyOf(user), upstream)
  return c.redirect(visit.url, 303)
}
