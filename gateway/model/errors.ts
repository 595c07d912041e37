/** Stable, so that programs can branch on them. */
export type ErrorCode =
  | 'invalid-config'
  | 'invalid-usage'
  | 'invalid-key'
  | 'invalid-token'
  | 'invalid-policy'
  | 'refused'
  | 'conflict'
  | 'not-found'
  | 'gateway-unavailable'
  | 'store-unavailable'
  | 'upstream-unavailable'
  | 'log-unavailable'
  | 'cannot-listen'

/** The base of every error that Remit raises on purpose. Its message says what was wrong and what to do next. */
export class RemitError extends Error {
  override name = 'RemitError'
  readonly code: ErrorCode

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

/** It has the code of any other fault of the store, which is what clients act on. */
export class StoreFullError extends RemitError {
  constructor(why: string, cause?: unknown) {
    super('store-unavailable', `The store is full: ${why}`, { cause })
  }
}

/** The text of anything thrown: the WASM engine throws strings and plain objects too. */
export function messageOf(thrown: unknown): string {
  if (thrown instanceof AggregateError && !thrown.message) return thrown.errors.map(messageOf).join('; ')
  if (typeof thrown === 'object' && thrown !== null && 'message' in thrown) return String(thrown.message)
  return String(thrown)
}

/** The `code` of a system error, such as ENOENT. */
export function codeOf(thrown: unknown): string | undefined {
  return typeof thrown === 'object' && thrown !== null && 'code' in thrown ? String(thrown.code) : undefined
}
