import { wire as claudeCode } from '../../hosts/claude-code/wire.ts'
import { wire as codex } from '../../hosts/codex/wire.ts'
import type { App } from '../../http/listener.ts'
import type { Action } from '../../model/action.ts'
import type { Principal } from '../../model/chain.ts'
import { hookDoor } from './door.ts'
import type { HostParts } from './parts.ts'
import { Tickets } from './tickets.ts'

export interface Hosts {
  door: App
  /** Who made a host token's MCP call, from its JSON-RPC `params`. Throws a `Refusal` if no hook vouched for it. */
  attribute(principal: Principal, action: Action, params: unknown): Promise<{ principal: Principal; action: Action }>
}

export function openHosts(parts: HostParts): Hosts {
  const tickets = new Tickets(parts.store, parts.clock)
  return {
    door: hookDoor([claudeCode, codex], tickets, parts),
    attribute: (principal, action, params) => tickets.redeem(principal, action, params),
  }
}
