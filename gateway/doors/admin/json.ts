// How the admin routes read a query, and answer with JSON.
import type { Context } from 'hono'
import type { z } from 'zod'
import { Refusal } from '../../http/refusal.ts'
import { stringifyExact } from '../../json/exact.ts'
import { check, summarise } from '../../model/problems.ts'

/** Checks a query or a part of the path, as `readRequest` checks a body. */
export function parseInput<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = check(schema, value)
  if (!result.ok) throw new Refusal(400, 'invalid-request', `The request is invalid: ${summarise(result.problems)}`)
  return result.value
}

/** As `c.json`, for an answer that holds a call's arguments, whose numbers keep the digits that were sent. */
export function exactJson(c: Context, value: object): Response {
  return c.body(stringifyExact(value), 200, { 'content-type': 'application/json' })
}
