// A JSON Schema reduced to types and key names. Each part is worked out once, however many values it is asked about.
import { unescape as decode } from 'node:querystring'
import { foldKey, isObject, type JsonObject, valueAt } from '../json/value.ts'
import { stepsOf } from './pointer.ts'

export type Kind = 'string' | 'number' | 'integer' | 'boolean' | 'null' | 'array' | 'object'

/** The ways in which a value of one kind can satisfy a schema. If there are none, `expected` lists the types that would. */
export interface Options {
  layouts: Layout[]
  expected: Set<string>
}

/** Schemas may refer to themselves and branch, so the work on them is bounded. */
export interface Budget {
  root: unknown
  steps: number
  /** How much has been worked out, and so is held in memory. */
  built: number
}

/** The schema of data whose keys, at any depth, are nobody's field names. */
export const FREE_FORM: JsonObject = { additionalProperties: true }

const MAX_HOPS = 256
const KINDS: unknown[] = ['string', 'number', 'integer', 'boolean', 'null', 'array', 'object']

export function kindOf(value: unknown): Kind {
  if (typeof value === 'number') return Number.isInteger(value) ? 'integer' : 'number'
  return value === null ? 'null' : Array.isArray(value) ? 'array' : (typeof value as Kind)
}

/** Schemas that must all hold for one value. */
export class Shape {
  readonly #schemas: JsonObject[]
  readonly #budget: Budget
  readonly #options: Partial<Record<Kind, Options>> = {}

  constructor(schemas: unknown[], budget: Budget) {
    this.#schemas = schemas.filter(isObject)
    this.#budget = budget
  }

  optionsFor(kind: Kind): Options {
    let options = this.#options[kind]
    if (!options) {
      options = { layouts: [], expected: new Set() }
      this.#options[kind] = options
      this.#expand(kind, [], this.#schemas, options)
    }
    return options
  }

  /** Follows references and tries alternatives, until only plain schemas are left. */
  #expand(kind: Kind, plain: JsonObject[], open: unknown[], into: Options): void {
    const budget = this.#budget
    budget.built++
    budget.steps = plain.length > MAX_HOPS ? -1 : budget.steps - 1 - open.length - plain.length
    // One way is enough for a value that has no parts.
    if (budget.steps < 0 || (into.layouts.length > 0 && kind !== 'array' && kind !== 'object')) return
    const [schema, ...rest] = open.filter(isObject).filter((it) => !plain.includes(it))
    if (!schema) {
      into.layouts.push(new Layout(plain, budget))
      return
    }
    const types = statedTypes(schema)
    const fits = types.includes(kind) || (kind === 'integer' && types.includes('number'))
    if (types.length > 0 && !fits && !(kind === 'null' && schema.nullable)) {
      for (const type of types) into.expected.add(String(type))
      return
    }
    const nested = [...list(schema.allOf), typeof schema.$ref === 'string' && resolve(budget.root, schema.$ref)]
    const choices = list(schema.anyOf ?? schema.oneOf)
    for (const choice of choices.length > 0 ? choices : [undefined]) {
      if (budget.steps >= 0) this.#expand(kind, [...plain, schema], [...rest, ...nested, choice], into)
    }
  }
}

/** What plain schemas say of the parts of an object or array. */
export class Layout {
  readonly names: Set<string>
  /** The names by their case-folded form. */
  readonly spellings: Map<string, string>
  /** It declares a map, whose keys are data, as with `http_proxy` beside `HTTP_PROXY`. */
  readonly isMap: boolean
  readonly #required: Set<unknown>
  readonly #schemas: JsonObject[]
  readonly #budget: Budget
  readonly #tupleLength: number
  readonly #parts = new Map<string | number | undefined, Shape>()

  constructor(schemas: JsonObject[], budget: Budget) {
    this.#schemas = schemas
    this.#budget = budget
    this.names = new Set(schemas.flatMap(({ properties }) => (isObject(properties) ? Object.keys(properties) : [])))
    this.spellings = new Map([...this.names].map((name) => [foldKey(name), name]))
    this.isMap = schemas.some(
      (it) =>
        it.additionalProperties ||
        it.patternProperties ||
        it.propertyNames ||
        (this.names.size === 0 && statedTypes(it).includes('object')),
    )
    this.#required = new Set(schemas.flatMap((it) => list(it.required)))
    this.#tupleLength = Math.max(0, ...schemas.map((it) => list(it.prefixItems ?? it.items).length))
    budget.steps -= this.names.size
    budget.built += this.names.size
  }

  /** Whether the tool does without this member. Many clients and models send `null` for one that they leave out. */
  isOptional(key: string): boolean {
    if (!this.names.has(key)) return false
    return !this.#required.has(key) || this.#schemas.some((it) => valueAt(it.properties, key, 'default') === null)
  }

  partAt(key: string | number): Shape {
    const slot = typeof key === 'number' ? Math.min(key, this.#tupleLength) : this.names.has(key) ? key : undefined
    let shape = this.#parts.get(slot)
    if (!shape) {
      const schemas = this.#schemas.map((it) =>
        typeof key === 'number' ? itemSchema(it, key) : propertySchema(it, key),
      )
      const undescribed = !schemas.some((it) => isObject(it) && Object.keys(it).length > 0)
      shape = new Shape(this.isMap && undescribed ? [FREE_FORM] : schemas, this.#budget)
      this.#parts.set(slot, shape)
    }
    return shape
  }
}

function statedTypes(schema: JsonObject): unknown[] {
  if (schema.type === undefined) return ('const' in schema ? [schema.const] : list(schema.enum)).map(typeOf)
  const types = Array.isArray(schema.type) ? schema.type : [schema.type]
  return types.every((type) => KINDS.includes(type)) ? types : []
}

/** As JSON has them, where a whole number is a number. */
export function typeOf(value: unknown): Kind {
  return typeof value === 'number' ? 'number' : kindOf(value)
}

function resolve(root: unknown, ref: string): unknown {
  if (ref !== '#' && !ref.startsWith('#/')) return undefined
  let schema = root
  for (const key of stepsOf(ref)) {
    schema = Array.isArray(schema) ? schema[Number(key)] : (valueAt(schema, key) ?? valueAt(schema, decode(key)))
  }
  return schema
}

function propertySchema(schema: JsonObject, key: string): unknown {
  // Matching `patternProperties` would run a regex that the upstream wrote.
  return valueAt(schema.properties, key) ?? (schema.patternProperties ? undefined : schema.additionalProperties)
}

function itemSchema(schema: JsonObject, index: number): unknown {
  if (Array.isArray(schema.items)) return schema.items[index] ?? schema.additionalItems
  return list(schema.prefixItems)[index] ?? schema.items
}

function list(value: unknown): unknown[] {
  return Array.isArray(value) ? value : []
}
