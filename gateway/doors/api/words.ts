// The user's words, for orchestrators: the limits that they state, and the briefing that carries them to a sub-agent.
import { z } from 'zod'
import { readRequest } from '../../http/json-request.ts'
import { Refusal } from '../../http/refusal.ts'
import { plainString } from '../../model/grant.ts'
import type { ApiHandler } from './route.ts'

/** The limit is in characters. Reading takes the gateway's one thread, and a longer text is mostly pasted material. */
const MAX_INSTRUCTION = 16_384

const readingSchema = z.strictObject({
  instruction: plainString.max(MAX_INSTRUCTION).optional(),
  folder: plainString.max(1024).startsWith('/', 'expected an absolute folder, such as /srv/app').optional(),
})

/** `POST /v1/limits`: reads a text, or else the run's instruction. It enforces nothing, and never asks the gateway's disk. */
export const readInstruction: ApiHandler = async ({ now, caller, incoming }) => {
  const { value } = await readRequest(incoming, readingSchema, now.config.limits)
  const instruction = value.instruction ?? caller.shown.instruction
  if (instruction === undefined)
    throw new Refusal(400, 'invalid-request', 'This run has no instruction. Send the text to read as "instruction".')
  const { describeLimits, readLimits } = await import('../../facts/instruction/index.ts')
  const limits = readLimits(instruction, { folder: value.folder, readOnlyPhrases: now.config.hosts.read_only_phrases })
  return Response.json({ limits, summary: describeLimits(limits) })
}

/** `GET /v1/briefing`: the user's words and the caller's own limits, as a host's sub-agent gets them. */
export const briefAgent: ApiHandler = async ({ now, caller }) => {
  const { briefingOf } = await import('../hooks/briefing.ts')
  return Response.json({ briefing: (await briefingOf(now, caller)) ?? 'Remit sets no limits on this task.' })
}
