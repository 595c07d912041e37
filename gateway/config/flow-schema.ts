import { existsSync, statSync } from 'node:fs'
import { z } from 'zod'
import { effectsSchema, patternsSchema } from '../model/grant.ts'
import { type Flow, labelsSchema, type ResultActions } from '../model/labels.ts'

export const flowsSchema: z.ZodType<Flow[]> = z
  .array(
    z
      .strictObject({
        after: labelsSchema.min(1, 'expected at least one label, such as [private]'),
        tools: patternsSchema.min(1, 'expected at least one pattern, such as "mail/send*"').optional(),
        effects: effectsSchema.optional(),
        action: z.enum(['block', 'ask', 'warn']).default('block'),
      })
      .refine(
        ({ tools, effects }) => tools || effects?.length,
        'expected tools or effects, which say what the flow limits',
      ),
  )
  .max(1000, 'expected at most 1000 flows')

const action = z.enum(['allow', 'observe', 'redact', 'block']).optional()

export const resultsSchema: z.ZodType<ResultActions> = z.strictObject({
  secret: action,
  card: action,
  iban: action,
  ssn: action,
  email: action,
  phone: action,
})

/** The file may not exist yet. Its `stamp` makes a configuration differ when the pins do, so that it is reloaded. */
export function pinsSchema(path: z.ZodType<string>): z.ZodType<{ file: string; stamp?: string }> {
  return path.transform((file) => {
    const stats = existsSync(file) ? statSync(file, { bigint: true, throwIfNoEntry: false }) : undefined
    return { file, stamp: stats && `${stats.ino}:${stats.size}:${stats.mtimeNs}` }
  })
}
