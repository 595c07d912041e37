type Value = string | undefined

interface Space {
  /** No later than the store's own time for it. */
  keepUntil: number
  values: Map<string, Value>
}

/** In characters: room for some 15,000 agents. When it is full it starts again, and what is wanted is read again. */
const MAX_SIZE = 8 * 1024 * 1024
const SIZE_OF_AN_ENTRY = 64

/** Fields as they were last read or written. Its owner clears it when anyone else may have changed them. */
export class ReadCache {
  readonly #spaces = new Map<string, Space>()
  #size = 0

  /** Undefined unless it has them all. */
  get(name: string, fields: readonly string[], now: number): Value[] | undefined {
    const space = this.#spaces.get(name)
    if (!space || space.keepUntil <= now) return undefined
    const values: Value[] = []
    for (const field of fields) {
      const value = space.values.get(field)
      if (value === undefined && !space.values.has(field)) return undefined
      values.push(value)
    }
    return values
  }

  set(name: string, keepUntil: number, values: Iterable<readonly [string, Value]>): void {
    const space = this.#spaces.get(name) ?? { keepUntil, values: new Map() }
    if (space.values.size === 0) this.#size += sizeOf(name, '')
    this.#spaces.set(name, space)
    space.keepUntil = Math.max(space.keepUntil, keepUntil)
    for (const [field, value] of values) {
      if (space.values.has(field)) this.#size -= sizeOf(field, space.values.get(field))
      this.#size += sizeOf(field, value)
      space.values.set(field, value)
    }
    if (this.#size > MAX_SIZE) this.clear()
  }

  /** Its size stays counted until the cache next starts again. */
  forget(name: string): void {
    this.#spaces.delete(name)
  }

  clear(): void {
    this.#spaces.clear()
    this.#size = 0
  }
}

function sizeOf(field: string, value: Value): number {
  return SIZE_OF_AN_ENTRY + field.length + (value?.length ?? 0)
}
