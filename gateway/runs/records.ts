// What the store holds. Each run is one space. Times are in milliseconds, except `exp`, which is in seconds as in a token.
// These shapes are part of the store's schema version.

import { hash } from 'node:crypto'
import type { Reason } from '../model/decision.ts'
import type { Grant } from '../model/grant.ts'
import type { HeldLabel } from '../model/labels.ts'
import { RUN_DESCRIPTION } from '../store/store.ts'

/** The name of a field, tagged with what it holds. */
export type Field<T> = string & { readonly holds?: T }

export interface Narrowing {
  id: string
  grant: Grant
  at: number
  by: 'root' | 'admin' | 'user'
  liftedAt?: number
  /** For a narrowing by the user: what they said, masked, and what it comes to, such as "no pushing". */
  words?: string
  summary?: string
  /** How far their words reach is unclear, so the first call that would break it is put to them. */
  unclear?: boolean
  /** They said to ask first, so a yes allows one call and lifts nothing. */
  untilAgreed?: boolean
  /** When they first sent a newer prompt that did not restate it. */
  supersededAt?: number
}

/** Read on every call, so it holds only what a decision needs. */
export interface RunRecord {
  /** The latest expiry that any of its tokens has shown. */
  exp: number
  endedAt?: number
  revokedBy?: string
  narrowings: Narrowing[]
  /** Every agent holds these, since a message with no known recipient carried them. */
  labels?: readonly HeldLabel[]
  /** The tools that the user has allowed to a host's sub-agents. */
  allowedTools?: string[]
}

export interface RunIdentity {
  issuer: string
  user: string
  run: string
}

export interface RunDescription extends RunIdentity {
  instruction?: string
  startedAt: number
}

export interface Admission {
  number: number
  since: number
  /** The latest expiry that its delegation has shown. */
  exp: number
  /** A digest of its type and grants, which a renewal must match. */
  terms: string
  /** The narrowings in force at its launch, which it keeps. */
  narrowings: string[]
  /** Its labels do not reach its ancestors. */
  quarantine?: true
}

/** An agent can be ended without ever having been admitted. */
export interface AgentRecord {
  admission?: Admission
  labels?: readonly HeldLabel[]
  endedAt?: number
  /** Its parent ended it in the ordinary way, and nobody has revoked it. */
  finished?: boolean
  revokedBy?: string
}

export interface AgentDescription {
  type?: string
  task?: string
  grant?: Grant
  self_grant?: Grant
}

export interface ChildrenRecord {
  launched: number
  /** The children that hold a concurrency slot, each with the time that it frees. Kept only under `max_concurrent`. */
  slots: [id: string, until: number][]
}

type Path = readonly string[]

/** Past this, the user is asked again about the oldest. */
const MAX_ALLOWED_TOOLS = 200

export { RUN_SPACE } from '../store/store.ts'
export const AGENT_FIELD = 'agent:'

export const fields = {
  run: 'run' as Field<RunRecord>,
  runDescription: RUN_DESCRIPTION as Field<RunDescription>,
  subagents: 'subagents' as Field<number>,
  /** How many ids were ended without having been seen. */
  unseenEnded: 'unseen-ended' as Field<number>,
  /** Allowed calls by `server/tool`. They are counted only while the operator's policy reads them. */
  toolCalls: 'tool-calls' as Field<Record<string, number>>,
  agent: (path: Path): Field<AgentRecord> => AGENT_FIELD + JSON.stringify(path),
  agentDescription: (path: Path): Field<AgentDescription> => `about:${JSON.stringify(path)}`,
  children: (path: Path): Field<ChildrenRecord> => `children:${JSON.stringify(path)}`,
  calls: (path: Path): Field<number> => `calls:${JSON.stringify(path)}`,
  ownCalls: (path: Path): Field<number> => `own-calls:${JSON.stringify(path)}`,
  narrowedCalls: (id: string): Field<number> => `narrowed-calls:${id}`,
}

/** The run after a person's yes to these questions. */
export function afterYes(
  run: RunRecord,
  questions: readonly Pick<Reason, 'lifts' | 'allows'>[],
  now: number,
): RunRecord {
  const lifts = ({ id }: Narrowing): boolean => questions.some((it) => it.lifts === id)
  const allowed = new Set([...(run.allowedTools ?? []), ...questions.flatMap(({ allows }) => allows ?? [])])
  return {
    ...run,
    narrowings: run.narrowings.map((it) => (lifts(it) ? { liftedAt: now, ...it } : it)),
    allowedTools: allowed.size > 0 ? [...allowed].slice(-MAX_ALLOWED_TOOLS) : undefined,
  }
}

/** A run's id in the store and on the admin routes. */
export function runId({ issuer, user, run }: RunIdentity): string {
  return hash('sha256', JSON.stringify([issuer, user, run])).slice(0, 32)
}
