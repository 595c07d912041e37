import { readLarge } from '../json/large.ts'
import { turn } from '../model/offload.ts'

// The gateway reads an answer's `result` and that object's members. Whatever is deeper is the client's to limit.
const LIMITS = { maxDepth: 100_000, outerDepth: 2, maxOuterKeys: 20_000, maxValues: Infinity, unique: false }

/** The value of a large message from an upstream, parsed only where it is read. Undefined if it is not JSON. */
export async function readLargeAnswer(text: string): Promise<unknown> {
  return (await readLarge(text, LIMITS, turn)).value
}
