import { randomBytes } from 'node:crypto'
import { type Chain, chainExpiry, type Link } from '../model/chain.ts'
import { DURATION_HINT, type Duration, parseDuration } from '../model/duration.ts'
import { RemitError } from '../model/errors.ts'

const DEFAULT_TTL_SECONDS = 3600

const KEYS = ['agent', 'type', 'task', 'grant', 'self_grant', 'quarantine', 'ttl']

export interface LinkRequest extends Omit<Link, 'agent' | 'exp'> {
  agent?: string
  ttl?: Duration
}

/** The link for a new agent, which never outlasts the chain above it. `now` is in milliseconds. */
export function newLink(request: LinkRequest, now: number, parent?: Chain): Link {
  const { type, task, grant, self_grant, quarantine } = request
  // A limit under a mistyped key, such as `grants`, would otherwise be dropped and leave the agent with more.
  const unknown = Object.keys(request).find((key) => !KEYS.includes(key))
  if (unknown) throw new RemitError('invalid-usage', `${unknown}: unknown option; a link takes ${KEYS.join(', ')}`)
  const seconds = parseDuration(request.ttl ?? DEFAULT_TTL_SECONDS)
  if (seconds === undefined) throw new RemitError('invalid-usage', `ttl: ${DURATION_HINT}`)
  const exp = Math.min(Math.floor(now / 1000) + Math.ceil(seconds), parent ? chainExpiry(parent) : Infinity)
  const agent =
    request.agent ?? (parent ? `${String(type ?? 'agent').slice(0, 64)}-${randomBytes(6).toString('hex')}` : 'main')
  return { agent, type, task, exp, grant, self_grant, quarantine: quarantine || undefined }
}
