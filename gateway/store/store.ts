import { messageOf, RemitError } from '../model/errors.ts'

/** It is raised with any change of layout that an earlier release would misread. A store of a later version is refused, never rewritten. */
export const SCHEMA_VERSION = 1

/** Applied whole or not at all. An undefined value is an absent field. */
export interface Change {
  /** The change applies only if these fields still hold these values. */
  expect: Map<string, string | undefined>
  set: Map<string, string | undefined>
  /** Counters to add to. The change applies only if none would pass its `max`. */
  add: { field: string; by: number; max?: number }[]
  /** The space is dropped whole at this time, in milliseconds, unless an earlier change named a later one. */
  keepUntil: number
  /** It may use room that other changes may not, so that a run can still be stopped when the store is full. */
  essential?: boolean
}

/** Named spaces of string fields. Each method is atomic, and throws `store-unavailable` on any fault. */
export interface Store {
  read(space: string, fields: readonly string[]): Promise<(string | undefined)[]>
  readAll(space: string): Promise<Map<string, string>>
  /** False if an expectation or a maximum stopped it. */
  commit(space: string, change: Change): Promise<boolean>
  /** The names of the spaces that start with a prefix of letters and colons, in no order. */
  spaces(prefix: string): Promise<string[]>
  close(): Promise<void>
  /** Finds runs by an index. Without it, each search reads every run. */
  findRuns?(query: RunQuery): Promise<RunPosition[]>
  /** Why the store takes only essential changes now, if it is full. Throws if any part of it cannot be used. */
  whyFull?(): Promise<string | undefined>
  /** The time by which it erases things, which a jump of the clock does not move. */
  steadyTime?(): number
}

/** Runs come newest first, except that a search by `name` or `idPrefix` has no order and no `after`. */
export interface RunQuery {
  name?: string
  user?: string
  /** Hexadecimal digits. It goes with no other condition. */
  idPrefix?: string
  after?: RunPosition
  limit: number
}

/** A run's place in the list. The store may name one that has just gone, so the caller reads each. */
export interface RunPosition {
  id: string
  startedAt: number
}

/** All that a store knows of runs: their spaces' prefix, and the field whose `run`, `user` and `startedAt` it indexes. */
export const RUN_SPACE = 'run:'
export const RUN_DESCRIPTION = 'about'

export function unavailable(cause: unknown): RemitError {
  if (cause instanceof RemitError && cause.code === 'store-unavailable') return cause
  return new RemitError('store-unavailable', `The store is unavailable: ${messageOf(cause)}`, { cause })
}

export function wrongSchema(where: string, found: unknown): RemitError {
  return new RemitError(
    'invalid-config',
    `${where} has schema version ${found}, and this Remit knows ${SCHEMA_VERSION}. Upgrade Remit, or use another store.`,
  )
}
