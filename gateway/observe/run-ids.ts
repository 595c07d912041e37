import type { AttributedInput } from '../audit/entry.ts'
import { runId } from '../runs/records.ts'

// The records of one token share one chain, so this hashes once a token and not once a call.
const ids = new WeakMap<object, string>()

export function runIdOf(input: AttributedInput): string {
  let id = ids.get(input.chain)
  if (id === undefined) {
    id = runId(input)
    ids.set(input.chain, id)
  }
  return id
}
