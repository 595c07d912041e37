// The lock file that `pins` names: each upstream's tool definitions, as an operator last reviewed them.
import { readFileSync, statSync } from 'node:fs'
import { z } from 'zod'
import { digestOf } from '../json/digest.ts'
import { isObject } from '../json/value.ts'
import { codeOf, messageOf, RemitError } from '../model/errors.ts'
import { check, summarise } from '../model/problems.ts'
import { decodeText } from '../model/text.ts'

/** A tool as its server lists it. */
export type Definition = { name: string } & Record<string, unknown>

/** Whole definitions are kept, and no digests, so that a change can be shown and the way of comparing can improve. */
export type Lock = Map<string, Definition[]>

const MAX_BYTES = 64 * 1024 * 1024
const PIN = 'Review the tools, and run `remit tools --pin`.'

export function isDefinition(item: unknown): item is Definition {
  return isObject(item) && typeof item.name === 'string'
}

const lockSchema = z.object({
  version: z.literal(1, 'expected 1; a later Remit may have written this file'),
  upstreams: z.record(z.string(), z.array(z.custom<Definition>(isDefinition, 'expected a tool with a name'))),
})

export function readLock(file: string): Lock {
  try {
    if (statSync(file).size > MAX_BYTES) throw new Error(`it is larger than ${MAX_BYTES} bytes`)
    const checked = check(lockSchema, JSON.parse(decodeText(readFileSync(file))))
    if (!checked.ok) throw new Error(summarise(checked.problems))
    return new Map(Object.entries(checked.value.upstreams))
  } catch (cause) {
    const why =
      codeOf(cause) === 'ENOENT'
        ? `there is no such file. ${PIN}`
        : `${messageOf(cause)}. Restore it, or remove it and pin again.`
    throw new RemitError('invalid-config', `pins: cannot read ${file}: ${why}`, { cause })
  }
}

/** Sorted throughout, so that pinning again changes only the lines of what has changed. */
export function printLock(lock: Lock): string {
  const order = (a: string, b: string): number => Number(a > b) - Number(a < b)
  const upstreams = [...lock].map(([name, tools]) => [name, tools.toSorted((a, b) => order(a.name, b.name))])
  const sorted = (_: string, value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => order(a, b))) : value
  const json = JSON.stringify({ version: 1, upstreams: Object.fromEntries(upstreams) }, sorted, 2)
  // A reviewer must see the characters that hide or reorder text.
  return `${json.replace(/[\p{Cf}\x7f-\x9f\u2028\u2029]/gu, escapeInJson)}\n`
}

export function escapeInJson(character: string): string {
  return character
    .split('')
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .join('')
}

export function fingerprint(definition: unknown): string {
  return digestOf(JSON.stringify(definition))
}

/** Says whether a definition is one of those pinned. Each object is digested once, however many calls look it up. */
export function pinnedAmong(pinned: Definition[] = []): (definition: object) => boolean {
  const digests = new Set(pinned.map(fingerprint))
  const answers = new WeakMap<object, boolean>()
  return (definition) => {
    const answer = answers.get(definition) ?? digests.has(fingerprint(definition))
    answers.set(definition, answer)
    return answer
  }
}
