/** Work this quick is simply done again. */
const CHEAP_MS = 25
const REST_FACTOR = 20

/** Shares a costly read among its callers, and reuses the answer for long enough to keep it to 5% of the time. */
export function throttled<T>(read: () => Promise<T>): () => Promise<T> {
  let answer: Promise<T> | undefined
  let staleAt = 0
  return () => {
    const started = performance.now()
    if (answer && started < staleAt) return answer
    staleAt = Infinity
    answer = read().then(
      (value) => {
        const took = performance.now() - started
        staleAt = took < CHEAP_MS ? 0 : started + took * REST_FACTOR
        return value
      },
      (error) => {
        staleAt = 0
        throw error
      },
    )
    return answer
  }
}
