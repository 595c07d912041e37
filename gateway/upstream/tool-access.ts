import { PointerTree, stepsOf } from '../facts/pointer.ts'
import { foldKey, valueAt } from '../json/value.ts'
import { ACCESS_LEVELS, type Access } from '../model/grant.ts'
import { fitsPattern, statedOf } from '../model/pattern.ts'
import type { AccessCase, Annotations, ToolFacts, UpstreamToolSettings } from '../model/policy-input.ts'
import { PRESETS } from './presets.ts'
import type { UpstreamSettings } from './transport.ts'

/** A tool as its server describes it, with MCP's defaults for the hints that it leaves out. */
export function describeTool(server: string, name: string, hints?: unknown): ToolFacts {
  const annotations = withDefaults(hints)
  return { server, name, access: accessOf(annotations), annotations }
}

/**
 * A tool's access is the operator's word, else the preset's, else the server's own. Where it depends on an argument,
 * `args` is the call's as JSON text. Without a call, as in a list, it is the least that any call could need.
 */
export function withOverrides(
  tool: ToolFacts,
  { tools, preset }: Pick<UpstreamSettings, 'tools' | 'preset'>,
  args?: string,
): ToolFacts {
  const stated = statedOf(tools, tool.name)
  const known = preset && PRESETS[preset](tool)
  if (!stated && !known) return tool
  const usual = stated?.access ?? known?.access ?? tool.access
  const cases = casesOf(stated, known?.when ?? [], usual)
  const [chosen, ...others] = casesThatApply(cases, usual, args)
  const access = chosen?.access ?? usual
  const onlyReads = chosen?.access === 'read'
  let effects = chosen?.effects ?? (onlyReads ? undefined : (stated?.effects ?? known?.effects))
  for (const other of others) if (other.effects) effects = [...new Set([...(effects ?? []), ...other.effects])]
  const writes = onlyReads ? undefined : (stated?.writes ?? known?.writes)
  return { ...tool, access, ...(effects && { effects }), ...(writes && { path_arguments: writes }) }
}

/** The most that a call of a tool could need. A case counts only if `inputSchema` may have its argument. */
export function mostAccess(
  tool: ToolFacts,
  { tools, preset }: Pick<UpstreamSettings, 'tools' | 'preset'>,
  inputSchema: unknown,
): Access {
  const stated = statedOf(tools, tool.name)
  const known = preset && PRESETS[preset](tool)
  const usual = stated?.access ?? known?.access ?? tool.access
  const properties = valueAt(inputSchema, 'properties')
  return casesOf(stated, known?.when ?? [], usual)
    .filter(({ argument }) => !properties || valueAt(properties, ...stepsOf(argument).slice(0, 1)) !== undefined)
    .reduce((most, { access }) => (rank(access) > rank(most) ? access : most), usual)
}

/**
 * An operator who states a tool's `access` or `when` has overruled the cases in which a preset would lower it.
 * The others guard something, such as a file that the call would overwrite, and stay.
 */
function casesOf(stated: UpstreamToolSettings | undefined, preset: AccessCase[], usual: Access): AccessCase[] {
  if (!stated?.access && !stated?.when) return preset
  const guards = preset.filter((it) => it.access !== 'read' && rank(it.access) >= rank(usual))
  return [...guards, ...(stated.when ?? [])]
}

/** The case with the highest access comes first. Without a call, only the case that lowers access most applies. */
function casesThatApply(cases: AccessCase[], usual: Access, args: string | undefined): AccessCase[] {
  if (cases.length === 0) return cases
  const ranked = cases.toSorted((a, b) => rank(a.access) - rank(b.access))
  if (args === undefined) return ranked.filter((it) => rank(it.access) < rank(usual)).slice(0, 1)
  const tree = new PointerTree(args)
  return ranked.filter((it) => applies(it, tree.valuesAt(it.argument), rank(it.access) < rank(usual))).reverse()
}

/**
 * Doubt always costs the caller. A case that lowers access needs exactly a listed value. One that raises it also takes
 * the key or the value in another letter case or type, since servers such as GitHub's accept those.
 */
function applies({ one_of, glob }: AccessCase, values: string[] | undefined, lowers: boolean): boolean {
  if (values === undefined || (values.length === 1 && values[0] === 'null')) return false
  if (values.length === 0) return !lowers
  if (!one_of && !glob) return true
  const spelling = (it: unknown): unknown => (lowers ? it : foldKey(String(it).trim()))
  const listed = (json: string): boolean => {
    const parsed: unknown = JSON.parse(json)
    if (typeof parsed === 'object') return !lowers
    const value = spelling(parsed)
    if (one_of?.some((it) => spelling(it) === value)) return true
    return typeof value === 'string' && glob?.some((it) => fitsPattern(String(spelling(it)), value)) === true
  }
  return lowers ? values.every(listed) : values.some(listed)
}

function rank(access: Access): number {
  return ACCESS_LEVELS.indexOf(access)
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
