import { GATEWAY_ITSELF } from './transport.ts'

export interface SessionCap {
  /** The name of the setting, whose twin ends in `_per_user`. */
  setting: 'max_sessions' | 'max_processes'
  total: number
  perUser?: number
}

/** A session that counts towards the cap. */
export interface Occupant {
  user: string
  lastActive: number
  /** Nobody seems to be using it, so it may be evicted. */
  spare: boolean
  evict(): void
}

/** Most clients never end their session, so at a cap the one that has been idle longest makes way. */
export function makeRoom(occupants: Iterable<Occupant>, user: string, cap: SessionCap): string | undefined {
  if (user === GATEWAY_ITSELF) return undefined
  const { setting, total, perUser = Infinity } = cap
  const all = [...occupants].filter((it) => it.user !== GATEWAY_ITSELF)
  const own = all.filter((it) => it.user === user)
  const ownFull = own.length >= perUser
  if (!ownFull && all.length < total) return undefined
  const [oldest] = (ownFull ? own : all).filter((it) => it.spare).sort((a, b) => a.lastActive - b.lastActive)
  oldest?.evict()
  const limit = ownFull ? `${setting}_per_user, ${perUser}` : `${setting}, ${total}`
  return oldest ? undefined : `is at its limit of sessions (${limit}); end one, or try again later`
}
