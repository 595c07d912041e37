/** Runs steps in the order given. A step runs at once, unless an earlier one is still at work. No step may throw. */
export class InOrder {
  #last: Promise<void> | undefined

  get busy(): boolean {
    return this.#last !== undefined
  }

  run(step: () => Promise<void> | void): void {
    const pending = this.#last ? this.#last.then(step) : step()
    if (!pending) return
    this.#last = pending
    void pending.then(() => {
      if (this.#last === pending) this.#last = undefined
    })
  }
}
