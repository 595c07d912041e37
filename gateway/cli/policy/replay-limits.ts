// The parts of a configuration that a replay can try on a log. They are read alone, so it needs none of the credentials.
import { z } from 'zod'
import { flowsSchema } from '../../config/flow-schema.ts'
import { agentsSchema, hostsSchema, subagentsSchema } from '../../config/limits-schema.ts'
import { mapOf } from '../../config/values.ts'
import { RemitError } from '../../model/errors.ts'
import { labelsSchema } from '../../model/labels.ts'
import { check, summarise } from '../../model/problems.ts'
import { configPath, type PolicyOptions, uncheckedConfig } from './settings.ts'

const labelled = z.object({ labels: labelsSchema.optional() })

const limitsSchema = z.object({
  subagents: subagentsSchema,
  agents: agentsSchema.optional(),
  flows: flowsSchema.optional(),
  hosts: hostsSchema(z.string()),
  upstreams: mapOf(z.string(), labelled.extend({ tools: mapOf(z.string(), labelled).optional() })).default({}),
  policy: z.unknown().optional(),
})

export type ReplayLimits = z.output<typeof limitsSchema>

export function readReplayLimits(options: PolicyOptions): ReplayLimits {
  const checked = check(limitsSchema, uncheckedConfig(options))
  if (checked.ok) return checked.value
  throw new RemitError('invalid-config', `${configPath(options)}: ${summarise(checked.problems)}`)
}
