// The parts of a configuration that a replay can try on a log. They are read alone, so it needs none of the credentials.

import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import { parse } from 'yaml'
import { z } from 'zod'
import { expand } from '../../config/expand.ts'
import { flowsSchema } from '../../config/flow-schema.ts'
import { agentsSchema, hostsSchema, subagentsSchema } from '../../config/limits-schema.ts'
import { mapOf } from '../../config/values.ts'
import { RemitError } from '../../model/errors.ts'
import { labelsSchema } from '../../model/labels.ts'
import { check, summarise } from '../../model/problems.ts'
import { configPath, type PolicyOptions, readConfigFile } from './settings.ts'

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
  const file = configPath(options)
  const whole =
    options.config !== undefined || existsSync(file) ? readConfigFile(file, (text) => parse(text, { merge: true })) : {}
  // A reference that cannot be filled in stays as it is, which matters only where these parts hold one.
  const checked = check(limitsSchema, expand(whole ?? {}, dirname(file), process.env).value)
  if (checked.ok) return checked.value
  throw new RemitError('invalid-config', `${file}: ${summarise(checked.problems)}`)
}
