// Who is using the admin routes, what they may do, and the record of what they did.
import type { HttpBindings } from '@hono/node-server'
import { z } from 'zod'
import { Refusal } from '../../http/refusal.ts'
import { messageOf } from '../../model/errors.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'

/** A viewer sees every run. An approver sees and answers every approval, and nothing else. An admin may do all. */
export const ROLES = ['viewer', 'approver', 'admin'] as const
export type Role = (typeof ROLES)[number]

export interface Operator {
  /** What the log's `by` says. */
  name: string
  /** Their identity provider. The admin token has none. */
  issuer?: string
  roles: Role[]
  /** Whether they are the user on whose behalf a run acts. */
  owns(run: Owned): boolean
}

export interface Owned {
  issuer?: string
  user: string
}

export type AdminEnv = { Bindings: HttpBindings; Variables: { operator: Operator } }

export const ADMIN_TOKEN_HOLDER: Operator = { name: 'admin-token', roles: ['admin'], owns: () => false }

/** Why a person answered or revoked. A denial's reason is passed to the model. */
export const reasonSchema = z
  .string()
  .trim()
  .max(1000)
  .optional()
  .transform((text) => text || undefined)

export function hasRole({ roles }: Operator, role: Role): boolean {
  return roles.includes(role) || roles.includes('admin')
}

export function maySee(operator: Operator, run: Owned): boolean {
  return hasRole(operator, 'viewer') || operator.owns(run)
}

export function mayAnswer(operator: Operator, run: Owned): boolean {
  return hasRole(operator, 'approver') || operator.owns(run)
}

export function maySeeApproval(operator: Operator, run: Owned): boolean {
  return maySee(operator, run) || mayAnswer(operator, run)
}

/** Logs the attempt, and returns the error to throw. */
export function forbidden({ recorder }: Snapshot, { name, issuer }: Operator, what: string, needs: Role): Refusal {
  recorder.tryAdmin({ action: 'refused', by: name, by_issuer: issuer, reason: `may not ${what}` })
  return new Refusal(403, 'not-owner', `${name} may not ${what}. That takes the ${needs} role.`)
}

/** Writes the record first, so that nothing is approved or lifted without one. A second record says if it then failed. */
export async function logged<T>(
  { recorder, masker }: Snapshot,
  { name: by, issuer: by_issuer }: Operator,
  record: { action: string; run_id: string; run: string; user: string; reason?: string } & Record<string, unknown>,
  work: () => Promise<T>,
): Promise<T> {
  const about = { ...record, by, by_issuer, reason: record.reason && masker.text(record.reason) }
  await recorder.admin(about)
  try {
    return await work()
  } catch (error) {
    recorder.tryAdmin({ ...about, action: 'failed', attempted: record.action, error: messageOf(error) })
    throw error
  }
}
