import { randomUUID } from 'node:crypto'
import { hostname } from 'node:os'
import { isLoopback } from '../http/headers.ts'
import { tryParse } from '../json/value.ts'
import { messageOf } from '../model/errors.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import type { Store } from '../store/store.ts'

/** One gateway process. A restart makes a new one, since it holds nothing of the old. */
export interface Member {
  id: string
  url: string
  /** Only a gateway on the same machine can reach a loopback address. */
  machine: string
  until: number
}

const SPACE = 'fleet'
const LISTED_FOR_MS = 900_000
/** A gateway checks this often that it is still listed, since a store can lose its data. It writes far less often. */
const CHECK_MS = 30_000

/** The gateways that share a store, as each has listed itself there. */
export class Roster {
  readonly id: string = randomUUID()
  readonly #store: Store
  readonly #clock: Clock
  readonly #log: Logger
  readonly #machine = hostname()
  #url: string | undefined
  #timer: NodeJS.Timeout | undefined
  #failing = false
  #left = false

  constructor(store: Store, clock: Clock, log: Logger) {
    this.#store = store
    this.#clock = clock
    this.#log = log
  }

  /** Lists this gateway, and never rejects. If the store is down or its name does not resolve yet, it tries again. */
  async join(address: () => Promise<string>): Promise<void> {
    const renew = async (): Promise<void> => {
      try {
        this.#url ??= await address()
        await this.#renew(this.#url)
        this.#failing = false
      } catch (error) {
        if (!this.#failing) this.#log.warn({ error: messageOf(error) }, 'cannot list this gateway for the others')
        this.#failing = true
      }
      if (!this.#left) this.#timer = setTimeout(renew, this.#failing ? 1000 : CHECK_MS).unref()
    }
    await renew()
  }

  /** The gateways that this one could reach. An entry with this one's address is an earlier process, or another pod's sidecar. */
  async others(): Promise<Member[]> {
    const now = this.#clock()
    const reachable = ({ url, machine }: Member): boolean =>
      url !== this.#url && (machine === this.#machine || !isLoopback(new URL(url).hostname))
    return (await this.#read()).filter((it) => it.id !== this.id && it.until > now && reachable(it))
  }

  async leave(): Promise<void> {
    clearTimeout(this.#timer)
    this.#left = true
    // If this fails the entry expires, and until then the others find that nothing answers.
    if (this.#url && !this.#failing) await this.#write(new Map([[this.id, undefined]])).catch(() => {})
  }

  async #renew(url: string): Promise<void> {
    const now = this.#clock()
    const members = await this.#read()
    if (members.some(({ id, until }) => id === this.id && until > now + LISTED_FOR_MS / 2) || this.#left) return
    const gone = members.filter((it) => it.until <= now || (it.url === url && it.machine === this.#machine))
    const own: Member = { id: this.id, url, machine: this.#machine, until: now + LISTED_FOR_MS }
    const set = new Map<string, string | undefined>(gone.map(({ id }) => [id, undefined]))
    await this.#write(set.set(this.id, JSON.stringify(own)))
  }

  async #read(): Promise<Member[]> {
    return [...(await this.#store.readAll(SPACE)).values()].map((it) => tryParse(it) as Member)
  }

  #write(set: Map<string, string | undefined>): Promise<boolean> {
    const keepUntil = this.#clock() + LISTED_FOR_MS
    return this.#store.commit(SPACE, { expect: new Map(), set, add: [], keepUntil, essential: true })
  }
}
