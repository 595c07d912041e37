import { valueAt } from '../json/value.ts'
import type { Access } from '../model/grant.ts'
import type { Annotations, ToolFacts } from '../model/policy-input.ts'
import { PRESETS } from './presets.ts'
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
  const stated = tools && Object.hasOwn(tools, tool.name) ? tools[tool.name]?.access : undefined
  const access = stated ?? (preset && PRESETS[preset].get(tool.name))
  return access ? { ...tool, access } : tool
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
