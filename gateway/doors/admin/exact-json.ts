import type { Context } from 'hono'
import { stringifyExact } from '../../json/exact.ts'

/** As `c.json`, for an answer that holds a call's arguments, whose numbers keep the digits that were sent. */
export function exactJson(c: Context, value: object): Response {
  return c.body(stringifyExact(value), 200, { 'content-type': 'application/json' })
}
