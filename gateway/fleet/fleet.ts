// The gateways that share a store. Each keeps its own processes, streams and questions in memory. One that gets a request
// for something that it does not hold asks the others, and hands the request to the one that does:
//
//   const owner = await fleet.locate(['question', scope, id])
//
// A lone gateway lists itself in the store, finds nobody else there, and loads nothing more.
import { hash } from 'node:crypto'
import type { IncomingMessage } from 'node:http'
import type { TLSSocket } from 'node:tls'
import { LRUCache } from 'lru-cache'
import { Sealer } from '../credentials/sealer.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import type { Store } from '../store/store.ts'
import type { SigningKey } from '../token/keys.ts'
import type { Peer } from './peer.ts'
import { type Inquiry, PASS_HEADER, type Reply, type Subject } from './protocol.ts'
import { Roster } from './roster.ts'

export interface FleetParts {
  store: Store
  signingKeys: readonly SigningKey[]
  clock: Clock
  log: Logger
}

const HERE = 'here'
/** A subject that falls out of the cache is only asked about again. */
const MAX_HOMES = 50_000
/** The record of who took a subject over only settles a race. After that the gateway answers for it itself. */
const ADOPTION_KEPT_MS = 60_000

export class Fleet {
  /** This gateway's claim to a subject, which is 0 if it has none. The MCP door sets it. */
  claimTo: (subject: Subject) => number = () => 0
  readonly #parts: FleetParts
  readonly #roster: Roster
  readonly #peers = new Map<string, Peer>()
  readonly #homes = new LRUCache<string, Peer | typeof HERE>({ maxSize: MAX_HOMES, sizeCalculation: () => 1 })
  readonly #passes = new Set<string>()
  #sealer: Sealer | undefined
  #joined = false

  constructor(parts: FleetParts) {
    this.#parts = parts
    this.#roster = new Roster(parts.store, parts.clock, parts.log)
  }

  /** Until a gateway has joined, it serves everything itself. */
  join(address: () => Promise<string>): Promise<void> {
    this.#joined = true
    return this.#roster.join(address)
  }

  /** The gateway with the highest claim to a subject, if that is above this one's. */
  async locate(subject: Subject, own = 0): Promise<Peer | undefined> {
    const best = (await this.#askAll(subject)).sort((a, b) => b.claim - a.claim)[0]
    return best && best.claim > own ? best.peer : undefined
  }

  /** Tells every other gateway of something, and waits for none. */
  announce(subject: Subject): void {
    void this.#askAll(subject)
  }

  /** Whether this gateway has taken a subject over. */
  isHome(subject: Subject): boolean {
    return this.#homes.get(subject.join(' ')) === HERE
  }

  /**
   * The gateway that keeps a lasting subject, or undefined if this one does or none does. With `adopt`, this one takes over
   * a subject that nobody keeps, so that all later requests for it meet in one place.
   */
  async homeOf(subject: Subject, adopt: boolean): Promise<Peer | undefined> {
    const key = subject.join(' ')
    const known = this.#homes.get(key)
    if (known === HERE) return undefined
    if (known && (await known.isThere())) return known
    const home = (await this.#askAny(subject)) ?? (adopt ? await this.#adopt(key) : undefined)
    if (home) this.#homes.set(key, home)
    else this.#homes.delete(key)
    return home === HERE ? undefined : home
  }

  /** Makes this gateway the home of a lasting subject that another has sent here. */
  keep(subject: Subject): void {
    this.#homes.set(subject.join(' '), HERE)
  }

  /** Forgets the home of a subject that has ended, or that its home no longer knows. */
  forget(subject: Subject): void {
    this.#homes.delete(subject.join(' '))
  }

  /** Whether another gateway has handed this request over. Its token is still checked, and it is decided here. */
  wasHandedOver({ headers: { [PASS_HEADER]: pass } }: IncomingMessage): boolean {
    if (typeof pass !== 'string') return false
    if (this.#passes.has(pass)) return true
    if (this.#seals.open(pass, 'pass')?.value !== this.#roster.id) return false
    if (this.#passes.size > 1000) this.#passes.clear()
    this.#passes.add(pass)
    return true
  }

  /** The sealed reply to a sealed inquiry, or undefined if that is not from the fleet, or not for this process. */
  answer(sealed: string, { socket }: IncomingMessage): string | undefined {
    const inquiry = this.#joined ? this.#seals.open<Inquiry>(sealed, this.#roster.id)?.value : undefined
    if (!inquiry) return undefined
    const { subject, nonce } = inquiry
    const reply: Reply = {
      claim: subject ? (this.isHome(subject) ? 1 : this.claimTo(subject)) : 0,
      certificate: (socket as Partial<TLSSocket>).getX509Certificate?.()?.toString(),
    }
    return this.#seals.seal(reply, nonce)
  }

  async close(): Promise<void> {
    this.#joined = false
    await Promise.all([this.#roster.leave(), ...[...this.#peers.values()].map((it) => it.close())])
  }

  get #seals(): Sealer {
    this.#sealer ??= new Sealer(this.#parts.signingKeys, 'fleet')
    return this.#sealer
  }

  async #askAll(subject: Subject): Promise<{ peer: Peer; claim: number }[]> {
    const peers = await this.#others()
    return Promise.all(peers.map(async (peer) => ({ peer, claim: (await peer.ask(subject)) ?? 0 })))
  }

  /** The first gateway to claim a subject. One that is slow or lost is not waited for. */
  async #askAny(subject: Subject): Promise<Peer | undefined> {
    const asking = (await this.#others()).map(async (peer) => ((await peer.ask(subject)) ? peer : Promise.reject()))
    return Promise.any(asking).catch(() => undefined)
  }

  /** Two gateways may find a subject without a home at once, so the store says which of them gets it. */
  async #adopt(key: string): Promise<Peer | typeof HERE | undefined> {
    const { store, clock } = this.#parts
    if (this.#peers.size === 0) return HERE
    const space = `fleet:${hash('sha256', key)}`
    const own = this.#roster.id
    for (;;) {
      const [holder] = await store.read(space, ['home'])
      const peer = holder === undefined ? undefined : this.#peers.get(holder)
      if (holder === own) return HERE
      if (await peer?.isThere()) return peer
      const change = { expect: new Map([['home', holder]]), set: new Map([['home', own]]), add: [] }
      if (await store.commit(space, { ...change, keepUntil: clock() + ADOPTION_KEPT_MS })) return HERE
    }
  }

  /** The roster is read afresh each time, since a gateway that has only just started may already hold something. */
  async #others(): Promise<Peer[]> {
    // With the store down, the request is refused for that when it is decided.
    const members = this.#joined ? await this.#roster.others().catch(() => undefined) : []
    if (!members) return [...this.#peers.values()]
    for (const [id, peer] of this.#peers) {
      if (members.some((it) => it.id === id) || peer.inUse) continue
      this.#peers.delete(id)
      void peer.close()
    }
    if (members.length === 0) return []
    const { Peer } = await import('./peer.ts')
    return members.map((member) => {
      const peer = this.#peers.get(member.id) ?? new Peer(member, this.#seals, this.#parts.log)
      this.#peers.set(member.id, peer)
      return peer
    })
  }
}
