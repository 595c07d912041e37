// Turns a provider's bearer token, or a console session, into an operator. It is loaded only where people may sign in.
import { Authenticator } from '../../caller/authenticator.ts'
import { checkLetIn } from '../../caller/provider.ts'
import { Sealer } from '../../credentials/sealer.ts'
import { RemitError } from '../../model/errors.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'
import { readPayload } from '../../token/read.ts'
import type { Person } from '../browser/sign-in.ts'
import { type Operator, ROLES } from './operator.ts'

const SESSION_PREFIX = 'session~'
/** A change at the provider, such as leaving a group, binds in the console after this long. */
const SESSION_MS = 3_600_000

const ofSnapshot = new WeakMap<Snapshot, People>()

export class People {
  /** The claims that `admin.roles` reads. */
  readonly claims: string[]
  readonly #now: Snapshot
  readonly #rules: Record<string, string[]>[]
  readonly #authenticator: Authenticator
  readonly #sealer: Sealer

  static of(now: Snapshot): People {
    const people = ofSnapshot.get(now) ?? new People(now)
    ofSnapshot.set(now, people)
    return people
  }

  private constructor(now: Snapshot) {
    const { config, masker, clock } = now
    const { audience = '', roles = {} } = config.admin
    this.#now = now
    this.#rules = ROLES.flatMap((role) => roles[role] ?? [])
    this.claims = [...new Set(this.#rules.flatMap(Object.keys))].filter((name) => name !== 'iss')
    this.#sealer = new Sealer(now.signingKeys, 'console sessions')
    const providers = config.identity_providers.map((it) => ({
      ...it,
      audience: audience ? [audience] : [],
      claims: this.claims,
    }))
    const issuers = new Map([...now.issuers].filter(([name]) => providers.some(({ issuer }) => issuer === name)))
    const settings = { issuers: [], identity_providers: providers }
    this.#authenticator = new Authenticator({ audience, issuers, settings, masker, clock })
  }

  /** Throws `invalid-token`. */
  async operator(token: string): Promise<Operator> {
    const person = token.startsWith(SESSION_PREFIX) ? this.#ofSession(token) : await this.#ofAccessToken(token)
    const { issuer, user } = person
    const { admin, issuers } = this.#now.config
    const fits = (rule: Record<string, string[]>): boolean =>
      Object.entries(rule).every(([name, values]) => valuesOf(person, name).some((it) => values.includes(it)))
    const theirs = [issuer, ...issuers.filter((it) => it.users_of === issuer).map((it) => it.issuer)]
    return {
      name: user,
      issuer,
      roles: ROLES.filter((role) => admin.roles?.[role]?.some(fits)),
      owns: (run) => run.user === user && theirs.includes(run.issuer ?? ''),
    }
  }

  /** A person may be in hundreds of groups, so this keeps only the values that a role names. */
  essentials(person: Person): Person {
    const named = (name: string): string[] =>
      valuesOf(person, name).filter((value) => this.#rules.some((rule) => rule[name]?.includes(value)))
    return { ...person, claims: Object.fromEntries(this.claims.map((name) => [name, named(name)])) }
  }

  /** A bearer token that only the admin routes take. Roles are worked out from it at each request. */
  startSession(person: Person): string {
    return SESSION_PREFIX + this.#sealer.seal({ person, until: this.#now.clock() + SESSION_MS }, 'session')
  }

  #ofSession(token: string): Person {
    const { config, clock } = this.#now
    const sealed = token.slice(SESSION_PREFIX.length)
    const { person, until = 0 } = this.#sealer.open<{ person: Person; until: number }>(sealed, 'session')?.value ?? {}
    const provider = config.identity_providers.find((it) => it.issuer === person?.issuer)
    if (!person || !provider || until <= clock())
      throw new RemitError('invalid-token', 'Your session has ended. Sign in again.')
    checkLetIn(provider, person.user)
    return person
  }

  async #ofAccessToken(token: string): Promise<Person> {
    const { principal } = await this.#authenticator.authenticate(token)
    // A token may name several audiences. One that also opens an agents' door is one that an agent may hold.
    const opensDoors = await Promise.all(
      [undefined, ...this.#now.upstreams.keys()].map((it) =>
        this.#now.authenticate(token, it).then(Boolean, () => false),
      ),
    )
    if (opensDoors.includes(true))
      throw new RemitError(
        'invalid-token',
        "This token's audiences include the agents' own. Get one for admin.audience alone.",
      )
    // An `act` claim says that something other than the user is acting (RFC 8693, section 4.1).
    if (readPayload(token).act !== undefined)
      throw new RemitError('invalid-token', 'This token was issued to an actor on behalf of its user.')
    return principal
  }
}

/** A claim is a value or a list of them, except `scope`, whose values are separated by spaces (RFC 8693, section 4.2). */
function valuesOf({ issuer, claims = {} }: Person, name: string): string[] {
  if (name === 'iss') return [issuer]
  const found = [Object.hasOwn(claims, name) ? claims[name] : []].flat()
  const values = found.filter((it) => typeof it !== 'object').map(String)
  return name === 'scope' || name === 'scp' ? values.flatMap((it) => it.split(' ')) : values
}
