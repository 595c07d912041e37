import { z } from 'zod'
import { MAX_CHAIN_LINKS, nameSchema } from '../model/chain.ts'
import { durationSchema } from '../model/duration.ts'
import { accessSchema, effectsSchema, grantSchema, patternsSchema, pointerSchema } from '../model/grant.ts'
import { labelsSchema } from '../model/labels.ts'
import type { AgentEntry, HandoffAction, OperatorLimits, SubagentLimits } from '../model/limits.ts'
import type { ToolSettings, UpstreamToolSettings } from '../model/policy-input.ts'
import { flag, mapOf, section, wholeNumber } from './values.ts'

const maxAge = z.union([z.literal('none'), durationSchema])

export const subagentsSchema: z.ZodType<SubagentLimits> = section(
  z.strictObject({
    max_launches: wholeNumber(0).optional(),
    max_concurrent: wholeNumber(0).optional(),
    max_per_run: wholeNumber(0).default(1000),
    max_depth: wholeNumber(0, MAX_CHAIN_LINKS - 1).default(3),
    max_age: maxAge.optional(),
    deny_tools: patternsSchema.optional(),
    unstated_writes: z.enum(['ask', 'allow', 'deny']).optional(),
  }),
).transform(({ unstated_writes, ...limits }) => ({
  ...limits,
  unstated_writes: unstated_writes ?? 'ask',
  unstated_writes_unset: !unstated_writes,
}))

export const agentsSchema: z.ZodType<Record<string, AgentEntry>> = mapOf(
  nameSchema.refine((type) => type === '*' || !type.includes('*'), 'expected an exact type, or "*" alone'),
  section(
    z.strictObject({ grant: grantSchema.optional(), self_grant: grantSchema.optional(), max_age: maxAge.optional() }),
  ),
)

const action = z
  .enum(['allow', 'observe', 'warn', 'ask', 'step_up', 'redact', 'block'])
  .transform((it): HandoffAction => (it === 'step_up' || it === 'redact' ? 'ask' : it))
  .optional()

const actions = { secret: action, card: action, iban: action, ssn: action, email: action, phone: action }

export const handoffsSchema: z.ZodType<OperatorLimits['handoffs']> = z.strictObject({
  ...actions,
  per_subagent: mapOf(nameSchema, z.strictObject(actions)).optional(),
})

const toolShape = {
  access: accessSchema.optional(),
  labels: labelsSchema.optional(),
  effects: effectsSchema.optional(),
  writes: z.array(pointerSchema).optional(),
}

const accessCaseSchema = z.strictObject({
  argument: pointerSchema,
  one_of: z.array(z.union([z.string(), z.number(), z.boolean()])).optional(),
  glob: z.union([z.string().transform((it) => [it]), z.array(z.string())]).optional(),
  access: accessSchema,
  effects: effectsSchema.optional(),
})

const toolSettingsSchema: z.ZodType<ToolSettings> = z.strictObject(toolShape)

export const upstreamToolSchema: z.ZodType<UpstreamToolSettings> = z.strictObject({
  ...toolShape,
  when: z.array(accessCaseSchema).optional(),
  unlisted: flag.optional(),
})

export function hostsSchema(path: z.ZodType<string>) {
  return section(
    z.strictObject({
      tools: mapOf(z.string(), toolSettingsSchema).default({}),
      commands: mapOf(
        z.string(),
        z.strictObject({ access: accessSchema, remote: flag.optional(), effects: effectsSchema.optional() }),
      ).default({}),
      confine: z.enum(['auto', 'off']).default('auto'),
      scratch_dirs: z.array(path).default([]),
      read_only_phrases: z.array(z.string().trim().min(1, 'expected a phrase')).default([]),
    }),
  )
}
