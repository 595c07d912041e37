import type { IncomingMessage } from 'node:http'
import type { z } from 'zod'
import { check, summarise } from '../model/problems.ts'
import { type BodyLimits, duplicateMessage, type JsonBody, readJson } from './body.ts'
import { Refusal } from './refusal.ts'

/** A request's body, checked against a schema. Any media type will do, since no cookie could authenticate a form. */
export async function readRequest<T>(
  request: IncomingMessage,
  schema: z.ZodType<T>,
  limits: BodyLimits,
): Promise<{ value: T; text: string; body: JsonBody }> {
  const body = await readJson(request, limits, '{}')
  const { text, value, duplicate } = body
  if (duplicate) throw new Refusal(400, 'invalid-request', duplicateMessage(duplicate))
  const result = check(schema, value)
  if (!result.ok) throw new Refusal(400, 'invalid-request', `The request is invalid: ${summarise(result.problems)}`)
  return { value: result.value, text, body }
}
