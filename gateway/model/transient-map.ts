/**
 * A map for what comes and goes with each request. A plain `Map` leaves its outgrown tables in a chain that only a full
 * collection frees, and they would carry every request that they once held into the old heap.
 */
export class TransientMap<K, V extends object> {
  readonly #boxes = new Map<K, { value: V | undefined }>()

  get size(): number {
    return this.#boxes.size
  }

  get(key: K): V | undefined {
    return this.#boxes.get(key)?.value
  }

  set(key: K, value: V): void {
    this.#boxes.set(key, { value })
  }

  delete(key: K): boolean {
    const box = this.#boxes.get(key)
    if (box) box.value = undefined
    return this.#boxes.delete(key)
  }

  *entries(): Iterable<[K, V]> {
    for (const [key, { value }] of this.#boxes) if (value) yield [key, value]
  }

  values(): V[] {
    const values: V[] = []
    for (const { value } of this.#boxes.values()) if (value) values.push(value)
    return values
  }

  clear(): void {
    for (const key of this.#boxes.keys()) this.delete(key)
  }
}
