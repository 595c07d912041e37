import { valueAt } from '../json/value.ts'
import type { Access } from '../model/grant.ts'
import { statedOf } from '../model/pattern.ts'
import type { Annotations, ToolFacts } from '../model/policy-input.ts'
import { githubEffects, PRESETS } from './presets.ts'
import type { UpstreamSettings } from './transport.ts'

/** A tool as its server describes it, with MCP's defaults for the hints that it leaves out. */
export function describeTool(server: string, name: string, hints?: unknown): ToolFacts {
  const annotations = withDefaults(hints)
  return { server, name, access: accessOf(annotations), annotations }
}

/** A tool's access is the operator's word, else the preset's, else the server's own. */
export function withOverrides(
  tool: ToolFacts,
  { tools, preset }: Pick<UpstreamSettings, 'tools' | 'preset'>,
): ToolFacts {
  const stated = statedOf(tools, tool.name)
  if (!stated && !preset) return tool
  const access = stated?.access ?? (preset && PRESETS[preset].get(tool.name)) ?? tool.access
  const effects = stated?.effects ?? (preset && tool.access !== 'read' ? githubEffects(tool.name) : undefined)
  return { ...tool, access, ...(effects && { effects }), ...(stated?.writes && { path_arguments: stated.writes }) }
}

function withDefaults(hints: unknown): Annotations {
  const readOnlyHint = valueAt(hints, 'readOnlyHint') === true
  return {
    readOnlyHint,
    destructiveHint: !readOnlyHint && valueAt(hints, 'destructiveHint') !== false,
    idempotentHint: valueAt(hints, 'idempotentHint') === true,
    openWorldHint: valueAt(hints, 'openWorldHint') !== false,
  }
}

function accessOf({ readOnlyHint, destructiveHint }: Annotations): Access {
  return readOnlyHint ? 'read' : destructiveHint ? 'destructive' : 'write'
}
