// The parts of a configuration that a replay can try on a log. They are read alone, so it needs none of the credentials.
import { z } from 'zod'
import { flowsSchema } from '../../config/flow-schema.ts'
import { agentsSchema, hostsSchema, subagentsSchema, upstreamToolSchema } from '../../config/limits-schema.ts'
import { mapOf } from '../../config/values.ts'
import { RemitError } from '../../model/errors.ts'
import { labelsSchema } from '../../model/labels.ts'
import { check, summarise } from '../../model/problems.ts'
import { PRESET_NAMES } from '../../upstream/presets.ts'
import { configPath, type PolicyOptions, uncheckedConfig } from './settings.ts'

const upstreamSchema = z.object({
  labels: labelsSchema.optional(),
  preset: z.enum(PRESET_NAMES).optional(),
  tools: mapOf(z.string(), upstreamToolSchema).optional(),
})

const limitsSchema = z.object({
  subagents: subagentsSchema,
  agents: agentsSchema.optional(),
  flows: flowsSchema.optional(),
  hosts: hostsSchema(z.string()),
  upstreams: mapOf(z.string(), upstreamSchema).default({}),
  policy: z.unknown().optional(),
})

export type ReplayLimits = z.output<typeof limitsSchema>

export function readReplayLimits(options: PolicyOptions): ReplayLimits {
  const checked = check(limitsSchema, uncheckedConfig(options))
  if (checked.ok) return checked.value
  throw new RemitError('invalid-config', `${configPath(options)}: ${summarise(checked.problems)}`)
}
