import { foldKey, isObject, type JsonObject } from '../json/value.ts'
import type { Arguments } from '../model/action.ts'
import { isLarge, offload } from '../model/offload.ts'
import { childPointer } from './pointer.ts'
import { type Budget, kindOf, type Layout, Shape, typeOf } from './schema-shape.ts'

// Past these bounds the arguments are refused, never waved through.
const BASE_STEPS = 1_000_000
const STEPS_PER_BYTE = 4
/** A schema that refers to itself unfolds without end, so what is known of one is kept only while it is small. */
const MAX_KEPT = 500

const NO_SCHEMA = {}
const kept = new WeakMap<object, { shape: Shape; budget: Budget }>()

interface Fault {
  /** From the faulty value up to the arguments. */
  keys: (string | number)[]
  problem: string
}

/**
 * Why a policy could misread these arguments, or undefined. A Rego rule is silently undefined on a value of an
 * unexpected type, and misses a key in another letter case that the upstream's decoder accepts.
 * Only types and key spelling are checked: all else in the schema is the upstream's to enforce.
 */
export function findArgumentFault(args: JsonObject, schema: unknown, size: number): string | undefined {
  const root = isObject(schema) ? schema : NO_SCHEMA
  const { shape, budget } = kept.get(root) ?? keep(root)
  budget.steps = BASE_STEPS + STEPS_PER_BYTE * size
  const fault = visit(args, shape, budget, true)
  if (budget.steps < 0 || budget.built > MAX_KEPT) kept.delete(root)
  if (budget.steps < 0) return 'The arguments are too intricate to check against the schema of the tool.'
  return fault && `Argument ${fault.keys.reduceRight<string>(childPointer, '') || '/'} ${fault.problem}.`
}

/** The same for a call's arguments. Large ones are checked in the worker thread. */
export function checkArguments(
  { value, json }: Arguments,
  schema?: unknown,
): string | undefined | Promise<string | undefined> {
  if (!isLarge(json)) return findArgumentFault(value, schema, json.length)
  return offload<typeof checkArgumentText>('facts/argument-shape.js', 'checkArgumentText', json, JSON.stringify(schema))
}

export function checkArgumentText(json: string, schema = '{}'): string | undefined {
  return findArgumentFault(JSON.parse(json), JSON.parse(schema), json.length)?.slice(0, 1000)
}

function keep(root: JsonObject): { shape: Shape; budget: Budget } {
  const budget = { root, steps: 0, built: 0 }
  const entry = { shape: new Shape([root], budget), budget }
  kept.set(root, entry)
  return entry
}

function visit(value: unknown, shape: Shape, budget: Budget, top = false): Fault | undefined {
  const { layouts, expected } = shape.optionsFor(kindOf(value))
  if (--budget.steps < 0 || layouts.length === 0) {
    return { keys: [], problem: `is of type ${typeOf(value)}, but the tool takes ${[...expected].join(' or ')}` }
  }
  if (typeof value !== 'object' || value === null) return undefined
  let first: Fault | undefined
  for (const layout of layouts) {
    const fault = Array.isArray(value)
      ? visitElements(value, layout, budget)
      : visitMembers(value as JsonObject, layout, budget, top)
    if (!fault || budget.steps < 0) return fault
    first ??= fault
  }
  return first
}

function visitElements(array: unknown[], layout: Layout, budget: Budget): Fault | undefined {
  for (let i = 0; i < array.length; i++) {
    const fault = visit(array[i], layout.partAt(i), budget)
    if (fault) return under(i, fault)
  }
  return undefined
}

function visitMembers(object: JsonObject, layout: Layout, budget: Budget, top: boolean): Fault | undefined {
  const keys = Object.keys(object)
  const seen = keys.length > 1 && (top || !layout.isMap) ? new Map<string, string>() : undefined
  budget.steps -= keys.length
  for (const key of keys) {
    if (!layout.names.has(key)) {
      const folded = foldKey(key)
      const other = layout.spellings.get(folded) ?? seen?.get(folded)
      if (other !== undefined) return { keys: [key], problem: `differs from "${other}" only in letter case` }
      seen?.set(folded, key)
    }
    const fault = visit(object[key], layout.partAt(key), budget)
    if (fault) return under(key, fault)
  }
  return undefined
}

function under(key: string | number, fault: Fault): Fault {
  fault.keys.push(key)
  return fault
}
