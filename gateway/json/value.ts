export type JsonObject = Record<string, unknown>

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** The value at a path of object keys. Inherited properties such as `constructor` are not values. */
export function valueAt(value: unknown, ...path: string[]): unknown {
  let current = value
  for (const key of path) current = isObject(current) && Object.hasOwn(current, key) ? current[key] : undefined
  return current
}

export function tryParse(json: string, parse: (json: string) => unknown = JSON.parse): unknown {
  try {
    return parse(json)
  } catch {
    return undefined
  }
}

/** A key as a decoder that ignores case sees it. Go's also take ſ for s and the Kelvin sign for k. */
export function foldKey(key: string): string {
  return key.toUpperCase().toLowerCase()
}
