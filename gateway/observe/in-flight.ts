/** Past this many calls in flight, the older half is forgotten. Some allowed actions never report an outcome. */
const MAX_IN_FLIGHT = 20_000

/** What is known of calls that await their outcome, by decision id. */
export class InFlight<T> {
  #newer = new Map<string, T>()
  #older = new Map<string, T>()

  add(id: string, value: T): void {
    if (this.#newer.size >= MAX_IN_FLIGHT / 2) [this.#older, this.#newer] = [this.#newer, new Map()]
    this.#newer.set(id, value)
  }

  take(id: string): T | undefined {
    const value = this.#newer.get(id) ?? this.#older.get(id)
    if (!this.#newer.delete(id)) this.#older.delete(id)
    return value
  }
}
