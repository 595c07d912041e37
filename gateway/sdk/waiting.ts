import type { Approval } from '../model/approval.ts'
import { DURATION_HINT, type Duration, parseDuration } from '../model/duration.ts'
import { RemitError } from '../model/errors.ts'

export interface WaitOptions {
  /** By default, until the approval expires. */
  timeout?: Duration
  signal?: AbortSignal
}

const POLL_MS = 500

/** Reads an approval until it is no longer pending, or the time is up. */
export async function whenAnswered(read: () => Promise<Approval>, { timeout, signal }: WaitOptions): Promise<Approval> {
  const seconds = timeout === undefined ? Infinity : parseDuration(timeout)
  if (seconds === undefined) throw new RemitError('invalid-usage', `timeout: ${DURATION_HINT}`)
  const deadline = performance.now() + seconds * 1000
  for (;;) {
    signal?.throwIfAborted()
    const approval = await read()
    const left = deadline - performance.now()
    if (approval.status !== 'pending' || left <= 0) return approval
    await new Promise((resolve) => setTimeout(resolve, Math.min(POLL_MS, left)))
  }
}
