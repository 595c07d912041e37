import { elements, isArrayText, members, objectText } from '../json/text.ts'
import { foldKey, isObject, type JsonObject } from '../json/value.ts'
import type { Arguments } from '../model/action.ts'
import { isLarge, offload } from '../model/offload.ts'
import { childPointer } from './pointer.ts'
import { type Budget, FREE_FORM, kindOf, type Layout, Shape, typeOf } from './schema-shape.ts'

// Past these bounds the arguments are refused, never waved through.
const BASE_STEPS = 1_000_000
const STEPS_PER_BYTE = 4
/** A schema that refers to itself unfolds without end, so what is known of one is kept only while it is small. */
const MAX_KEPT = 500

const NO_SCHEMA = {}
const kept = new WeakMap<object, { shape: Shape; budget: Budget }>()

type Key = string | number
/** The members to leave out of a value (`true`), and the parts of it that have some. */
type Unset = Map<Key, Unset | true>

export interface ArgumentCheck {
  /** Why a policy could misread the arguments. */
  fault?: string
  /** The arguments without each `null` that stands for a member left out, as JSON text. Absent if there is none. */
  withoutNulls?: string
}

interface Fault {
  /** From the faulty value up to the arguments. */
  keys: Key[]
  problem: string
}

/**
 * Finds what a policy could misread in these arguments. A Rego rule is silently undefined on a value of an
 * unexpected type, and misses a key in another letter case that the upstream's decoder accepts.
 * Only types and key spelling are checked: all else in the schema is the upstream's to enforce.
 */
export function examine({ value, json }: Arguments, schema: unknown): ArgumentCheck {
  const root = isObject(schema) ? schema : NO_SCHEMA
  const { shape, budget } = kept.get(root) ?? keep(root)
  budget.steps = BASE_STEPS + STEPS_PER_BYTE * json.length
  const found = visit(value, shape, budget, true)
  if (budget.steps < 0 || budget.built > MAX_KEPT) kept.delete(root)
  if (budget.steps < 0) return { fault: 'The arguments are too intricate to check against the schema of the tool.' }
  if (!isFault(found)) return { withoutNulls: found && without(json, found) }
  return {
    fault: `Argument ${found.keys.reduceRight<string>(childPointer, '') || '/'} ${found.problem}.`.slice(0, 1000),
  }
}

/** The same for a call's arguments. Large ones are checked in the worker thread. */
export function checkArguments(args: Arguments, schema?: unknown): ArgumentCheck | Promise<ArgumentCheck> {
  if (!isLarge(args.json)) return examine(args, schema)
  return offload<typeof examineText>('facts/argument-shape.js', 'examineText', args.json, JSON.stringify(schema))
}

export function examineText(json: string, schema = '{}'): ArgumentCheck {
  return examine({ value: JSON.parse(json), json }, JSON.parse(schema))
}

/**
 * For a tool with no schema, where only two spellings of one key can be told. Only the operator's Rego could misread
 * those below the top level, so without `rego` they pass there.
 */
export async function findTwinKeys(args: Arguments, rego: boolean): Promise<string | undefined> {
  return (await checkArguments(args, rego ? undefined : FREE_FORM)).fault
}

function keep(root: JsonObject): { shape: Shape; budget: Budget } {
  const budget = { root, steps: 0, built: 0 }
  const entry = { shape: new Shape([root], budget), budget }
  kept.set(root, entry)
  return entry
}

function visit(value: unknown, shape: Shape, budget: Budget, top = false): Fault | Unset | undefined {
  const { layouts, expected } = shape.optionsFor(kindOf(value))
  if (--budget.steps < 0 || layouts.length === 0) {
    return { keys: [], problem: `is of type ${typeOf(value)}, but the tool takes ${[...expected].join(' or ')}` }
  }
  if (typeof value !== 'object' || value === null) return undefined
  let first: Fault | undefined
  for (const layout of layouts) {
    const found = Array.isArray(value)
      ? visitElements(value, layout, budget)
      : visitMembers(value as JsonObject, layout, budget, top)
    if (!isFault(found) || budget.steps < 0) return found
    first ??= found
  }
  return first
}

function visitElements(array: unknown[], layout: Layout, budget: Budget): Fault | Unset | undefined {
  let unset: Unset | undefined
  for (let i = 0; i < array.length; i++) {
    const found = visit(array[i], layout.partAt(i), budget)
    if (isFault(found)) return under(i, found)
    if (found) unset = (unset ?? new Map()).set(i, found)
  }
  return unset
}

function visitMembers(object: JsonObject, layout: Layout, budget: Budget, top: boolean): Fault | Unset | undefined {
  const keys = Object.keys(object)
  const seen = keys.length > 1 && (top || !layout.isMap) ? new Map<string, string>() : undefined
  let unset: Unset | undefined
  budget.steps -= keys.length
  for (const key of keys) {
    if (!layout.names.has(key)) {
      const folded = foldKey(key)
      const other = layout.spellings.get(folded) ?? seen?.get(folded)
      if (other !== undefined) return { keys: [key], problem: `differs from "${other}" only in letter case` }
      seen?.set(folded, key)
    }
    const found = visit(object[key], layout.partAt(key), budget)
    const leftOut = object[key] === null && isFault(found) && layout.isOptional(key)
    if (isFault(found) && !leftOut) return under(key, found)
    if (found) unset = (unset ?? new Map()).set(key, leftOut || found)
  }
  return unset
}

function isFault(found: Fault | Unset | undefined): found is Fault {
  return found !== undefined && !(found instanceof Map)
}

function under(key: Key, fault: Fault): Fault {
  fault.keys.push(key)
  return fault
}

/** It edits the text, so that every number stays as it was sent. */
function without(json: string, unset: Unset | true | undefined): string {
  if (!(unset instanceof Map)) return json
  if (isArrayText(json)) return `[${elements(json).map((it, i) => without(it, unset.get(i)))}]`
  const kept = [...members(json)].filter(([key]) => unset.get(key) !== true)
  return objectText(kept.map(([key, it]) => [key, without(it, unset.get(key))]))
}
