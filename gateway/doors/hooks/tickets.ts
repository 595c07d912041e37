import { hash } from 'node:crypto'
import { shortCallId } from '../../hosts/event.ts'
import { isSameTool } from '../../hosts/mcp-names.ts'
import { HOSTS } from '../../hosts/registry.ts'
import { Refusal } from '../../http/refusal.ts'
import { digestOf } from '../../json/digest.ts'
import { valueAt } from '../../json/value.ts'
import type { Action } from '../../model/action.ts'
import { agentPath, type Principal } from '../../model/chain.ts'
import type { Clock } from '../../model/runtime.ts'
import { Draft } from '../../runs/draft.ts'
import type { Field } from '../../runs/records.ts'
import { CONFLICT, Retrier } from '../../runs/retry.ts'
import type { Store } from '../../store/store.ts'

/** A hook's word on who is about to make one MCP call. */
export interface Ticket {
  callId: string
  principal: Principal
  /** The tool's name as the host spells it. It is absent for a resource. */
  tool?: string
  /** The rules that the host put to its user, and a digest of the arguments that they were shown. */
  asked?: { rules: string[]; arguments: string }
  hostChecks?: boolean
}

interface Filed extends Ticket {
  expiresAt: number
  /** The holders of tickets that it could not be told from, and that were redeemed first. */
  doubts: Principal[]
}

/** A tool's ticket outlasts a permission prompt left overnight. Reading a resource brings up no prompt. */
const TTL_MS = { tool: 24 * 3_600_000, resource: 15 * 60_000 }
/** The most tickets that may wait under one call id or resource. */
const MAX_ALIKE = 64
const TICKETS: Field<Filed[]> = 'tickets'
const CALL_ID_KEYS = HOSTS.flatMap(({ callIdKey }) => callIdKey ?? [])

/** Each ticket is used once. They are kept in the store, so the hook and the call may reach different gateways. */
export class Tickets {
  readonly #store: Store
  readonly #clock: Clock
  readonly #retrier = new Retrier()

  constructor(store: Store, clock: Clock) {
    this.#store = store
    this.#clock = clock
  }

  /** `token` is the host token, which alone can redeem it. A resource's ticket is found by its `uri`. */
  async file(token: Principal, server: string, ticket: Ticket, uri?: string): Promise<void> {
    const kind = uri === undefined ? 'tool' : 'resource'
    const filed = await this.#edit(spaceOf(token, server, kind, uri ?? ticket.callId), (tickets) => {
      const others = tickets.filter(
        (it) => it.callId !== ticket.callId || holderOf(it.principal) !== holderOf(ticket.principal),
      )
      if (others.length >= MAX_ALIKE) return { tickets, result: false }
      return { tickets: [...others, { ...ticket, expiresAt: this.#clock() + TTL_MS[kind], doubts: [] }], result: true }
    })
    if (!filed) throw new Refusal(200, 'limit-exceeded', `${MAX_ALIKE} calls like this one are waiting. Try it later.`)
  }

  /** Throws a `Refusal` if no hook vouched for the call. */
  async redeem(token: Principal, action: Action, params: unknown): Promise<{ principal: Principal; action: Action }> {
    const key = keyOf(action, params)
    if (key === undefined) throw unattributed()
    const found = await this.#edit(spaceOf(token, action.server ?? '', action.kind, key), (tickets) => {
      const fitting = tickets.filter(({ tool = '' }) => action.kind !== 'tool' || isSameTool(tool, action.tool.name))
      const [first] = fitting
      // Any of them may be the caller, now and at the next redemption, so all their limits bind.
      const possible = fitting.flatMap(({ principal, doubts }) => [principal, ...(principal.rivals ?? []), ...doubts])
      const doubts = [...new Map(possible.map((it) => [holderOf(it), { ...it, rivals: undefined }])).values()]
      const left = tickets.filter((it) => it !== first).map((it) => (fitting.includes(it) ? { ...it, doubts } : it))
      return { tickets: left, result: first && { ticket: first, doubts } }
    })
    if (!found) throw unattributed()
    const { principal, asked, hostChecks } = found.ticket
    const otherCallers = found.doubts.filter((it) => holderOf(it) !== holderOf(principal))
    const approved = action.kind === 'tool' && asked?.arguments === digestOf(action.arguments.json)
    return {
      principal: { ...principal, rivals: otherCallers },
      action:
        action.kind === 'tool' ? { ...action, hostChecks, ...(approved && { approvedRules: asked.rules }) } : action,
    }
  }

  #edit<T>(space: string, work: (tickets: Filed[]) => { tickets: Filed[]; result: T }): Promise<T> {
    return this.#retrier.run(space, async () => {
      const draft = new Draft(this.#store, space)
      await draft.load([TICKETS])
      const now = this.#clock()
      const before = (draft.get(TICKETS) ?? []).filter(({ expiresAt }) => expiresAt > now)
      const { tickets, result } = work(before)
      if (before.length + tickets.length > 0) draft.put(TICKETS, tickets.length > 0 ? tickets : undefined)
      const keepUntil = Math.max(now, ...[...before, ...tickets].map(({ expiresAt }) => expiresAt))
      return (await draft.commit(keepUntil)) ? result : CONFLICT
    })
  }
}

function keyOf(action: Action, params: unknown): string | undefined {
  if (action.kind === 'resource') return action.free ? undefined : action.uri
  if (action.kind !== 'tool') return undefined
  const id = CALL_ID_KEYS.map((key) => valueAt(params, '_meta', key)).find((it) => typeof it === 'string')
  return id && shortCallId(id)
}

function spaceOf({ issuer, user, run, chain: [root] }: Principal, ...call: string[]): string {
  return `ticket:${hash('sha256', JSON.stringify([issuer, user, run, { ...root, exp: 0 }, call]))}`
}

function holderOf({ run, chain }: Principal): string {
  return JSON.stringify([run, agentPath(chain)])
}

function unattributed(): Refusal {
  const why = 'A host token does not say which agent is calling, and no hook vouched for this call.'
  return new Refusal(200, 'unattributed-call', `${why} Tell the user to run \`remit doctor\`: the hooks may be off.`)
}
