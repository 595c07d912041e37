// All that the console can do to a run. Each is an admin route, and so is in the decision log.
import type { AccountRow, HeldRow, NarrowingRow } from '../observe/shapes.ts'
import { ask } from './session.ts'
import { count, plain } from './wording.ts'

export interface Change {
  /** The question to ask first, if the change loosens a limit or cannot be undone. */
  confirm?: { title: string; text: string; button: string; danger?: boolean }
  /** `reason` is what was typed into the question, if it is a dangerous one. */
  send(reason?: string): Promise<unknown>
  done: string
}

export type Propose = (change: Change) => void

export function rulesOf({ reasons }: HeldRow): string {
  return plain([...new Set(reasons.map(({ rule }) => rule))].join(', '))
}

export function answer(call: HeldRow, body: { approve: boolean; scope: 'call' | 'agent'; reason: string }): Change {
  const { id, action, agent, obstacles } = call
  const name = plain(agent.at(-1) ?? '')
  const wide = `Until the approval expires, each call of this agent that is held only by ${rulesOf(call)} goes through, whatever its tool and arguments.`
  const text = [...obstacles, ...(body.scope === 'agent' ? [wide] : [])].join(' ')
  const title = obstacles.length > 0 ? 'Approve anyway?' : `Approve for ${name}?`
  const approved =
    obstacles.length > 0 ? `Approved. ${obstacles.join(' ')}` : `Approved. ${name} may run ${plain(action)}.`
  return {
    confirm: body.approve && text ? { title, text, button: 'Approve' } : undefined,
    send: () => ask(`approvals/${id}`, 'POST', body),
    done: body.approve ? approved : `Denied ${plain(action)}.`,
  }
}

export function withdraw({ id, agent }: HeldRow): Change {
  return {
    send: () => ask(`approvals/${id}`, 'DELETE'),
    done: `Withdrawn. The next such call of ${plain(agent.at(-1) ?? '')} is held again.`,
  }
}

export function revoke(run: string, agent: string[], descendants: number): Change {
  const name = plain(agent.at(-1) ?? '')
  const who = descendants > 0 ? `This agent and the ${count(descendants, 'sub-agent')} below it` : 'This agent'
  const text = `${who} will be refused from the next call on. This cannot be undone.`
  return {
    confirm: { title: `Revoke ${name}?`, text, button: 'Revoke', danger: true },
    send: (reason) => ask(`runs/${run}/revoke`, 'POST', { agent, reason }),
    done: `Revoked ${name}.`,
  }
}

export function endRun(run: string): Change {
  const text = 'Every agent in it will be refused from the next call on. This cannot be undone.'
  return {
    confirm: { title: 'End this run?', text, button: 'End run', danger: true },
    send: (reason) => ask(`runs/${run}/revoke`, 'POST', { reason }),
    done: 'The run has ended.',
  }
}

export function makeReadOnly(run: string): Change {
  return {
    send: () => ask(`runs/${run}/narrowings`, 'POST', { grant: { access: 'read' } }),
    done: 'The run is read-only.',
  }
}

export function lift(run: string, { id, by }: NarrowingRow): Change {
  const whose = by === 'user' ? "It came from the user's own words. " : ''
  const text = `${whose}Sub-agents launched under it keep it. The others are no longer bound by it.`
  return {
    confirm: { title: `Lift narrowing ${id}?`, text, button: 'Lift' },
    send: () => ask(`runs/${run}/narrowings/${id}`, 'DELETE'),
    done: `Lifted narrowing ${id}.`,
  }
}

export function removeLabel(run: string, label: string): Change {
  const text = 'Every agent of this run loses it, and flows stop limiting them for it. They still know what they read.'
  return {
    confirm: { title: `Remove the label ${label}?`, text, button: 'Remove' },
    send: () => ask(`runs/${run}/labels/${encodeURIComponent(label)}`, 'DELETE'),
    done: `Removed the label ${label}.`,
  }
}

export function disconnect({ id, user, upstream }: AccountRow): Change {
  const text = `Their agents' calls to ${plain(upstream)} will be refused until they connect again.`
  return {
    confirm: { title: `Disconnect ${plain(user)}?`, text, button: 'Disconnect' },
    send: () => ask(`credentials/${encodeURIComponent(id)}/${encodeURIComponent(upstream)}`, 'DELETE'),
    done: `Disconnected ${plain(user)} from ${plain(upstream)}.`,
  }
}
